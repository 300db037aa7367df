/* What this process may use of the machine, given the limits of its cgroup (version 1 or 2). */
#pragma once

#include <stdint.h>

struct allowance {
    int64_t cores;        /* At least 1. A fraction of a core counts as one. */
    int64_t memory_bytes; /* INT64_MAX if there is no limit. */
};

/* `root` is the directory that holds proc/ and sys/. A file that is not there sets no limit. */
struct allowance machine_allowance(const char *root);
