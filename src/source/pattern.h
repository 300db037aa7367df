/* Which files a source's `path` stands for, and what to call them. */
#pragma once

#include "base/settings.h"
#include "source/reader.h"

struct pattern {
    const char *path, *name; /* As resolved, and as written. */
    bool is_glob;
    enum file_order order;
    size_t path_prefix_bytes, name_prefix_bytes; /* After these, the two are the same. */
};

/* A regular file with something in it. */
struct sighting {
    char *path;
    struct stamp stamp;
    bool is_neighbour; /* The path does not name it. */
    bool dismissed;    /* It is known to hold nothing to read. */
};

/* Zeroed, there are none. */
struct sightings {
    struct sighting *items;
    size_t count, capacity;
    size_t empty_count; /* Of the files that the path names. */
};

struct pattern pattern_of(const char *path, const struct source_settings *settings);

/* Owned strings: what a file is called in the output, and the way back. */
char *pattern_name_file(const struct pattern *pattern, const char *path);
char *pattern_place_name(const struct pattern *pattern, const char *name);

/* In the order to read them. `with_rotated` puts a single file's rotated neighbours before it. */
bool pattern_list(const struct pattern *pattern, bool with_rotated, struct sightings *sightings,
                  struct error *error);
/* Adds the files beside `path`: all of them, or those whose names rotation would make of it. */
void sightings_add_neighbours(struct sightings *sightings, const char *path, bool rotated_only);
void sightings_free(struct sightings *sightings);

/* Of app.log: app.log.gz, app.log.1, app.log-20250418.gz, app-2025-04-18.log and the like. */
bool path_is_rotation(const char *path, const char *original);
