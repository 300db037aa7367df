/* Makes relations, and holds them to the limits. */
#include "base/text.h"
#include "sql/binder.h"

static bool is_within(struct binder *binder, size_t count, size_t most, const char *what,
                      struct slice spelling)
{
    return count <= most ||
           bind_fail(binder, spelling, "the script comes to more than %s %s, which is the limit",
                     label_count(most).text, what);
}

bool bind_spend_columns(struct binder *binder, size_t count, struct slice spelling)
{
    binder->total_columns += count;
    return is_within(binder, count, SQL_MOST_COLUMNS, "columns in one table or step", spelling) &&
           is_within(binder, binder->total_columns, SQL_MOST_TOTAL_COLUMNS, "columns in all its steps",
                     spelling);
}

static bool is_within_limits(struct binder *binder, const struct relation *relation)
{
    struct slice spelling = relation->spelling;
    return bind_spend_columns(binder, relation->column_count, spelling) &&
           is_within(binder, relation->number + 1, SQL_MOST_RELATIONS, "steps", spelling) &&
           is_within(binder, relation->depth, SQL_MOST_DEPTH, "steps that follow each other", spelling) &&
           is_within(binder, relation->expanded_size, SQL_MOST_EXPANDED_SIZE,
                     "steps once its views are written out", spelling);
}

const struct relation *relation_add(struct binder *binder, struct relation draft)
{
    struct script *script = binder->script;
    const struct relation **inputs = BIND_ARRAY(binder, const struct relation *, draft.input_count);
    draft.depth = draft.expanded_size = 1;
    for (size_t i = 0; i < draft.input_count; i++) {
        if (!(inputs[i] = draft.inputs[i]))
            return NULL;
        draft.expanded_size += inputs[i]->expanded_size;
        if (inputs[i]->depth >= draft.depth)
            draft.depth = inputs[i]->depth + 1;
    }
    draft.inputs = inputs;
    draft.number = script->relation_count;
    if (!is_within_limits(binder, &draft))
        return NULL;

    struct relation *relation = arena_allocate(&script->pool.arena, sizeof *relation);
    *relation = draft;
    script->relations = bind_grow(binder, script->relations, script->relation_count,
                                  &binder->relation_capacity, sizeof(struct relation *));
    return script->relations[script->relation_count++] = relation;
}

struct column *relation_copy_columns(struct binder *binder, const struct relation *rows, size_t extra)
{
    struct column *columns = BIND_ARRAY(binder, struct column, rows->column_count + extra);
    for (size_t i = 0; i < rows->column_count; i++)
        columns[i] = rows->columns[i];
    return columns;
}

const struct expr *relation_input(struct binder *binder, const struct relation *rows, size_t column,
                                  struct slice spelling)
{
    return rows ? typed_input(&binder->typing, rows->columns[column].type, column, spelling) : NULL;
}

struct column relation_column_of(const struct relation *rows, const struct expr *value, const char *name)
{
    size_t input;
    struct column column = {0};
    if (value && expr_is_input(value, &input) && input < rows->column_count)
        column = rows->columns[input];
    column.name = name;
    column.type = value ? value->data_type : TYPE_OF(DATA_NULL);
    return column;
}

const char *relation_name_of(struct binder *binder, const struct relation *rows, const struct expr *value)
{
    size_t input;
    return expr_is_input(value, &input) && input < rows->column_count
               ? rows->columns[input].name
               : bind_format(binder, "%.*s", SLICE_ARGUMENTS(value->spelling));
}

size_t projection_add(struct binder *binder, struct projection *projection, struct column column,
                      const struct expr *value)
{
    size_t capacity = projection->capacity;
    projection->columns = bind_grow(binder, projection->columns, projection->count, &capacity, sizeof column);
    projection->values = bind_grow(binder, projection->values, projection->count, &projection->capacity,
                                   sizeof(struct expr *));
    projection->columns[projection->count] = column;
    projection->values[projection->count] = value;
    projection->has_failed |= !value;
    return projection->count++;
}

size_t projection_keep(struct binder *binder, struct projection *projection, const struct relation *rows,
                       size_t column)
{
    /* A row's failure quotes the spelling of what failed, and a name says more there than a whole query. */
    struct slice spelling =
        rows->kind == RELATION_PROJECT ? rows->projection[column]->spelling : rows->spelling;
    return projection_add(binder, projection, rows->columns[column],
                          relation_input(binder, rows, column, spelling));
}

struct projection projection_of(struct binder *binder, const struct relation *rows, size_t count)
{
    struct projection projection = {0};
    for (size_t i = 0; i < count; i++)
        projection_keep(binder, &projection, rows, i);
    return projection;
}

struct projection projection_copy(struct binder *binder, const struct relation *projected)
{
    struct projection projection = {0};
    for (size_t i = 0; i < projected->column_count; i++)
        projection_add(binder, &projection, projected->columns[i], projected->projection[i]);
    return projection;
}

/* Where the projection puts those columns of its input. Empty unless it keeps them all. */
static struct column_list projected_columns(struct binder *binder, const struct projection *projection,
                                            struct column_list wanted)
{
    size_t *columns = BIND_ARRAY(binder, size_t, wanted.count), input;
    for (size_t i = 0; i < wanted.count; i++) {
        while (columns[i] < projection->count &&
               !(expr_is_input(projection->values[columns[i]], &input) && input == wanted.columns[i]))
            columns[i]++;
        if (columns[i] == projection->count)
            return (struct column_list){0};
    }
    return (struct column_list){columns, wanted.count};
}

const struct relation *relation_project(struct binder *binder, const struct relation *rows,
                                        const struct projection *projection, struct slice spelling)
{
    if (!rows || projection->has_failed)
        return NULL;
    return relation_add(
        binder, (struct relation){.kind = RELATION_PROJECT,
                                  .spelling = spelling,
                                  .inputs = &rows,
                                  .input_count = 1,
                                  .columns = projection->columns,
                                  .column_count = projection->count,
                                  .updates = rows->updates,
                                  .unique_key = projected_columns(binder, projection, rows->unique_key),
                                  .projection = projection->values});
}

const struct relation *relation_filter(struct binder *binder, const struct relation *rows,
                                       const struct expr *condition)
{
    if (!rows || !condition)
        return NULL;
    rows = bind_top(binder, rows, &condition);
    if (!rows || !condition)
        return rows;
    return relation_add(binder, (struct relation){.kind = RELATION_FILTER,
                                                  .spelling = condition->spelling,
                                                  .inputs = &rows,
                                                  .input_count = 1,
                                                  .columns = rows->columns,
                                                  .column_count = rows->column_count,
                                                  .updates = rows->updates,
                                                  .unique_key = rows->unique_key,
                                                  .condition = condition});
}

const struct relation *relation_one_row(struct binder *binder, struct slice spelling)
{
    return relation_add(binder, (struct relation){.kind = RELATION_ONE_ROW, .spelling = spelling});
}

static const struct relation *cast_columns(struct binder *binder, const struct relation *rows,
                                           const struct column *wanted)
{
    bool differs = false;
    for (size_t i = 0; i < rows->column_count; i++)
        differs |= !type_equal(rows->columns[i].type, wanted[i].type);
    if (!differs)
        return rows;
    struct projection cast = projection_of(binder, rows, rows->column_count);
    for (size_t i = 0; i < cast.count; i++) {
        if (!(cast.values[i] = typed_cast(&binder->typing, cast.values[i], wanted[i].type, CAST_EXPLICIT)))
            return NULL;
        cast.columns[i] = relation_column_of(rows, cast.values[i], rows->columns[i].name);
    }
    return relation_project(binder, rows, &cast, rows->spelling);
}

bool relation_align(struct binder *binder, const struct relation **inputs, size_t count,
                    const char *operation, struct slice spelling)
{
    for (size_t i = 0; i < count; i++)
        if (!inputs[i])
            return false;
    struct column *common = relation_copy_columns(binder, inputs[0], 0);
    for (size_t i = 1; i < count; i++) {
        const struct relation *input = inputs[i];
        if (input->column_count != inputs[0]->column_count)
            return bind_fail(binder, spelling,
                             "the sides of %s must have as many columns, but have %zu and %zu", operation,
                             inputs[0]->column_count, input->column_count);
        for (size_t c = 0; c < input->column_count; c++) {
            struct data_type a = common[c].type, b = input->columns[c].type;
            if (!typed_common_type(&binder->typing, a, b, &common[c].type))
                return bind_fail(
                    binder, input->spelling,
                    "column %zu of %s, \"%s\", is %s on one side and %s on another; CAST one of them", c + 1,
                    operation, common[c].name, label_type(a).text, label_type(b).text);
        }
    }
    for (size_t i = 0; i < count; i++)
        if (!(inputs[i] = cast_columns(binder, inputs[i], common)))
            return false;
    return true;
}

const struct relation *relation_union(struct binder *binder, const struct relation *const *inputs,
                                      size_t count, struct slice spelling)
{
    for (size_t i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    struct column *columns = relation_copy_columns(binder, inputs[0], 0);
    struct relation draft = {.kind = RELATION_UNION,
                             .spelling = spelling,
                             .inputs = inputs,
                             .input_count = count,
                             .columns = columns,
                             .column_count = inputs[0]->column_count};
    for (size_t i = 0; i < count; i++) {
        draft.updates |= inputs[i]->updates;
        for (size_t c = 0; c < draft.column_count; c++) {
            const struct column *other = &inputs[i]->columns[c];
            if (other->attribute != columns[c].attribute)
                columns[c].attribute = ATTRIBUTE_NONE;
            if (other->window_part != columns[c].window_part ||
                !windows_equal(other->windows, columns[c].windows)) {
                columns[c].windows = NULL;
                columns[c].window_part = PART_NONE;
            }
        }
    }
    return relation_add(binder, draft);
}

bool relation_is_one_group(const struct relation *rows)
{
    while (rows && rows->kind == RELATION_PROJECT)
        rows = rows->inputs[0];
    return rows && rows->kind == RELATION_GROUP && rows->group.keys.count == 0;
}
