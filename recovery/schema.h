/* Structures stored as msgpack maps with named members. One table describes each structure, and
 * packing, unpacking, copying and freeing all follow from it.
 *
 * A member that is stored but not in the table is skipped, and one that is in the table but not
 * stored is zero (a string, empty). So a member can be added without a new format version. */
#pragma once

#include "base/histogram.h"
#include "base/pack.h"

enum member_type {
    MEMBER_UNSIGNED,  /* uint64_t */
    MEMBER_SIGNED,    /* int64_t */
    MEMBER_BOOLEAN,   /* bool */
    MEMBER_STRING,    /* An owned char *. */
    MEMBER_BUFFER,    /* struct buffer */
    MEMBER_HISTOGRAM, /* struct histogram, as [bucket, count] for each bucket that is not empty. */
    MEMBER_OBJECT,    /* A structure of `schema`. */
    MEMBER_LIST,      /* An owned array of them, whose size_t count is at `count_offset`. */
};

struct member {
    const char *name;
    enum member_type type;
    size_t offset;
    const struct schema *schema;
    size_t count_offset;
};

struct schema {
    const struct member *members;
    size_t member_count;
    size_t size;
};

/* Rows of a table. The C type of a plain field picks its member type, so the two cannot disagree. */
/* clang-format off */
#define MEMBER(structure, field)                                         \
    {.name = #field, .offset = offsetof(struct structure, field),        \
     .type = _Generic(((struct structure *)0)->field,                    \
                      uint64_t: MEMBER_UNSIGNED, int64_t: MEMBER_SIGNED, \
                      bool: MEMBER_BOOLEAN, char *: MEMBER_STRING,       \
                      struct buffer: MEMBER_BUFFER, struct histogram: MEMBER_HISTOGRAM)}
#define OBJECT(structure, field, of) \
    {.name = #field, .offset = offsetof(struct structure, field), .type = MEMBER_OBJECT, .schema = &(of)}
#define LIST(structure, field, count, of)                                                               \
    {.name = #field, .offset = offsetof(struct structure, field), .type = MEMBER_LIST, .schema = &(of), \
     .count_offset = offsetof(struct structure, count)}
#define SCHEMA(type, members) {members, COUNT_OF(members), sizeof(type)}
/* clang-format on */

void schema_pack(const struct schema *schema, const void *object, struct buffer *out);
/* Overwrites `object`, which must be freed even if `in` has failed. */
void schema_unpack(const struct schema *schema, struct unpacker *in, void *object);
/* Overwrites `to`, without freeing what it held. */
void schema_copy(const struct schema *schema, void *to, const void *from);
/* Leaves it zeroed. */
void schema_free(const struct schema *schema, void *object);

/* A manifest holds a struct progress. */
extern const struct schema progress_schema;
