/* Subqueries in conditions and other expressions. Each becomes a join with the rows of the scope that it is
 * in: semi or anti where it is a whole part of a WHERE, and otherwise one that adds a column. */
#include "aggregate/aggregate.h"
#include "sql/bind_joins.h"

bool ast_has_subquery(const struct ast_expr *ast)
{
    bool found = ast->query;
    for (size_t i = 0; !found && i < ast->operands.count; i++)
        found = ast_has_subquery(ast->operands.items[i]);
    return found;
}

/* Joins the scope's rows with a subquery's. `more` is a further condition, as the subquery would have it. */
static bool join_scope(struct binder *binder, struct sql_scope *scope, enum join_type type,
                       const struct lifted *subquery, struct conjuncts more, struct slice spelling)
{
    struct conjuncts on = {0};
    for (size_t i = 0; i < subquery->conditions.count; i++)
        conjuncts_add(binder, &on, expr_beside_outer(binder, scope->rows, subquery->conditions.items[i]));
    for (size_t i = 0; i < more.count; i++)
        conjuncts_add(binder, &on, expr_beside_outer(binder, scope->rows, more.items[i]));
    struct joining draft = {type, .condition = conjuncts_all(binder, on)};
    return (scope->rows = relation_join(binder, draft, scope->rows, subquery->rows, spelling));
}

static const struct expr *last_column(struct binder *binder, const struct sql_scope *scope,
                                      struct slice spelling)
{
    return relation_input(binder, scope->rows, scope->rows->column_count - 1, spelling);
}

static bool join_exists(struct binder *binder, struct sql_scope *scope, const struct relation *rows,
                        enum join_type type, struct slice spelling)
{
    struct lifted lifted;
    if (!lift_correlation(binder, scope->rows, rows, &lifted))
        return false;
    /* Flink counts the rows of one that reads no outer row, so its result updates. */
    if (lifted.conditions.count == 0) {
        struct relation counted = {.kind = RELATION_PROJECT,
                                   .spelling = spelling,
                                   .inputs = &lifted.rows,
                                   .input_count = 1,
                                   .updates = true};
        lifted.rows = relation_add(binder, counted);
    }
    return join_scope(binder, scope, type, &lifted, (struct conjuncts){0}, spelling);
}

static bool filter_by_existence(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                                enum join_type type)
{
    const struct relation *rows = bind_query(binder, ast->query, scope);
    if (!relation_is_one_group(rows))
        return join_exists(binder, scope, rows, type, ast->spelling);
    return (scope->rows = relation_where(binder, scope->rows,
                                         typed_boolean(&binder->typing, type == JOIN_SEMI, ast->spelling)));
}

static const struct expr *bind_exists(struct binder *binder, struct sql_scope *scope,
                                      const struct ast_expr *ast)
{
    const struct relation *rows = bind_query(binder, ast->query, scope);
    if (relation_is_one_group(rows))
        return typed_boolean(&binder->typing, true, ast->spelling);
    return join_exists(binder, scope, rows, JOIN_MARK, ast->spelling)
               ? last_column(binder, scope, ast->spelling)
               : NULL;
}

/* An IN, with its expressions as its subquery would have them. */
struct membership {
    struct lifted subquery;
    struct conjuncts equal, not_different;
    const struct expr *has_null[SIDE_COUNT];
};

static const struct expr *read_from_inside(struct typing *typing, const struct expr *input,
                                           const void *context)
{
    (void)context;
    return input_is_ambient(input->input)
               ? input
               : typed_input(typing, input->data_type, input->input + OUTER_INPUT(1, 0), input->spelling);
}

static bool compare_column(struct binder *binder, struct membership *in, const struct expr *sought,
                           size_t column, struct slice spelling)
{
    const struct expr *values[SIDE_COUNT] = {
        expr_replace_inputs(&binder->typing, sought, read_from_inside, NULL),
        relation_input(binder, in->subquery.rows, column, spelling)};
    const struct expr *equal = typed_call(&binder->typing, "=", values, SIDE_COUNT, spelling);
    if (!equal)
        return false;
    conjuncts_add(binder, &in->equal, equal);
    conjuncts_add(binder, &in->not_different,
                  BIND_CALL(binder, "NOT", spelling, BIND_CALL(binder, "IS FALSE", spelling, equal)));
    for (enum join_side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        const struct expr *is_null = BIND_CALL(binder, "IS NULL", spelling, values[side]);
        in->has_null[side] =
            in->has_null[side] ? BIND_CALL(binder, "OR", spelling, in->has_null[side], is_null) : is_null;
    }
    return true;
}

static bool bind_membership(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                            struct membership *in)
{
    const struct ast_expr *operand = ast->operands.items[0];
    struct ast_exprs asts = ast_is_call(operand, "ROW") ? operand->operands : ast->operands;
    const struct expr *const *sought = bind_exprs(binder, scope, asts);
    const struct relation *rows = sought ? bind_query(binder, ast->query, scope) : NULL;
    *in = (struct membership){0};
    if (!rows || !lift_correlation(binder, scope->rows, rows, &in->subquery))
        return false;
    size_t column_count = rows->column_count;
    if (column_count != asts.count)
        return bind_fail(binder, ast->spelling, "IN looks for %zu value%s, but its query has %zu column%s",
                         asts.count, asts.count == 1 ? "" : "s", column_count, column_count == 1 ? "" : "s");
    for (size_t i = 0; i < column_count; i++)
        if (!compare_column(binder, in, sought[i], i, ast->spelling))
            return false;
    return true;
}

/* Matches the rows for which a null on one side leaves IN unknown. Kept apart from the equal ones and from
 * each other, none of the three joins compares every pair of rows. */
static bool join_unknown(struct binder *binder, struct sql_scope *scope, const struct membership *in,
                         enum join_side side, enum join_type type, struct slice spelling)
{
    struct conjuncts on = conjuncts_of(binder, in->has_null[side]);
    for (size_t i = 0; in->not_different.count > 1 && i < in->not_different.count; i++)
        conjuncts_add(binder, &on, in->not_different.items[i]);
    return join_scope(binder, scope, type, &in->subquery, on, spelling);
}

static bool filter_by_membership(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                                 enum join_type type)
{
    struct membership in;
    return bind_membership(binder, scope, ast, &in) &&
           join_scope(binder, scope, type, &in.subquery, in.equal, ast->spelling) &&
           (type == JOIN_SEMI || (join_unknown(binder, scope, &in, SIDE_LEFT, type, ast->spelling) &&
                                  join_unknown(binder, scope, &in, SIDE_RIGHT, type, ast->spelling)));
}

static const struct expr *bind_in_query(struct binder *binder, struct sql_scope *scope,
                                        const struct ast_expr *ast)
{
    struct membership in;
    struct slice spelling = ast->spelling;
    if (!bind_membership(binder, scope, ast, &in) ||
        !join_scope(binder, scope, JOIN_MARK, &in.subquery, in.equal, spelling))
        return NULL;
    const struct expr *is_found = last_column(binder, scope, spelling), *is_unknown[SIDE_COUNT];
    for (enum join_side side = SIDE_LEFT; side < SIDE_COUNT; side++) {
        if (!join_unknown(binder, scope, &in, side, JOIN_MARK, spelling))
            return NULL;
        is_unknown[side] = last_column(binder, scope, spelling);
    }
    const struct expr *null_if_unknown = BIND_CALL(
        binder, "AND", spelling, typed_call(&binder->typing, "OR", is_unknown, SIDE_COUNT, spelling),
        bind_null(binder, TYPE_OF(DATA_BOOLEAN), spelling));
    return BIND_CALL(binder, "OR", spelling, is_found, null_if_unknown);
}

static const struct expr *read_projected(struct typing *typing, const struct expr *input, const void *context)
{
    (void)typing;
    const struct relation *projected = context;
    return input->input < projected->column_count ? projected->projection[input->input] : input;
}

/* Replaces a scalar subquery by an aggregate with no keys, and gives its value over that. */
static const struct expr *aggregate_scalar(struct binder *binder, const struct relation **rows,
                                           struct slice spelling)
{
    const struct relation *query = *rows;
    const struct expr *value = relation_input(binder, query, 0, spelling);
    if (relation_is_one_group(query)) {
        for (; (*rows)->kind == RELATION_PROJECT; *rows = (*rows)->inputs[0])
            value = expr_replace_inputs(&binder->typing, value, read_projected, *rows);
        return value;
    }
    struct aggregate_request request = {"SINGLE_VALUE", &value, 1, .spelling = spelling};
    struct aggregate_query single = {
        .rows = query, .requests = &request, .request_count = 1, .spelling = spelling};
    struct aggregate_result result;
    if (!bind_aggregate(binder, &single, &result))
        return NULL;
    *rows = result.rows;
    return result.values[0];
}

/* An outer row that no group matches has nulls for the calls' results, where a count is to be 0. */
static const struct expr *read_call(struct typing *typing, const struct expr *input, const void *context)
{
    const struct aggregation *aggregation = context;
    if (input->input >= aggregation->call_count)
        return input;
    size_t function = aggregation->calls[input->input].function;
    if (function != AGGREGATE_COUNT && function != AGGREGATE_COUNT_DISTINCT &&
        function != AGGREGATE_APPROX_COUNT_DISTINCT)
        return input;
    const struct expr *choices[] = {
        input, typed_constant(typing, input->data_type, value_of_integer(0), input->spelling)};
    return typed_call(typing, "COALESCE", choices, COUNT_OF(choices), input->spelling);
}

static const struct expr *bind_scalar(struct binder *binder, struct sql_scope *scope,
                                      const struct ast_expr *ast)
{
    const struct relation *rows = bind_query(binder, ast->query, scope);
    if (rows && rows->column_count != 1)
        return bind_fail(binder, ast->spelling,
                         "a subquery that stands for a value must have one column, and this has %zu",
                         rows->column_count);
    const struct expr *value = rows ? aggregate_scalar(binder, &rows, ast->spelling) : NULL;
    struct lifted lifted;
    if (!value || !lift_correlation(binder, scope->rows, rows, &lifted))
        return NULL;
    value = expr_replace_inputs(&binder->typing, value, read_call, &rows->group.aggregation);
    value = expr_beside_outer(binder, scope->rows, value);
    return join_scope(binder, scope, JOIN_LEFT, &lifted, (struct conjuncts){0}, ast->spelling) ? value : NULL;
}

const struct expr *bind_subquery(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast)
{
    if (!scope->rows->spelling.data)
        return bind_fail(binder, ast->spelling, "a subquery is not allowed here");
    if (ast->kind == AST_SUBQUERY)
        return bind_scalar(binder, scope, ast);
    if (ast->kind == AST_IN_QUERY)
        return bind_in_query(binder, scope, ast);
    return bind_exists(binder, scope, ast);
}

/* Binds the parts of a condition that have no subquery. */
static bool gather_plain_parts(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                               const char *clause, struct conjuncts *parts)
{
    if (!ast_has_subquery(ast)) {
        const struct expr *bound = bind_condition(binder, scope, ast, clause);
        conjuncts_add(binder, parts, bound);
        return bound;
    }
    for (size_t i = 0; ast_is_call(ast, "AND") && i < ast->operands.count; i++)
        if (!gather_plain_parts(binder, scope, ast->operands.items[i], clause, parts))
            return false;
    return true;
}

static bool filter_by_subqueries(struct binder *binder, struct sql_scope *scope, const struct ast_expr *ast,
                                 const char *clause)
{
    if (!ast_has_subquery(ast))
        return true;
    if (ast_is_call(ast, "AND")) {
        for (size_t i = 0; i < ast->operands.count; i++)
            if (!filter_by_subqueries(binder, scope, ast->operands.items[i], clause))
                return false;
        return true;
    }
    const struct ast_expr *test = ast;
    enum join_type type = JOIN_SEMI;
    for (; ast_is_call(test, "NOT") && test->operands.count == 1; test = test->operands.items[0])
        type = type == JOIN_SEMI ? JOIN_ANTI : JOIN_SEMI;
    if (test->kind == AST_EXISTS)
        return filter_by_existence(binder, scope, test, type);
    if (test->kind == AST_IN_QUERY)
        return filter_by_membership(binder, scope, test, type);
    const struct expr *bound = bind_condition(binder, scope, ast, clause);
    return (scope->rows = relation_where(binder, scope->rows, bound));
}

bool bind_filter(struct binder *binder, struct sql_scope *scope, const struct ast_expr *condition,
                 const char *clause)
{
    struct conjuncts plain = {0};
    if (!gather_plain_parts(binder, scope, condition, clause, &plain) ||
        (plain.count > 0 &&
         !(scope->rows = relation_where(binder, scope->rows, conjuncts_all(binder, plain)))))
        return false;
    return filter_by_subqueries(binder, scope, condition, clause);
}
