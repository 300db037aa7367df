/* The part of typed.h that makes nodes: constants, inputs and calls. */
#include "expr/typed.h"

#include "expr/function.h"

static struct expr *add_node(struct typing *typing, const struct operation *operation, struct data_type type,
                             const struct expr *const *operands, size_t count, struct slice spelling)
{
    struct expr *expr = expr_pool_add(typing->pool, operation, spelling, operands, count);
    expr->data_type = type;
    expr->type = type.kind == DATA_BOOLEAN ? TYPE_CONDITION : TYPE_ANY;
    return expr;
}

const struct expr *typed_constant(struct typing *typing, struct data_type type, struct value value,
                                  struct slice spelling)
{
    struct expr *expr = add_node(typing, &constant_operation, type, NULL, 0, spelling);
    if (value.type >= VALUE_TEXT)
        value.text = arena_copy(&typing->pool->arena, value.text);
    expr->constant = value;
    return expr;
}

const struct expr *typed_boolean(struct typing *typing, bool value, struct slice spelling)
{
    return typed_constant(typing, TYPE_OF(DATA_BOOLEAN), value_of_boolean(value), spelling);
}

const struct expr *typed_input(struct typing *typing, struct data_type type, size_t input,
                               struct slice spelling)
{
    struct expr *expr = add_node(typing, &input_operation, type, NULL, 0, spelling);
    expr->input = input;
    return expr;
}

ALWAYS_INLINE void call_for_rows(const struct expr *expr, struct expr_context *context, struct row_set *rows,
                                 struct value *results, size_t count, struct vector *vectors,
                                 const struct value **arguments)
{
    const struct function *function = expr->operation->function;
    for (size_t operand = 0; operand < count; operand++)
        vectors[operand] = expr_operand(expr->operands[operand], TYPE_ANY, context, rows);
    struct function_call call = {.expr = expr, .context = context, .arguments = arguments, .count = count};
    for (size_t i = 0; i < rows->count && expr_has_room(context); i++) {
        size_t row = rows->rows[i];
        bool has_null = false;
        for (size_t operand = 0; operand < count; operand++) {
            arguments[operand] = vector_at(vectors[operand], row);
            has_null |= arguments[operand]->type == VALUE_NULL;
        }
        call.result = &results[row];
        yield_null(call.result);
        if ((!has_null || function->takes_nulls) && UNLIKELY(!function->row(&call)))
            expr_blame(context, row);
    }
}

static void evaluate_by_row(const struct expr *expr, struct expr_context *context, struct row_set *rows,
                            struct value *results)
{
    struct vector few_vectors[8];
    const struct value *few_arguments[COUNT_OF(few_vectors)];
    size_t count = expr->operand_count;
    /* With a constant count, the loops over operands unroll. */
    if (count == 1) {
        call_for_rows(expr, context, rows, results, 1, few_vectors, few_arguments);
    } else if (count == 2) {
        call_for_rows(expr, context, rows, results, 2, few_vectors, few_arguments);
    } else if (count <= COUNT_OF(few_vectors)) {
        call_for_rows(expr, context, rows, results, count, few_vectors, few_arguments);
    } else {
        struct vector *vectors = memory_resize(NULL, count, sizeof *vectors);
        const struct value **arguments = memory_resize(NULL, count, sizeof(struct value *));
        call_for_rows(expr, context, rows, results, count, vectors, arguments);
        free(arguments);
        free(vectors);
    }
}

static const struct expr *fold(struct typing *typing, const struct expr *expr)
{
    for (size_t i = 0; i < expr->operand_count; i++)
        if (!expr_is_constant(expr->operands[i]))
            return expr;
    struct expr_context context = {0};
    struct row_set rows;
    row_set_fill(&rows, 1);
    expr_begin(&context, NULL, 0, 1);
    struct vector result = expr_evaluate(expr, TYPE_ANY, &context, &rows);
    if (rows.count > 0)
        expr = typed_constant(typing, expr->data_type, *vector_at(result, 0), expr->spelling);
    expr_context_free(&context);
    return expr;
}

static void release_nothing(void *prepared)
{
    (void)prepared;
}

const struct expr *function_apply(struct typing *typing, const struct function *function,
                                  const struct expr *const *operands, size_t count, struct data_type type,
                                  struct slice spelling)
{
    for (size_t i = 0; i < count; i++)
        if (!operands[i])
            return NULL;
    struct arena *arena = &typing->pool->arena;
    struct operation *operation = arena_allocate(arena, sizeof *operation);
    *operation = (struct operation){
        .name = arena_copy(arena, function_name(function)).data,
        .usage = function->signature,
        .function = function,
        .changes_nothing = function->changes_nothing,
        .evaluate = function->row ? evaluate_by_row : function->evaluate,
        .release = function->release ? function->release : release_nothing,
    };
    struct expr *expr = add_node(typing, operation, type, operands, count, spelling);
    const struct expr *culprit = expr;
    if (!function->prepare || function->prepare(expr, &culprit, typing->error))
        return function->stays_a_call ? expr : fold(typing, expr);
    typing->culprit = culprit->spelling;
    return NULL;
}

bool typed_is_call(const struct expr *expr, const char *name)
{
    return expr->operation->function && strcmp(expr->operation->name, name) == 0;
}
