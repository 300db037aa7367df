/* What the parts of the binder share. Each bind_*.c turns one part of the language into relations.
 *
 * B1. A failure gives NULL or false, with the error and its culprit in `typing`. Whatever is given a NULL
 *     relation or expression fails in turn, so that calls can nest.
 * B2. All that it makes lies in the script's pool, and borrows names from the statements, which do too.
 * B3. Binding an expression may replace its scope's `rows` by a relation with more columns at the end, as a
 *     subquery or OVER does. So read `rows` only afterwards. */
#pragma once

#include "sql/aggregates.h"
#include "sql/ast.h"
#include "sql/expr_inputs.h"
#include "sql/relation.h"

enum {
    SQL_MOST_COLUMNS = 4096, /* Of one relation. Also its grouping keys and aggregate calls. */
    SQL_MOST_OPTIONS = 1000, /* Of a table. Also settings. */
    SQL_MOST_TYPE_PARTS = 10000,
    SQL_MOST_NAMES = 10000,          /* Tables and views. */
    SQL_MOST_RELATIONS = 10000,      /* In a script. */
    SQL_MOST_TOTAL_COLUMNS = 250000, /* Of all those, and of the tables. */
    SQL_MOST_DEPTH = 1000,           /* Of relations on each other, so that what walks them may recurse. */
    SQL_MOST_EXPANDED_SIZE = 100000, /* Relations under one, with a view counted each time it is used. */
};

/* What the STATE_TTL hints of one SELECT say. The arrays have a place for each name. */
struct select_hints {
    struct ast_options times_to_live;
    int64_t *spans_ms;
    bool *is_used;
};

struct binder {
    struct script *script;
    struct typing typing;
    struct catalog_entry *catalog; /* Tables, views and the WITH names in sight, newest first. */
    struct select_hints hints;     /* Of the innermost SELECT that is being bound. */
    size_t name_count, total_columns;
    size_t relation_capacity, output_capacity, hint_capacity;
};

/* A name that stands for a column. */
struct scope_name {
    const char *table; /* What may qualify it, or NULL. */
    const char *name;
    size_t column;
    struct data_type type;
    bool needs_table; /* USING has merged it with another, so neither its bare name nor * gives it. */
};

/* What the names in an expression mean. */
struct sql_scope {
    const struct relation *rows;
    const struct scope_name *names;
    size_t name_count;
    const struct sql_scope *outer;   /* Of the query that this one may refer to, or NULL. */
    const struct ast_select *select; /* Whose clauses are being bound, or NULL. */
    bool is_select_list;
    /* Set above an aggregate. The names then speak of its input, and only its keys and calls can be read. */
    const struct grouping *grouping;

    /* Optional, and asked first about every part of an expression. True if it has set `*bound`. */
    bool (*hook)(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                 const struct expr **bound);
    void *hook_context;
};

/* bind_common.c */

PRINTF_LIKE(3) void bind_describe(struct binder *binder, struct slice culprit, const char *format, ...);
#define bind_fail(binder, culprit, ...) (bind_describe(binder, culprit, __VA_ARGS__), NULL)
/* Adds "did you mean" to the error, if one of the candidates is near. */
void bind_suggest(struct binder *binder, const char *name, const char *const *candidates, size_t count);
/* Zeroed. */
#define BIND_ARRAY(binder, type, count) \
    ((type *)arena_zeroed(&(binder)->script->pool.arena, (count) + 1, sizeof(type)))
/* Makes room for one more in an array of the pool. */
void *bind_grow(struct binder *binder, const void *items, size_t count, size_t *capacity, size_t size);
PRINTF_LIKE(2) const char *bind_format(struct binder *binder, const char *format, ...);
/* typed_call, with the operands written out. */
#define BIND_CALL(binder, name, spelling, ...)                                \
    typed_call(&(binder)->typing, name, (const struct expr *[]){__VA_ARGS__}, \
               COUNT_OF(((const struct expr *[]){__VA_ARGS__})), spelling)
const struct expr *bind_null(struct binder *binder, struct data_type type, struct slice spelling);
const struct expr *bind_integer(struct binder *binder, enum data_kind kind, int64_t integer,
                                struct slice spelling);
/* Processing time. */
const struct expr *bind_clock(struct binder *binder, struct slice spelling);
/* A constant interval of days to seconds. `what` names it in an error. */
bool bind_duration(struct binder *binder, const struct ast_expr *ast, const char *what, int64_t *duration_ms);

/* bind_relation.c: makes relations. */

/* Numbers a copy of the draft, and holds it to the limits. It copies `inputs`, but no other array. It updates
 * if the draft says so. */
const struct relation *relation_add(struct binder *binder, struct relation draft);
/* Counts columns towards the script's limit. */
bool bind_spend_columns(struct binder *binder, size_t count, struct slice spelling);
/* A copy of its columns, with room for `extra` more. */
struct column *relation_copy_columns(struct binder *binder, const struct relation *rows, size_t extra);
const struct expr *relation_input(struct binder *binder, const struct relation *rows, size_t column,
                                  struct slice spelling);
/* Whether it is an aggregate with no keys, under any projections. In a subquery, that gives one row even for
 * an outer row that nothing matches, which a join would lose. */
bool relation_is_one_group(const struct relation *rows);
/* The column that an expression over `rows` makes. Only a bare one keeps its time attribute and windows. */
struct column relation_column_of(const struct relation *rows, const struct expr *value, const char *name);
/* The name of the column that it is, or else its spelling. */
const char *relation_name_of(struct binder *binder, const struct relation *rows, const struct expr *value);

/* A projection in the making. Zeroed, it is empty. */
struct projection {
    struct column *columns;
    const struct expr **values;
    size_t count, capacity;
    bool has_failed;
};

/* Both give the new column's index. */
size_t projection_add(struct binder *binder, struct projection *projection, struct column column,
                      const struct expr *value);
size_t projection_keep(struct binder *binder, struct projection *projection, const struct relation *rows,
                       size_t column);
/* Starts one with the first `count` columns as they are. */
struct projection projection_of(struct binder *binder, const struct relation *rows, size_t count);
/* Or with all that a RELATION_PROJECT works out. */
struct projection projection_copy(struct binder *binder, const struct relation *projected);

const struct relation *relation_project(struct binder *binder, const struct relation *rows,
                                        const struct projection *projection, struct slice spelling);
const struct relation *relation_filter(struct binder *binder, const struct relation *rows,
                                       const struct expr *condition);
const struct relation *relation_one_row(struct binder *binder, struct slice spelling);
/* Replaces each input by one that is cast to the types that they have in common. */
bool relation_align(struct binder *binder, const struct relation **inputs, size_t count,
                    const char *operation, struct slice spelling);
/* Of inputs with the same types. */
const struct relation *relation_union(struct binder *binder, const struct relation *const *inputs,
                                      size_t count, struct slice spelling);

/* bind_scope.c: resolves names. */

/* All of a relation's columns, under one table's name or none. */
struct sql_scope scope_of_relation(struct binder *binder, const struct relation *rows, const char *table,
                                   const struct sql_scope *outer);
/* The names of both, for `rows` that have the left's columns and then the right's. False if a table's name is
 * on both sides. */
bool scope_of_both(struct binder *binder, const struct sql_scope *left, const struct sql_scope *right,
                   const struct relation *rows, struct slice spelling, struct sql_scope *both);
const struct expr *bind_name(struct binder *binder, const struct sql_scope *scope, struct ast_names path,
                             struct slice spelling);
const struct expr *bind_field(struct binder *binder, const struct expr *row, struct ast_name field,
                              struct slice spelling);
/* NO_COLUMN, having failed, unless it is a column of the scope's own rows. */
size_t bind_column_name(struct binder *binder, const struct sql_scope *scope, struct ast_name name);
/* Adds what *, t.* or t.row.* stands for. */
bool bind_star(struct binder *binder, const struct sql_scope *scope, const struct ast_expr *star,
               struct projection *projection);

/* bind_expr.c */

const struct expr *bind_expr(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast);
const struct expr *const *bind_exprs(struct binder *binder, struct sql_scope *scope, struct ast_exprs asts);
/* A BOOLEAN. `clause` names it in an error. */
const struct expr *bind_condition(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                                  const char *clause);
/* The column that `value`, bound from `ast`, makes. */
struct column bind_column_of(const struct sql_scope *scope, const struct ast_expr *ast,
                             const struct expr *value, const char *name);
/* PROCTIME() or MATCH_PROCTIME(). */
const struct expr *bind_proctime(struct binder *binder, const struct ast_expr *call);
bool ast_is_call(const struct ast_expr *ast, const char *function);
/* Whether it says DISTINCT, FILTER, IGNORE NULLS or RESPECT NULLS. */
bool ast_has_modifier(const struct ast_expr *call);
/* Whether it is one that is written out. */
bool ast_is_integer(const struct ast_expr *ast);
/* Whether they say the same, with names resolved in the scope. Subqueries and OVER never do. */
bool bind_is_same(struct binder *binder, const struct sql_scope *scope, const struct ast_expr *a,
                  const struct ast_expr *b);

/* bind_query.c, bind_select.c, bind_from.c and bind_unnest.c */

/* One inside another, or a view's. As in Flink, its ORDER BY counts only with a LIMIT. */
const struct relation *bind_query(struct binder *binder, const struct ast_query *query,
                                  const struct sql_scope *outer);
/* A statement's. */
const struct relation *bind_final_query(struct binder *binder, const struct ast_query *query);
struct sort_key bind_sort_key(const struct ast_sort_key *ast, size_t column);

/* A query's rows before they are sorted. Columns past `shown_count` are there only to be sorted by. */
struct unsorted {
    const struct relation *rows;
    size_t shown_count;
    struct sort_order order;
};

bool bind_select(struct binder *binder, const struct ast_query *query, const struct sql_scope *outer,
                 struct unsorted *result);
/* The query's ORDER BY, over rows that are complete. */
bool bind_order_of_rows(struct binder *binder, const struct ast_query *query, const struct relation *rows,
                        struct unsorted *result);
const struct relation *bind_values(struct binder *binder, const struct ast_query *query,
                                   const struct sql_scope *outer);

bool bind_from(struct binder *binder, const struct ast_from *from, const struct sql_scope *outer,
               struct sql_scope *scope);
/* Its alias, or else its table's name, or NULL. */
const char *ast_from_name(const struct ast_from *from);
/* The scope of a FROM item's rows, under its aliases. */
bool bind_aliases(struct binder *binder, const struct ast_from *from, const struct relation *rows,
                  const struct sql_scope *outer, struct sql_scope *scope);
const struct relation *relation_unnest(struct binder *binder, const struct relation *rows,
                                       const struct expr *collection, bool keeps_empty);
/* An UNNEST by itself, or a join that has one on its right. */
bool bind_unnest(struct binder *binder, const struct ast_from *from, const struct sql_scope *outer,
                 struct sql_scope *scope);

/* bind_catalog.c, bind_table.c, bind_table_like.c and bind_insert.c */

struct catalog_entry {
    struct ast_name name;
    bool is_temporary;
    const struct relation *rows; /* A view's; or a table's scan, once it has been read. */
    const struct sql_table *table;
    const struct ast_table *definition; /* With LIKE worked in. */
    struct catalog_entry *variant;      /* The next of the same table under other OPTIONS. */
    struct catalog_entry *stand_ins[2]; /* The file in its place, as it is read and as it is written. */
    struct catalog_entry *older;
};

/* What a name means. NULL, having failed, if nothing. */
struct catalog_entry *catalog_find(struct binder *binder, struct ast_name name);
/* Whether a CREATE of that name would collide. */
bool catalog_has(const struct binder *binder, const char *name, bool is_temporary);
struct catalog_entry *catalog_add(struct binder *binder, struct ast_name name, bool is_temporary);
/* The entry with its OPTIONS worked in. Other hints are noted. */
struct catalog_entry *catalog_find_hinted(struct binder *binder, struct ast_name name, struct ast_hints hints,
                                          const struct relation *written);
/* bind_stand_in.c. The setting that puts a file in the place of a table, or NULL; and the table as that file.
 * `written` is what is inserted into it, or NULL if it is read. */
const struct option *bind_find_stand_in(struct binder *binder, const char *table);
const struct sql_table *bind_stand_in(struct binder *binder, const struct sql_table *table,
                                      const struct relation *written);
const struct relation *catalog_rows(struct binder *binder, struct catalog_entry *entry);
bool bind_view(struct binder *binder, const struct ast_view *view, const struct sql_scope *outer,
               bool is_temporary);
/* The last of that name, or NULL. */
const struct ast_option *ast_find_option(struct ast_options options, const char *name);
/* Replaces the list by one in which the changes win, and no name comes twice. */
bool bind_merge_options(struct binder *binder, struct ast_options *options, struct ast_options changes);
const struct option *bind_options(struct binder *binder, struct ast_options options);

struct column *bind_table_columns(struct binder *binder, const struct sql_table *table);
bool bind_check_unique(struct binder *binder, struct ast_names names);
/* A copy of the relation's columns, under the names that `owner` lists. */
struct column *bind_rename(struct binder *binder, const struct relation *rows, struct ast_name owner,
                           struct ast_names names);

bool bind_create_table(struct binder *binder, const struct ast_statement *statement);
/* Works in the definition of the table that it is LIKE. */
bool bind_like(struct binder *binder, struct ast_table *definition);
/* Works in the columns of its AS query, and gives their names. */
bool bind_columns_of_query(struct binder *binder, const struct relation *rows, struct ast_table *definition,
                           struct ast_names *filled);
bool bind_insert(struct binder *binder, const struct ast_insert *insert, const struct relation *rows,
                 struct slice spelling);
/* In bind_metadata.c. The value as its message is to have it. */
const struct expr *bind_written_metadata(struct binder *binder, const struct sql_table *table,
                                         const struct table_column *column, const struct expr *value);
/* In bind_sink.c. The rows fit the table. */
bool bind_sink(struct binder *binder, const struct relation *rows, const struct sql_table *table,
               struct slice spelling);
bool bind_output(struct binder *binder, const struct relation *rows, const struct sql_table *table,
                 struct slice spelling);

/* bind_hints.c */

/* Fails unless it only tunes Flink. */
bool bind_note_hint(struct binder *binder, const struct ast_hint *hint);
bool bind_select_hints(struct binder *binder, struct ast_hints hints, struct select_hints *bound);
/* What the binder's hints give an input of a join or an aggregate, or NULL. The input may be NULL. */
const int64_t *bind_hinted_time_to_live(struct binder *binder, const struct ast_from *input);
/* Fails if they name an input that has not been asked about. */
bool bind_check_hints_used(struct binder *binder);

/* bind_window.c */

/* Whether both are windows, and the same ones. */
bool windows_equal(const struct window_settings *a, const struct window_settings *b);
/* Fills in three columns: the start, the end and the time. */
void windows_fill_columns(const struct sql_windows *windows, struct column *columns);
/* Fails unless the column is a time attribute, and says how it might become one. `user` needs it. */
bool bind_require_time(struct binder *binder, const struct relation *rows, size_t column, const char *user,
                       struct slice spelling);
const struct relation *bind_table_function(struct binder *binder, const struct ast_from *from,
                                           const struct sql_scope *outer);
/* Whether it is TUMBLE, HOP or SESSION as GROUP BY spells them. */
bool ast_is_group_window(const struct ast_expr *ast);
/* What TUMBLE_START and the like give; PART_NONE for anything else. */
enum window_part ast_group_window_part(const struct ast_expr *ast);
const struct sql_windows *bind_group_window(struct binder *binder, struct sql_scope *scope,
                                            const struct ast_expr *call, size_t *time_column);

/* bind_grouping.c: GROUP BY as it is written. */

/* If the query aggregates, moves the scope above that. */
bool bind_grouping(struct binder *binder, struct sql_scope *scope, const struct ast_query *query);
/* True if it is a key, an aggregate call or the like, and then sets `*bound`. */
bool bind_grouped_part(struct binder *binder, const struct sql_scope *scope, const struct ast_expr *ast,
                       const struct expr **bound);
/* Turns a column of the aggregate's input, or a field of one, into the key that holds it. */
const struct expr *bind_grouped_column(struct binder *binder, const struct grouping *grouping,
                                       const struct expr *value, struct slice spelling);
/* The arguments and FILTER of an aggregate function's call. */
bool bind_aggregate_request(struct binder *binder, struct sql_scope *scope, const struct ast_expr *call,
                            struct aggregate_request *request);

/* bind_aggregate.c and bind_window_input.c: the relations that an aggregate comes to. */

struct aggregate_query {
    const struct relation *rows;
    const struct expr *const *keys;
    size_t key_count;
    const bool *const *sets; /* For each grouping set, whether it has each key. */
    size_t set_count;        /* Under 2, all the keys are one set. */
    const struct aggregate_request *requests;
    size_t request_count;
    const struct sql_windows *windows; /* Only if GROUP BY spells them out, over `time_column`. */
    size_t time_column;
    const int64_t *hinted_time_to_live_ms; /* Or NULL. As in Flink, windows take no notice of it. */
    struct slice spelling;
};

/* The expressions read `rows`. With windows, the first three columns are their start, end and time. */
struct aggregate_result {
    const struct relation *rows;
    const struct expr **keys, **values;
    const struct expr *set; /* Which grouping set a row is of, if there are several. */
};

bool bind_aggregate(struct binder *binder, const struct aggregate_query *query,
                    struct aggregate_result *result);
const struct relation *bind_distinct(struct binder *binder, const struct relation *rows,
                                     const int64_t *hinted_time_to_live_ms, struct slice spelling);

/* What an aggregate reads once its windows are seen to. */
struct window_input {
    const struct relation *rows;        /* Starts with the query's columns. */
    const struct sql_windows *windows;  /* NULL if it has none. */
    const struct window_settings *grid; /* Those that it makes: the same, or one for each of their ends. */
    size_t time_column;
    enum window_part *key_parts; /* For each key, the column of the grid's that gives it, or PART_NONE. */
};

bool bind_window_input(struct binder *binder, const struct aggregate_query *query,
                       struct window_input *input);
/* The time attribute of the window whose end is in that column. */
const struct expr *bind_window_time(struct binder *binder, const struct relation *rows, size_t end_column,
                                    struct slice spelling);

/* bind_group.c: an aggregate with no window. The columns are the keys, then the calls' results. */
const struct relation *bind_group(struct binder *binder, const struct relation *rows, struct column_list keys,
                                  struct aggregation aggregation, const struct column *columns,
                                  const int64_t *hinted_time_to_live_ms, struct slice spelling);

/* bind_join.c */
bool bind_join(struct binder *binder, const struct ast_from *from, const struct sql_scope *outer,
               struct sql_scope *scope);

/* bind_subquery.c */

bool ast_has_subquery(const struct ast_expr *ast);
/* WHERE or HAVING: leaves in the scope the rows for which it holds. */
bool bind_filter(struct binder *binder, struct sql_scope *scope, const struct ast_expr *condition,
                 const char *clause);
const struct expr *bind_subquery(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast);

/* bind_set_operation.c: all but UNION ALL. */
const struct relation *bind_set_operation(struct binder *binder, const struct ast_query *query,
                                          const struct sql_scope *outer);

/* bind_rank.c */

/* Has room for `count` keys of an ORDER BY, each of which is then added in turn, with its index. */
struct ordering ordering_make(struct binder *binder, size_t count);
void ordering_add(struct ordering *ordering, size_t index, struct sort_key key, const struct expr *value,
                  enum time_attribute attribute);
struct ordering ordering_of_columns(struct binder *binder, const struct relation *rows,
                                    struct sort_order order);
/* If the condition bounds a ROW_NUMBER, gives only those ranks of `rows`, and replaces the condition by what
 * is left of it, which may be NULL. Otherwise gives `rows`. */
const struct relation *bind_top(struct binder *binder, const struct relation *rows,
                                const struct expr **condition);
/* The query's LIMIT and OFFSET. It gives the columns of `rows`, and may add more. */
const struct relation *bind_limit(struct binder *binder, const struct ast_query *query,
                                  const struct relation *rows, struct sort_order order);

/* bind_over.c: a call that has OVER, ranking functions too. */
const struct expr *bind_over(struct binder *binder, struct sql_scope *scope, const struct ast_expr *call);

/* bind_match.c */
const struct relation *bind_match(struct binder *binder, const struct ast_from *from,
                                  const struct sql_scope *outer);
