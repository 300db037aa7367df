#include "cli/watchdog.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/event_loop.h"
#include "os/blocking.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/log.h"
#include "os/stop.h"

enum {
    LOOK_MS = 100,
    PATIENCE_MS = 10000, /* In all, so that a reader that only dribbles is given up on too. */
    FAREWELL_SECONDS = 1,
};

static struct {
    uv_loop_t loop;
    uv_signal_t terminate, interrupt;
    uv_async_t exiting;
    uv_sem_t has_left_loop;
    char *temporary_directory;
} watchdog;

static void exit_as_failed(int number)
{
    (void)number;
    _exit(ERROR_FAILED);
}

static void give_up(const char *name)
{
    struct error ignored;
    if (watchdog.temporary_directory)
        path_remove(watchdog.temporary_directory, &ignored);
    /* Standard error may be what is blocked. */
    signal(SIGALRM, exit_as_failed);
    alarm(FAREWELL_SECONDS);
    log_error("stopping without a checkpoint, because %s is not being read; %s", name,
              watchdog.temporary_directory
                  ? "the state is temporary, so the remaining results are not written"
                  : "the next run writes what followed the last checkpoint");
    exit_as_failed(0);
}

static void on_signal(uv_signal_t *signal, int number)
{
    (void)signal, (void)number;
    stop_note_request();
    uv_stop(&watchdog.loop);
}

static void on_exiting(uv_async_t *exiting)
{
    uv_stop(exiting->loop);
}

/* Once libuv's destructor has run, a loop that handles a one-shot signal aborts the process. */
static void leave_loop(void)
{
    uv_async_send(&watchdog.exiting);
    uv_sem_wait(&watchdog.has_left_loop);
}

static void *watch(void *context)
{
    (void)context;
    uv_run(&watchdog.loop, UV_RUN_DEFAULT);
    uv_sem_post(&watchdog.has_left_loop);
    for (int64_t blocked_ms = 0;;) {
        int64_t before_ms = clock_steady_ms();
        uint64_t ended_count = blocking_ended_count();
        uv_sleep(LOOK_MS);
        /* No later run could write what temporary state holds, so a slow reader is waited for. */
        if (watchdog.temporary_directory && blocking_ended_count() != ended_count)
            blocked_ms = 0;
        const char *name = blocking_name();
        if (name && (blocked_ms += clock_steady_ms() - before_ms) >= PATIENCE_MS)
            give_up(name);
    }
    return NULL;
}

bool watchdog_start(const char *temporary_directory, struct error *error)
{
    pthread_t thread;
    watchdog.temporary_directory = string_copy(temporary_directory);
    if (!event_loop_open(&watchdog.loop, error))
        return false;
    uv_async_init(&watchdog.loop, &watchdog.exiting, on_exiting);
    uv_sem_init(&watchdog.has_left_loop, 0);
    uv_signal_init(&watchdog.loop, &watchdog.terminate);
    uv_signal_init(&watchdog.loop, &watchdog.interrupt);
    uv_signal_start(&watchdog.terminate, on_signal, SIGTERM);
    uv_signal_start_oneshot(&watchdog.interrupt, on_signal, SIGINT);
    if ((errno = pthread_create(&thread, NULL, watch, NULL)) != 0)
        return error_system(error, "cannot start a thread");
    pthread_detach(thread);
    atexit(leave_loop);
    return true;
}
