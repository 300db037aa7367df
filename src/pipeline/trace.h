/* --trace: the story of each event, watermark move and firing, told on standard error. */
#pragma once

#include "format/batch.h"
#include "window/windows.h"

void trace_event(const struct window_settings *settings, const struct record *record, int64_t watermark_ms);
/* Follows trace_event, and speaks only if the event did not simply join its windows. */
void trace_placement(enum placement placement);
void trace_rejection(const struct batch *batch, size_t index, struct slice reason);
void trace_watermark(int64_t watermark_ms);
void trace_firing(const struct row *row);
