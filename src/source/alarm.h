/* Rings when a descriptor is ready, a time has come or a directory has changed. It owns a source's libuv
 * handles and outlives it until they have closed, so the source can be freed at once. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct alarm;

struct alarm *alarm_create(uv_loop_t *loop, void (*ring)(void *context), void *context);
/* Takes NULL. Call it before closing a descriptor that it watches. */
void alarm_close(struct alarm *alarm);

/* These two ring once. The descriptor and its `events`, which are libuv's, are the same each time until
 * alarm_forget_descriptor. A delay replaces the one before. */
bool alarm_when_ready(struct alarm *alarm, int descriptor, int events, struct error *error);
void alarm_after(struct alarm *alarm, int64_t delay_ms);
void alarm_forget_descriptor(struct alarm *alarm);

/* From now on, as far as the system can tell: changes go unseen on network mounts, so poll as well. */
void alarm_on_change(struct alarm *alarm, const char *directory);
/* Whether one has been seen since the last call. */
bool alarm_take_change(struct alarm *alarm);
