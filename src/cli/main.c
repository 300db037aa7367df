/* wmstream: runs a job. */
#include <signal.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "cli/infer.h"
#include "cli/preflight.h"
#include "cli/run.h"
#include "os/file.h"
#include "os/log.h"
#include "sql/diagnostic.h"
#include "status/plan_text.h"

static void start_log(struct command *command)
{
    enum log_level lowest = command->trace ? LOG_TRACE : command->quiet ? LOG_WARNING : LOG_INFO;
    log_configure("wmstream", lowest, command->job->log_json);
    for (char *rest = buffer_string(&command->notes); *rest;)
        log_info("%s", strsep(&rest, "\n"));
}

static bool obey_job(struct command *command, struct error *error)
{
    if (!run_settle_job(command, error))
        return false;
    if (command->only_explains) {
        plan_text_write(command->job, &command->text);
        return true;
    }
    return command->verb == COMMAND_RUN ? run_job(command, error) : run_check(command, &command->text, error);
}

static bool obey(struct command *command, struct error *error)
{
    if (command->job) {
        start_log(command);
        if (!preflight_check_urls(command->job, error))
            return false;
    }
    bool ok = command->verb == COMMAND_INFER ? infer_table(command->path, &command->text, error)
                                             : command->verb == COMMAND_PRINT || obey_job(command, error);
    /* A check that finds the state unfit has a report to show why. */
    if (command->verb == COMMAND_RUN || (!ok && error->kind != ERROR_STATE))
        return ok;
    return file_write(STDOUT_FILENO, "standard output", buffer_slice(&command->text), error) && ok;
}

/* The log would put the lines that point into a script on one. */
static void report(struct error *error)
{
    char *excerpt = diagnostic_cut_excerpt(error->message);
    log_error("%s", error->message);
    struct buffer lines = {0};
    while (excerpt) {
        text_append_printable(&lines, slice_of(strsep(&excerpt, "\n")));
        buffer_append_byte(&lines, '\n');
    }
    struct error unused;
    file_write(STDERR_FILENO, "standard error", buffer_slice(&lines), &unused);
    buffer_free(&lines);
}

int main(int count, char **arguments)
{
    file_reserve_standard_streams();
    /* A reader that has gone away, or a file at its size limit, is a failed write like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    struct command command = {0};
    struct error error = {0};
    bool ok =
        command_parse(count, arguments, aggregate_signature_at, &command, &error) && obey(&command, &error);
    if (!ok)
        report(&error);
    command_free(&command);
    return ok ? 0 : (int)error.kind;
}
