/* Makes SQL's expressions, whose types are known before any row is. Operands are checked and converted as
 * Flink would, and a call on constants becomes a constant, unless it fails: then each row does.
 *
 * An operator is a function too: + - * / % || = <> < <= > >= AND OR NOT, with NEGATE for the unary minus.
 * Other syntax becomes calls as follows. Capitals stand for symbols, and <t> for a null of the type t.
 *
 *     x IS NULL, IS TRUE, IS FALSE     "IS NULL"(x) and so on; each IS NOT, NOT IN and the like is a NOT
 *     x IS DISTINCT FROM y             "IS DISTINCT FROM"(x, y)
 *     x IN (a, b)                      IN(x, a, b)
 *     x BETWEEN [SYMMETRIC] a AND b    comparisons
 *     CASE                             CASE(condition, result, ..., otherwise)
 *     x LIKE p ESCAPE e, SIMILAR TO    LIKE(x, p[, e]), SIMILAR(x, p[, e])
 *     CAST(x AS t), TRY_CAST           CAST(x, <t>), TRY_CAST(x, <t>)
 *     x[i], x.f                        ITEM(x, i), typed_field
 *     ARRAY[a], MAP[k, v], (a, b)      ARRAY(a), MAP(k, v), ROW(a, b)
 *     EXTRACT(YEAR FROM x)             EXTRACT(YEAR, x); TIMESTAMPADD and TIMESTAMPDIFF likewise
 *     FLOOR(x TO DAY)                  FLOOR(x, DAY); CEIL likewise
 *     (a, b) OVERLAPS (c, d)           OVERLAPS(a, b, c, d)
 *     TRIM(BOTH c FROM x)              TRIM(BOTH, c, x), always with all three
 *     SUBSTRING, POSITION, OVERLAY     their operands in the order written
 *     x IS JSON [kind]                 "IS JSON"(x, VALUE | SCALAR | ARRAY | OBJECT)
 *     JSON_EXISTS                      (x, path, TRUE | FALSE | UNKNOWN | ERROR)
 *     JSON_VALUE                       (x, path, <t>, on empty, on error): each the symbol ERROR, or a value
 *     JSON_QUERY                       (x, path, <t>, WITHOUT | CONDITIONAL | UNCONDITIONAL, on empty, on
 *                                      error): each NULL | ERROR | ARRAY | OBJECT
 *     JSON_OBJECT, JSON_ARRAY          (NULL | ABSENT, key, value, ...), (NULL | ABSENT, value, ...)
 *     CURRENT_DATE and the like        a call with no operands */
#pragma once

#include "base/error.h"
#include "data/ambient.h"
#include "data/type.h"
#include "expr/node.h"

/* An ambient value is an input with one of the highest numbers, until the planner gives it a column. */
#define AMBIENT_INPUT(ambient) (SIZE_MAX - 1 - (ambient))

struct typing {
    struct expr_pool *pool;
    struct error *error;  /* A failure is an ERROR_USAGE, and gives NULL. */
    struct slice culprit; /* The spelling to point at then. */
    uint64_t seed_count;  /* Of the calls that read AMBIENT_SEED, so that no two give the same. */
};

/* Copies the value's text. */
const struct expr *typed_constant(struct typing *typing, struct data_type type, struct value value,
                                  struct slice spelling);
const struct expr *typed_boolean(struct typing *typing, bool value, struct slice spelling);
const struct expr *typed_input(struct typing *typing, struct data_type type, size_t input,
                               struct slice spelling);

/* Names are in capitals. The rest of these give NULL at once if an operand is NULL, so that calls can nest.
 */
bool typed_has_function(const char *name);
const struct expr *typed_call(struct typing *typing, const char *name, const struct expr *const *operands,
                              size_t operand_count, struct slice spelling);
const struct expr *typed_field(struct typing *typing, const struct expr *row, size_t field,
                               struct slice spelling);
/* Whether it is what typed_field makes. Its first operand is the row. */
bool typed_is_field(const struct expr *expr, size_t *field);
/* Whether it calls the function of that name. Its operands may have been cast. */
bool typed_is_call(const struct expr *expr, const char *name);

enum cast_mode {
    CAST_IMPLICIT,   /* Only what Flink does unasked to an operand. */
    CAST_ASSIGNMENT, /* Or to a column that goes into a table. */
    CAST_EXPLICIT,
};

/* The operand itself, if it has that type. */
const struct expr *typed_cast(struct typing *typing, const struct expr *operand, struct data_type type,
                              enum cast_mode mode);
/* The type of a CASE or a UNION of the two. False if they have none; the error is not set. */
bool typed_common_type(struct typing *typing, struct data_type a, struct data_type b,
                       struct data_type *common);

/* How a table's fields are written. */
struct field_style {
    bool is_flat;             /* CSV and the like, where every field is text, and an empty one may be null. */
    bool is_iso_8601;         /* Timestamps have a T. */
    bool forgives;            /* What cannot be read is null: ignore-parse-errors. */
    bool is_exact;            /* A database's: no number becomes infinite or null, or loses its fraction. */
    char array_delimiter;     /* In a flat field. */
    const char *null_literal; /* What stands for null among such a field's members, if anything does. */
};

/* Reads what a decoder gave, an input of the type ANY, as a column of a table. A row fails if it cannot be.
 */
const struct expr *typed_read(struct typing *typing, const struct expr *field, struct data_type type,
                              struct field_style style);
