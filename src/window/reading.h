/* Reading a window: each key's total over its slices, in order of key, within the memory budget. */
#pragma once

#include "window/slices.h"

struct group_visitor {
    bool (*visit)(void *context, const struct group *group, struct error *error);
    void *context;
};

/* The most that a partial result may take in memory. An old one and a new one can be held at once. */
static inline size_t reading_hold_bytes(const struct slices *slices)
{
    return slices->windows->memory_bytes / 16;
}

/* Visits the selected keys of a span, however many slices it has. It writes nothing. */
bool reading_visit(struct slices *slices, struct span span, struct selection selection,
                   struct group_visitor visitor, struct error *error);

/* For a merge that the caller has begun: adds the few slices of a span, and ends it with the visits. */
bool reading_offer(struct slices *slices, struct span span, bool subtracted, struct error *error);
bool reading_finish(struct slices *slices, bool ok, struct group_visitor visitor, struct error *error);
