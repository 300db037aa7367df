/* Holds the files on disk against the plan: finds where an extent's file has gone, and what to read next. */
#pragma once

#include "source/pattern.h"
#include "source/plan.h"

struct scout {
    const struct source_options *options;
    struct pattern pattern;
    struct plan *plan;
    struct sightings sightings; /* From the latest look. */
    size_t next;                /* Those before it have been dealt with. */
};

/* A file with something to read. */
struct lead {
    struct reader reader;   /* Closed if there is none. The caller closes it. */
    struct extent *follows; /* The extent that it goes on from, or NULL if it is new. */
};

/* Lists the files afresh. */
bool scout_look(struct scout *scout, struct error *error);
/* The first lead that is left from that look; the same again, until scout_pass. `reading` is the open
 * extent's reader, or a closed one. */
bool scout_lead(struct scout *scout, const struct reader *reading, struct lead *lead, struct error *error);
void scout_pass(struct scout *scout);
/* The size of what is left from that look. */
uint64_t scout_unread_bytes(const struct scout *scout);

/* Enters in the plan the rotated files that are already there, so that they are never read. */
void scout_ignore_rotated(struct scout *scout);

/* Opens the extent's file, wherever it now is. The reader stays closed if it is nowhere. */
bool scout_locate(struct scout *scout, struct extent *extent, struct reader *reader, struct error *error);
/* Where the extent's file was last seen. */
const char *scout_path(const struct scout *scout, struct extent *extent);
/* Whether it is still there, to judge by its stamp alone. */
bool scout_is_untouched(const struct scout *scout, struct extent *extent);

/* Whether to take it that no more is being written to a file. */
bool scout_is_settled(const struct scout *scout, struct stamp stamp);

void scout_free(struct scout *scout);
