#include "source/alarm.h"

#include <fcntl.h>

struct alarm {
    void (*ring)(void *context);
    void *context;
    uv_timer_t *timer;
    uv_poll_t *poll;
    uv_fs_event_t *changes;
    bool changed;
};

static void *new_handle(struct alarm *alarm, size_t size)
{
    uv_handle_t *handle = memory_zeroed(1, size);
    handle->data = alarm;
    return handle;
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void close_handle(void *handle)
{
    if (handle)
        uv_close(handle, free_handle);
}

struct alarm *alarm_create(uv_loop_t *loop, void (*ring)(void *context), void *context)
{
    struct alarm *alarm = memory_zeroed(1, sizeof *alarm);
    *alarm = (struct alarm){.ring = ring, .context = context, .timer = new_handle(alarm, sizeof(uv_timer_t))};
    uv_timer_init(loop, alarm->timer);
    return alarm;
}

void alarm_close(struct alarm *alarm)
{
    if (!alarm)
        return;
    close_handle(alarm->timer);
    close_handle(alarm->poll);
    close_handle(alarm->changes);
    free(alarm);
}

static void sound(const struct alarm *alarm)
{
    alarm->ring(alarm->context);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events; /* The next read meets whatever it was. */
    uv_poll_stop(poll);
    sound(poll->data);
}

static int open_poll(struct alarm *alarm, int descriptor)
{
    uv_poll_t *poll = new_handle(alarm, sizeof *poll);
    /* libuv makes the descriptor non-blocking, which would upset a shell that shares it. */
    int flags = fcntl(descriptor, F_GETFL);
    int status = uv_poll_init(alarm->timer->loop, poll, descriptor);
    fcntl(descriptor, F_SETFL, flags);
    if (status == 0)
        alarm->poll = poll;
    else
        free(poll);
    return status;
}

bool alarm_when_ready(struct alarm *alarm, int descriptor, int events, struct error *error)
{
    int status = alarm->poll ? 0 : open_poll(alarm, descriptor);
    if (status == 0 && !uv_is_active((uv_handle_t *)alarm->poll))
        status = uv_poll_start(alarm->poll, events, on_ready);
    return status == 0 || error_set(error, ERROR_FAILED, "cannot wait for input: %s", uv_strerror(status));
}

void alarm_forget_descriptor(struct alarm *alarm)
{
    close_handle(alarm->poll);
    alarm->poll = NULL;
}

static void on_time(uv_timer_t *timer)
{
    sound(timer->data);
}

void alarm_after(struct alarm *alarm, int64_t delay_ms)
{
    uv_update_time(alarm->timer->loop);
    /* A timer that sets itself to 0 would keep the loop from its descriptors. */
    uv_timer_start(alarm->timer, on_time, delay_ms > 1 ? (uint64_t)delay_ms : 1, 0);
}

static void on_change(uv_fs_event_t *changes, const char *name, int events, int status)
{
    (void)name, (void)events, (void)status;
    struct alarm *alarm = changes->data;
    alarm->changed = true;
    sound(alarm);
}

void alarm_on_change(struct alarm *alarm, const char *directory)
{
    alarm->changes = new_handle(alarm, sizeof *alarm->changes);
    uv_fs_event_init(alarm->timer->loop, alarm->changes);
    uv_fs_event_start(alarm->changes, on_change, directory, 0);
}

bool alarm_take_change(struct alarm *alarm)
{
    bool changed = alarm->changed;
    alarm->changed = false;
    return changed;
}
