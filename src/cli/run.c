#include "cli/run.h"

#include <signal.h>
#include <unistd.h>

#include "cli/column_scan.h"
#include "cli/event_loop.h"
#include "cli/fresh.h"
#include "cli/inherit.h"
#include "cli/preflight.h"
#include "cli/state_check.h"
#include "cli/text_fields.h"
#include "cli/watchdog.h"
#include "connector/sink.h"
#include "connector/source.h"
#include "kafka_group/member.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/log.h"
#include "os/network.h"
#include "recovery/checkpoints.h"
#include "recovery/generations.h"
#include "status/summary.h"

enum {
    PROGRESS_MS = 500
};

struct run {
    const struct command *command;
    uv_loop_t loop;
    uv_signal_t terminate, interrupt, hang_up;
    int terminal; /* A standard stream that was one at the start, or -1. */
    uv_timer_t progress;
    struct pipeline *pipeline; /* One of these two. */
    struct kafka_group *group;
    struct monitor *monitor;
    struct buffer columns;
    int64_t started_ms;
    uint64_t read_at_progress;
    bool ok;
    struct error *error;
};

static void on_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct run *run = signal->data;
    if (run->group)
        group_stop(run->group);
    else
        pipeline_stop(run->pipeline, run->command->drain || run->command->job->state.temporary);
}

/* logrotate sends it, and so does a terminal that has gone. */
static void on_hang_up(uv_signal_t *signal, int number)
{
    struct run *run = signal->data;
    if (run->terminal >= 0 && !isatty(run->terminal))
        on_signal(signal, number);
    else if (run->pipeline)
        pipeline_check_outputs(run->pipeline);
}

/* None under nohup, which asks for the job to outlive it. */
static int find_terminal(void)
{
    struct sigaction inherited;
    sigaction(SIGHUP, NULL, &inherited);
    for (int descriptor = STDIN_FILENO; inherited.sa_handler != SIG_IGN && descriptor <= STDERR_FILENO;
         descriptor++)
        if (isatty(descriptor))
            return descriptor;
    return -1;
}

static void on_progress(uv_timer_t *timer)
{
    struct run *run = timer->data;
    struct brief_report report = pipeline_report_briefly(run->pipeline);
    uint64_t read = report.counters.read;
    summary_show_progress(&report, (read - run->read_at_progress) * 1000 / PROGRESS_MS);
    run->read_at_progress = read;
}

static bool writes_to_terminal(const struct sink_settings *sink)
{
    int descriptor = sink_traits(sink)->standard_descriptor;
    return descriptor != 0 && isatty(descriptor);
}

/* The line would get in the way of anything else that the terminal shows or takes. */
static bool wants_progress(const struct job *job)
{
    for (const struct sink_settings *sink = job->sinks; sink < job->sinks + job->sink_count; sink++)
        if (writes_to_terminal(sink))
            return false;
    for (size_t i = 0; i < job->source_count; i++)
        if (source_is_keyboard(&job->sources[i]))
            return false;
    return isatty(STDERR_FILENO);
}

static void open_handles(struct run *run)
{
    run->terminate.data = run->interrupt.data = run->hang_up.data = run->progress.data = run;
    uv_signal_init(&run->loop, &run->terminate);
    uv_signal_init(&run->loop, &run->interrupt);
    uv_signal_init(&run->loop, &run->hang_up);
    uv_timer_init(&run->loop, &run->progress);
    uv_signal_start(&run->hang_up, on_hang_up, SIGHUP);
    uv_signal_start(&run->terminate, on_signal, SIGTERM);
    /* A second Ctrl-C kills, which the state survives. */
    uv_signal_start_oneshot(&run->interrupt, on_signal, SIGINT);
}

static void close_all(struct run *run)
{
    monitor_close(run->monitor);
    if (run->pipeline)
        pipeline_close(run->pipeline);
    uv_close((uv_handle_t *)&run->terminate, NULL);
    uv_close((uv_handle_t *)&run->interrupt, NULL);
    uv_close((uv_handle_t *)&run->hang_up, NULL);
    uv_close((uv_handle_t *)&run->progress, NULL);
    signal(SIGHUP, SIG_IGN); /* It must not spoil the exit code. The watchdog keeps SIGTERM. */
    log_erase_progress();
}

static void on_ended(void *context, struct pipeline *pipeline, enum ending ending, const struct error *error)
{
    struct run *run = context;
    *run->error = *error;
    run->ok = ending != ENDED_FAILED &&
              summary_close(pipeline, ending, clock_steady_ms() - run->started_ms, run->error);
    close_all(run);
}

static void on_left_group(void *context, const struct error *error)
{
    struct run *run = context;
    *run->error = *error;
    run->ok = error->kind == ERROR_NONE;
    close_all(run);
}

static bool outputs_are_unused(const struct job *job, struct error *error)
{
    for (const struct sink_settings *sink = job->sinks; sink < job->sinks + job->sink_count; sink++)
        if (!sink_check_unused(sink, error))
            return false;
    return true;
}

static bool has_state(const struct job *job)
{
    return checkpoints_exist(job->state.directory) || generations_exist(job->state.directory);
}

static bool goes_on_from_state(const struct command *command)
{
    return !command->fresh && !command->reprocess && has_state(command->job);
}

/* A job that is to start from nothing is checked against its input before anything is written. */
static bool prepare(struct run *run, struct error *error)
{
    const struct command *command = run->command;
    const struct job *job = command->job;
    if (!group_check(command, error))
        return false;
    if (goes_on_from_state(command))
        return true;
    if (!preflight_check_names(job, error) || !preflight_check(job, &run->loop, NULL, error) ||
        !fresh_check(command, error) || !column_scan(job, &run->loop, &run->columns, error))
        return false;
    if (command->reprocess && has_state(job))
        return true; /* The pipeline sees to that, under the lock. */
    return (!(command->fresh || command->reprocess) || fresh_move_aside(job, error)) &&
           outputs_are_unused(job, error);
}

static void start_pipeline(struct run *run, const struct pipeline_options *options)
{
    const struct job *job = options->job;
    if (!pipeline_open(options, (struct pipeline_listener){on_ended, run}, &run->pipeline, run->error) ||
        !monitor_open(job, &run->loop, &run->monitor, run->error)) {
        close_all(run);
        return;
    }
    monitor_watch(run->monitor, run->pipeline, options->only_partition);
    if (wants_progress(job)) {
        run->read_at_progress = pipeline_report_briefly(run->pipeline).counters.read;
        uv_timer_start(&run->progress, on_progress, PROGRESS_MS, PROGRESS_MS);
    }
}

static size_t count_servers(const struct job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->source_count; i++)
        count += source_traits(&job->sources[i])->is_server;
    return count;
}

static void start(struct run *run, struct thread_pool *pool)
{
    const struct job *job = run->command->job;
    struct pipeline_options options = {
        .job = job,
        .loop = &run->loop,
        .pool = pool,
        .state_directory = job->state.directory,
        .memory_bytes = (size_t)job->state.memory_bytes,
        .only_partition = -1,
        .columns = buffer_slice(&run->columns),
        .added_later = run->command->reprocess,
        .reprocesses = run->command->reprocess,
        .accepts_loss = run->command->accept_loss,
        .trace = run->command->trace,
    };
    network_share_descriptors(count_servers(job), job->http.port != 0);
    open_handles(run);
    if (!watchdog_start(job->state.temporary ? job->state.directory : NULL, run->error)) {
        close_all(run);
        return;
    }
    if (!job->sources[0].group)
        start_pipeline(run, &options);
    else if (monitor_open(job, &run->loop, &run->monitor, run->error))
        run->group = group_join(&options, run->monitor, (struct group_listener){on_left_group, run});
    else
        close_all(run);
}

bool run_settle_job(struct command *command, struct error *error)
{
    if (goes_on_from_state(command))
        return inherit_settings(command, error);
    uv_loop_t loop;
    if (!event_loop_open(&loop, error))
        return false;
    bool ok = text_fields_infer(&command->job, &loop, error);
    event_loop_close(&loop);
    return ok;
}

bool run_job(const struct command *command, struct error *error)
{
    const struct job *job = command->job;
    struct run run = {.command = command, .started_ms = clock_steady_ms(), .error = error};
    run.terminal = find_terminal();
    signal(SIGHUP, SIG_IGN); /* Until there are outputs to look at. */
    if (!event_loop_open(&run.loop, error))
        return false;
    if (prepare(&run, error)) {
        struct thread_pool *pool = thread_pool_create((size_t)job->threads);
        start(&run, pool);
        uv_run(&run.loop, UV_RUN_DEFAULT);
        thread_pool_free(pool);
    }
    event_loop_close(&run.loop);
    buffer_free(&run.columns);

    struct error leftover;
    if (job->state.temporary && !path_remove(job->state.directory, &leftover))
        log_warning("%s", leftover.message);
    return run.ok;
}

bool run_check(const struct command *command, struct buffer *report, struct error *error)
{
    const struct job *job = command->job;
    uv_loop_t loop;
    if (!event_loop_open(&loop, error))
        return false;
    summary_describe_job(job, report);
    bool ok = state_check(command, report, error) && (has_state(job) || preflight_check_names(job, error)) &&
              preflight_check(job, &loop, report, error) && fresh_check(command, error);
    event_loop_close(&loop);
    return ok;
}
