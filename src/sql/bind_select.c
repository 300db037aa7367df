/* Binds a SELECT: its clauses in order, its list, and what it is to be sorted by. */
#include <search.h>

#include "sql/binder.h"

/* As Flink names a column that has no AS. */
static const char *default_name(struct binder *binder, const struct ast_expr *ast, size_t position)
{
    if (ast->kind == AST_NAME)
        return ast->path.items[ast->path.count - 1].text;
    /* CURRENT_DATE and the like are names to Flink. */
    if (ast->kind == AST_CALL && !ast->operands.count && slice_equal(ast->spelling, ast->function.spelling))
        return bind_format(binder, "%.*s", SLICE_ARGUMENTS(ast->spelling));
    return bind_format(binder, "EXPR$%zu", position);
}

static bool add_item(struct binder *binder, struct sql_scope *scope, const struct ast_item *item,
                     struct projection *list)
{
    if (item->expr->kind == AST_STAR)
        return bind_star(binder, scope, item->expr, list);
    if (list->count >= SQL_MOST_COLUMNS)
        return bind_fail(binder, item->spelling, "a query may have at most %d columns", SQL_MOST_COLUMNS);
    const struct expr *value = bind_expr(binder, scope, item->expr);
    if (!value)
        return false;
    const char *name = item->name.text ? item->name.text : default_name(binder, item->expr, list->count);
    projection_add(binder, list, bind_column_of(scope, item->expr, value, name), value);
    return true;
}

struct name_use {
    const char *name;
    size_t next_suffix;
};

static int compare_uses(const void *a, const void *b)
{
    return strcmp(((const struct name_use *)a)->name, ((const struct name_use *)b)->name);
}

static struct name_use *claim_name(struct name_use *use, void **tree)
{
    return *(struct name_use **)memory_checked(tsearch(use, tree, compare_uses));
}

/* A second id becomes id0, and a third id1. */
static void make_names_unique(struct binder *binder, struct projection *list)
{
    struct name_use *uses = memory_zeroed(list->count + 1, sizeof *uses);
    void *tree = NULL;
    for (size_t i = 0; i < list->count; i++) {
        uses[i].name = list->columns[i].name;
        struct name_use *first = claim_name(&uses[i], &tree);
        for (struct name_use *holder = first; holder != &uses[i]; holder = claim_name(&uses[i], &tree))
            uses[i].name = bind_format(binder, "%s%zu", first->name, first->next_suffix++);
        list->columns[i].name = uses[i].name;
    }
    for (size_t i = 0; i < list->count; i++)
        tdelete(&uses[i], &tree, compare_uses);
    free(uses);
}

struct sort_key bind_sort_key(const struct ast_sort_key *ast, size_t column)
{
    bool nulls_first = ast->nulls == AST_NULLS_UNSAID ? !ast->descending : ast->nulls == AST_NULLS_FIRST;
    return (struct sort_key){column, ast->descending, nulls_first};
}

/* In ORDER BY and QUALIFY, the names of the SELECT list hide those of its input. */
static bool bind_listed_name(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                             const struct expr **bound)
{
    (void)binder;
    const struct projection *list = scope->hook_context;
    for (size_t i = 0; ast->kind == AST_NAME && ast->path.count == 1 && i < list->count; i++)
        if (strcmp(list->columns[i].name, ast->path.items[0].text) == 0) {
            *bound = list->values[i];
            return true;
        }
    return false;
}

/* Finds it in the list, or adds it. */
static bool find_sort_column(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                             struct projection *list, size_t *column)
{
    size_t shown_count = ((const struct projection *)scope->hook_context)->count;
    if (ast_is_integer(ast)) {
        *column = (size_t)(ast->value.coefficient - 1);
        return *column < shown_count ||
               bind_fail(binder, ast->spelling, "the query's columns are numbered from 1 to %zu",
                         shown_count);
    }
    const struct expr *value = bind_expr(binder, scope, ast);
    if (!value)
        return false;
    for (*column = 0; *column < list->count; ++*column)
        if (list->values[*column] == value)
            return true;
    struct column wanted = bind_column_of(scope, ast, value, "$order");
    for (*column = 0; *column < list->count; ++*column)
        if (expr_equal(list->values[*column], value) &&
            list->columns[*column].attribute == wanted.attribute &&
            type_equal(list->columns[*column].type, wanted.type))
            return true;
    if (scope->select && scope->select->is_distinct)
        return bind_fail(binder, ast->spelling, "SELECT DISTINCT can be sorted only by what it selects");
    projection_add(binder, list, wanted, value);
    return true;
}

static bool bind_order(struct binder *binder, struct sql_scope *scope, struct ast_order order,
                       struct projection *list, struct unsorted *result)
{
    if (order.count > SQL_MOST_COLUMNS)
        return bind_fail(binder, order.items[0].spelling, "ORDER BY may have at most %d keys",
                         SQL_MOST_COLUMNS);
    struct projection shown = *list;
    struct sort_key *keys = BIND_ARRAY(binder, struct sort_key, order.count);
    *result = (struct unsorted){.shown_count = list->count, .order = {keys, order.count}};
    scope->hook = bind_listed_name;
    scope->hook_context = &shown;
    bool ok = true;
    for (size_t i = 0, column = 0; ok && i < order.count; i++) {
        ok = find_sort_column(binder, scope, order.items[i].expr, list, &column);
        keys[i] = bind_sort_key(&order.items[i], column);
    }
    scope->hook = NULL;
    scope->hook_context = NULL;
    return ok;
}

bool bind_order_of_rows(struct binder *binder, const struct ast_query *query, const struct relation *rows,
                        struct unsorted *result)
{
    *result = (struct unsorted){.rows = rows, .shown_count = rows->column_count};
    if (!query->order.count)
        return true;
    struct sql_scope scope = scope_of_relation(binder, rows, NULL, NULL);
    struct projection list = projection_of(binder, rows, rows->column_count);
    return bind_order(binder, &scope, query->order, &list, result) &&
           (result->rows = relation_project(binder, scope.rows, &list, query->spelling));
}

static bool has_over(const struct ast_expr *ast)
{
    bool found = ast->over;
    for (size_t i = 0; !found && i < ast->operands.count; i++)
        found = has_over(ast->operands.items[i]);
    return found;
}

static bool bind_qualify(struct binder *binder, struct sql_scope *scope, struct projection *list)
{
    const struct ast_select *select = scope->select;
    bool is_windowed = has_over(select->qualify);
    for (size_t i = 0; i < select->items.count; i++)
        is_windowed |= has_over(select->items.items[i].expr);
    if (!is_windowed)
        return bind_fail(binder, select->qualify->spelling,
                         "QUALIFY tests a call that has OVER; use WHERE for this");
    scope->hook = bind_listed_name;
    scope->hook_context = list;
    bool ok = bind_filter(binder, scope, select->qualify, "QUALIFY");
    scope->hook = NULL;
    return ok;
}

static bool bind_source(struct binder *binder, const struct ast_query *query, const struct sql_scope *outer,
                        struct sql_scope *scope)
{
    if (query->select.from)
        return bind_from(binder, query->select.from, outer, scope);
    *scope = (struct sql_scope){.rows = relation_one_row(binder, query->spelling), .outer = outer};
    return scope->rows;
}

static bool bind_clauses(struct binder *binder, const struct ast_query *query, const struct sql_scope *outer,
                         struct unsorted *result)
{
    const struct ast_select *select = &query->select;
    struct sql_scope scope;
    if (!bind_source(binder, query, outer, &scope))
        return false;
    scope.select = select;
    if ((select->where && !bind_filter(binder, &scope, select->where, "WHERE")) ||
        !bind_grouping(binder, &scope, query) ||
        (select->having && !bind_filter(binder, &scope, select->having, "HAVING")))
        return false;

    struct projection list = {0};
    scope.is_select_list = true;
    for (size_t i = 0; i < select->items.count; i++)
        if (!add_item(binder, &scope, &select->items.items[i], &list))
            return false;
    make_names_unique(binder, &list);
    if ((select->qualify && !bind_qualify(binder, &scope, &list)) ||
        !bind_order(binder, &scope, query->order, &list, result))
        return false;
    result->rows = relation_project(binder, scope.rows, &list, query->spelling);
    if (select->is_distinct && !relation_is_one_group(result->rows))
        result->rows = bind_distinct(binder, result->rows, bind_hinted_time_to_live(binder, select->from),
                                     query->spelling);
    return result->rows;
}

bool bind_select(struct binder *binder, const struct ast_query *query, const struct sql_scope *outer,
                 struct unsorted *result)
{
    struct select_hints enclosing = binder->hints;
    bool ok = bind_select_hints(binder, query->select.hints, &binder->hints) &&
              bind_clauses(binder, query, outer, result) && bind_check_hints_used(binder);
    binder->hints = enclosing;
    return ok;
}
