/* The names of the fields that an input has, for messages about one that it has not. */
#pragma once

#include "base/arena.h"

enum {
    NAMES_MOST = 512
};

/* Zeroed, there are none. */
struct names {
    const char *items[NAMES_MOST];
    size_t count;
    struct arena arena;
};

/* Copies it, unless it is there already, or too long, or there is no more room. */
void names_add(struct names *names, struct slice name);
void names_free(struct names *names);

/* The one that `name` is plausibly a slip for, or NULL. */
const char *names_nearest(const struct names *names, const char *name);

/* Appends the first few, made printable: ts, uid, money and 3 more */
void names_list(const struct names *names, struct buffer *out);
/* Ends a sentence with the suggestion, which may be NULL, and the list. */
void names_advise(const struct names *names, const char *suggestion, struct buffer *out);
