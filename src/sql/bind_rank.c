/* Ranking: LIMIT and OFFSET, and a filter that keeps the first rows by ROW_NUMBER. */
#include "sql/bind_joins.h"

#define NO_LAST_RANK INT64_MAX

struct rank_range {
    int64_t first, last;
};

struct ordering ordering_make(struct binder *binder, size_t count)
{
    return (struct ordering){.sorted = BIND_ARRAY(binder, const struct expr *, count),
                             .order.keys = BIND_ARRAY(binder, struct sort_key, count),
                             .is_one_key = count == 1};
}

void ordering_add(struct ordering *ordering, size_t index, struct sort_key key, const struct expr *value,
                  enum time_attribute attribute)
{
    if (index == 0)
        ordering->starts_descending = key.descending;
    if (index > ordering->order.count)
        return;
    if (ordering->is_one_key && attribute != ATTRIBUTE_NONE)
        ordering->by = attribute == ATTRIBUTE_EVENT_TIME ? BY_EVENT_TIME : BY_ARRIVAL;
    if (attribute == ATTRIBUTE_PROCESSING_TIME) {
        ordering->prefers_newer = key.descending;
        return;
    }
    key.column = ordering->order.count++;
    ((struct sort_key *)ordering->order.keys)[index] = key;
    ((const struct expr **)ordering->sorted)[index] = value;
}

struct ordering ordering_of_columns(struct binder *binder, const struct relation *rows,
                                    struct sort_order order)
{
    struct ordering ordering = ordering_make(binder, order.count);
    for (size_t i = 0; i < order.count; i++)
        ordering_add(&ordering, i, order.keys[i],
                     relation_input(binder, rows, order.keys[i].column, rows->spelling),
                     rows->columns[order.keys[i].column].attribute);
    return ordering;
}

static const struct column *column_of_key(const struct relation *rows, const struct expr *key, size_t *column)
{
    return expr_is_input(key, column) && *column < rows->column_count ? &rows->columns[*column] : NULL;
}

/* The keys as columns. Empty unless they all are. */
static struct column_list key_columns(struct binder *binder, const struct relation *rows,
                                      const struct ordering *ordering)
{
    size_t *columns = BIND_ARRAY(binder, size_t, ordering->key_count);
    for (size_t i = 0; i < ordering->key_count; i++)
        if (!column_of_key(rows, ordering->keys[i], &columns[i]))
            return (struct column_list){0};
    return (struct column_list){columns, ordering->key_count};
}

/* The column that ends the windows whose start and end are both keys, or NO_COLUMN. */
static size_t find_window_end(const struct relation *rows, const struct ordering *ordering)
{
    for (size_t e = 0, end_column, column; e < ordering->key_count; e++) {
        const struct column *end = column_of_key(rows, ordering->keys[e], &end_column);
        for (size_t s = 0; end && end->window_part == PART_END && s < ordering->key_count; s++) {
            const struct column *start = column_of_key(rows, ordering->keys[s], &column);
            if (start && start->window_part == PART_START && start->windows == end->windows)
                return end_column;
        }
    }
    return NO_COLUMN;
}

static const struct relation *add_ranking(struct binder *binder, const struct relation *rows,
                                          struct ranking ranking, bool updates, struct slice spelling)
{
    struct column *columns = relation_copy_columns(binder, rows, 1);
    columns[rows->column_count] = (struct column){.name = "$rank", .type = TYPE_OF(DATA_BIGINT)};
    struct relation draft = {.kind = RELATION_RANK,
                             .spelling = spelling,
                             .inputs = &rows,
                             .input_count = 1,
                             .columns = columns,
                             .column_count = rows->column_count + 1,
                             .updates = updates,
                             .ranking = ranking};
    if (ranking.first_rank == ranking.last_rank)
        draft.unique_key = key_columns(binder, rows, &ranking.ordering);
    return relation_add(binder, draft);
}

static const struct relation *no_rows(struct binder *binder, const struct relation *rows,
                                      struct slice spelling)
{
    return relation_filter(binder, rows, typed_boolean(&binder->typing, false, spelling));
}

static bool goes_by_arrival(const struct relation *rows, const struct ordering *ordering)
{
    return !rows->updates && ordering->order.count == 0 && !ordering->prefers_newer;
}

const struct relation *bind_limit(struct binder *binder, const struct ast_query *query,
                                  const struct relation *rows, struct sort_order order)
{
    if (!query->limit)
        return bind_fail(binder, query->offset->spelling,
                         "a stream has no end, so OFFSET needs a LIMIT or FETCH");
    if (query->limit->value.coefficient == 0)
        return no_rows(binder, rows, query->limit->spelling);
    uint64_t offset = query->offset ? (uint64_t)query->offset->value.coefficient : 0;
    struct ranking ranking = {.ordering = ordering_of_columns(binder, rows, order),
                              .first_rank = offset + 1,
                              .last_rank = offset + (uint64_t)query->limit->value.coefficient};
    ranking.method = goes_by_arrival(rows, &ranking.ordering) ? RANK_ARRIVAL : RANK_TOP;
    return add_ranking(binder, rows, ranking, rows->updates || order.count > 0, query->limit->spelling);
}

/* Replaces a RELATION_OVER that only numbers rows. */
static const struct relation *top_of(struct binder *binder, const struct relation *numbered,
                                     struct rank_range range)
{
    const struct relation *rows = numbered->inputs[0];
    struct ranking ranking = {RANK_TOP, numbered->over.ordering, .first_rank = (uint64_t)range.first,
                              .last_rank = (uint64_t)range.last};
    struct ordering *ordering = &ranking.ordering;
    bool keeps_one = range.last == 1 && !rows->updates;
    size_t end_column = rows->updates ? NO_COLUMN : find_window_end(rows, ordering);
    if (keeps_one && ordering->by == BY_EVENT_TIME)
        ordering->prefers_newer = ordering->starts_descending;

    if (end_column != NO_COLUMN) {
        ranking.method = RANK_IN_WINDOW;
        ranking.due = (struct due_time){bind_window_time(binder, rows, end_column, numbered->spelling),
                                        column_windows(&rows->columns[end_column])->attribute ==
                                            ATTRIBUTE_PROCESSING_TIME};
    } else if (goes_by_arrival(rows, ordering)) {
        ranking.method = RANK_ARRIVAL;
    } else if (keeps_one && ordering->by == BY_EVENT_TIME && !ordering->starts_descending) {
        ranking.method = RANK_EARLIEST;
        ranking.due.time = ordering->sorted[0];
    }
    bool updates = ranking.method == RANK_TOP || (ranking.method == RANK_ARRIVAL && !keeps_one);
    return add_ranking(binder, rows, ranking, updates, numbered->spelling);
}

/* Whether a column repeats a row number, through filters and projections. */
static bool is_row_number(const struct relation *rows, size_t column)
{
    for (; column < rows->column_count; rows = rows->inputs[0]) {
        if (rows->kind == RELATION_OVER)
            return rows->over.only_numbers_rows && column == rows->inputs[0]->column_count;
        if (rows->kind != RELATION_FILTER &&
            (rows->kind != RELATION_PROJECT || !expr_is_input(rows->projection[column], &column)))
            return false;
    }
    return false;
}

/* The same filters and projections, over only those ranks. */
static const struct relation *narrowed(struct binder *binder, const struct relation *rows,
                                       struct rank_range range)
{
    if (rows->kind == RELATION_OVER && range.first > range.last)
        return no_rows(binder, top_of(binder, rows, (struct rank_range){1, 1}), rows->spelling);
    if (rows->kind == RELATION_OVER)
        return top_of(binder, rows, range);
    const struct relation *input = narrowed(binder, rows->inputs[0], range);
    if (rows->kind == RELATION_FILTER)
        return relation_filter(binder, input, rows->condition);
    struct projection projection = projection_copy(binder, rows);
    return relation_project(binder, input, &projection, rows->spelling);
}

/* If it compares a row number with a whole number, narrows the range to suit. */
static bool take_bound(const struct relation *rows, const struct expr *condition, struct rank_range *range)
{
    struct comparison comparison;
    size_t column;
    if (!is_comparison(condition, &comparison))
        return false;
    bool is_mirrored = expr_is_constant(condition->operands[0]);
    const struct expr *bound = condition->operands[!is_mirrored];
    if (!expr_is_constant(bound) || !type_is_integer(bound->data_type) ||
        bound->constant.type != VALUE_NUMBER || !expr_is_input(condition->operands[is_mirrored], &column) ||
        !is_row_number(rows, column))
        return false;
    int64_t rank = time_min(time_max((int64_t)bound->constant.coefficient, 0), NO_LAST_RANK - 1);
    if (is_mirrored)
        comparison = comparison_mirrored(comparison);
    if (!comparison.allows_less)
        range->first = time_max(range->first, rank + !comparison.allows_equal);
    if (!comparison.allows_more)
        range->last = time_min(range->last, rank - !comparison.allows_equal);
    return true;
}

/* What is left of the condition without its bounds, or NULL if nothing is. */
static const struct expr *take_bounds(struct binder *binder, const struct relation *rows,
                                      const struct expr *condition, struct rank_range *range)
{
    if (!typed_is_call(condition, "AND"))
        return take_bound(rows, condition, range) ? NULL : condition;
    const struct expr **rest = BIND_ARRAY(binder, const struct expr *, condition->operand_count);
    size_t count = 0;
    for (size_t i = 0; i < condition->operand_count; i++)
        count += (rest[count] = take_bounds(binder, rows, condition->operands[i], range)) != NULL;
    return count > 1 ? typed_call(&binder->typing, "AND", rest, count, condition->spelling) : rest[0];
}

static bool lies_over_row_number(const struct relation *rows)
{
    rows = relation_base(rows);
    return rows->kind == RELATION_OVER && rows->over.only_numbers_rows;
}

const struct relation *bind_top(struct binder *binder, const struct relation *rows,
                                const struct expr **condition)
{
    struct rank_range range = {1, NO_LAST_RANK};
    const struct expr *rest =
        lies_over_row_number(rows) ? take_bounds(binder, rows, *condition, &range) : NULL;
    if (range.last == NO_LAST_RANK)
        return rows;
    *condition = rest;
    return narrowed(binder, rows, range);
}
