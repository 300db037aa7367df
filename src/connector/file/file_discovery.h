/* Holds the files on disk against the plan: finds what to read next, and where an extent's file has gone. */
#pragma once

#include "connector/file/file_identity.h"

struct source_options;

struct file_discovery {
    const struct source_options *options;
    struct pattern pattern;
    struct read_plan *plan;
    struct file_identity identity;

    struct sightings sightings; /* From the latest look, in the order to read them. */
    size_t next;                /* Those before it have been dealt with. */
    bool saw_named;             /* The path named a file, if only an empty one. */
    bool may_forget;            /* Nothing has been forgotten since that look. */

    struct sightings searched; /* From the latest search for an extent's file, */
    size_t found_at;           /* and which of them it was. */
};

/* A file with something to read. */
struct unread_file {
    struct file_reader reader;       /* Closed if there is none. The caller closes it. */
    const struct sighting *sighting; /* Until the next look. */
    struct extent *follows;          /* The extent that it goes on from, or NULL if it is new. */
};

/* It must not move afterwards. */
void file_discovery_init(struct file_discovery *discovery, const struct source_options *options,
                         struct read_plan *plan);
void file_discovery_free(struct file_discovery *discovery);

/* Lists the files afresh. */
bool file_discovery_look(struct file_discovery *discovery, struct error *error);
/* The first unread file that is left from that look; the same again, until file_discovery_begin. `reading`
 * is the open extent's reader, or a closed one. If a file has changed in a way that is refused, that is an
 * ERROR_STATE, and `unread->sighting` says which. */
bool file_discovery_next(struct file_discovery *discovery, const struct file_reader *reading,
                         struct unread_file *unread, struct error *error);
/* Adds an open extent for it to the plan. */
struct extent *file_discovery_begin(struct file_discovery *discovery, const struct unread_file *unread);

static inline bool file_discovery_is_done(const struct file_discovery *discovery)
{
    return discovery->next == discovery->sightings.count;
}

/* The size of what is left from that look. */
uint64_t file_discovery_unread_bytes(const struct file_discovery *discovery);
/* As read_plan_forget, if that look is done with. */
void file_discovery_forget(struct file_discovery *discovery, uint64_t part);

/* Enters in the plan the rotated files that are already there, so that they are never read. */
bool file_discovery_ignore_rotated(struct file_discovery *discovery, struct error *error);

/* Opens the extent's file, wherever it now is. The reader stays closed if it is nowhere. One that
 * has been edited is an ERROR_STATE. */
bool file_discovery_locate(struct file_discovery *discovery, struct extent *extent,
                           struct file_reader *reader, struct error *error);

/* Whether to take it that no more is being written to a file. */
bool file_discovery_is_settled(const struct file_discovery *discovery, struct stamp stamp);
