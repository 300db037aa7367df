#include "sql/lower_changes.h"

#include "data/row_kind.h"
#include "expr/table_cells.h"

#define CALL(maker, name, ...)                                               \
    typed_call(&(maker)->typing, name, (const struct expr *[]){__VA_ARGS__}, \
               COUNT_OF(((const struct expr *[]){__VA_ARGS__})), slice_of(name))

static const struct expr *text(struct flow_maker *maker, const char *string)
{
    return typed_constant(&maker->typing, STRING_TYPE, value_of_text(slice_of(string)), slice_of(string));
}

static const struct expr *kind_constant(struct flow_maker *maker, enum row_kind kind)
{
    return typed_constant(&maker->typing, TYPE_OF(DATA_INT), value_of_integer(kind), row_kind_name(kind));
}

/* Makes a term an input of the expression that is being made, for which the list has room. */
static const struct expr *input_of(struct flow_maker *maker, struct term_list *inputs, struct term *term)
{
    inputs->terms[inputs->count] = term;
    return typed_input(&maker->typing, term->member.type, inputs->count++,
                       slice_of(term->member.name ? term->member.name : ""));
}

static struct term_list make_inputs(struct flow_maker *maker, size_t most)
{
    return (struct term_list){term_list_make(maker, most).terms, 0};
}

static struct term *either(struct flow_maker *maker, struct term *condition, struct term *then,
                           struct term *otherwise)
{
    struct term_list inputs = make_inputs(maker, 3);
    const struct expr *choice = CALL(maker, "CASE", input_of(maker, &inputs, condition),
                                     input_of(maker, &inputs, then), input_of(maker, &inputs, otherwise));
    return term_of_expr(maker, otherwise->member.name, choice, inputs.terms, NULL);
}

/* Rejects a record if `fault`, an expression over the inputs, is true. The reason follows `subject`. */
static void refuse_if(struct flow_maker *maker, struct flow *flow, struct term_list inputs,
                      const struct expr *fault, const char *subject, const char *reason)
{
    const struct expr *passes = typed_boolean(&maker->typing, true, slice_of(subject));
    flow_add_filter(maker, flow,
                    term_of_expr(maker, NULL, typed_refuse_if(&maker->typing, fault, passes, reason),
                                 inputs.terms, NULL));
}

static const struct expr *fails(struct flow_maker *maker, const struct expr *condition)
{
    return CALL(maker, "NOT", CALL(maker, "IS TRUE", condition));
}

static struct term *text_field(struct table_scan *scan, const char *name)
{
    return table_scan_change_field(scan, (struct data_member){name, STRING_TYPE}, name);
}

static void check_change(struct table_scan *scan, struct flow *flow, struct term *op_term)
{
    struct flow_maker *maker = &scan->planner->maker;
    struct term_list inputs = make_inputs(maker, 3);
    const struct expr *op = input_of(maker, &inputs, op_term),
                      *deletes = CALL(maker, "=", op, text(maker, "d"));
    const struct expr *takes_back = CALL(maker, "OR", deletes, CALL(maker, "=", op, text(maker, "u")));
    const struct expr *before = input_of(maker, &inputs, text_field(scan, "before"));
    const struct expr *after = input_of(maker, &inputs, text_field(scan, "after"));
    refuse_if(
        maker, flow, inputs, CALL(maker, "IS NULL", op), "op",
        "is missing; 'debezium-json.schema-include' must be 'true' just if each change lies in a payload");
    refuse_if(maker, flow, inputs,
              fails(maker, CALL(maker, "IN", op, text(maker, "r"), text(maker, "c"), text(maker, "u"),
                                text(maker, "d"))),
              "op", "is none of r, c, u and d, so it is no change to one row");
    refuse_if(
        maker, flow, inputs,
        CALL(maker, "AND", takes_back, fails(maker, CALL(maker, "LIKE", before, text(maker, "{%")))),
        "before",
        "holds no row, so there is nothing to take back; in PostgreSQL, give the table REPLICA IDENTITY "
        "FULL");
    refuse_if(maker, flow, inputs,
              CALL(maker, "AND", fails(maker, deletes),
                   fails(maker, CALL(maker, "LIKE", after, text(maker, "{%")))),
              "after", "holds no row, which only a delete may lack");
}

void changes_of_debezium(struct table_scan *scan, struct flow *flow, struct record_terms *terms)
{
    struct flow_maker *maker = &scan->planner->maker;
    struct column_list columns = table_message_columns(scan->table, MESSAGE_VALUE, maker->arena);
    struct data_type type = table_scan_row_type(scan, columns, 0);
    struct term *before = table_scan_change_field(scan, (struct data_member){"before", type}, "before");
    struct term *after = table_scan_change_field(scan, (struct data_member){"after", type}, "after");
    struct term *op = text_field(scan, "op");
    check_change(scan, flow, op);
    const struct expr *is_delete = CALL(maker, "=", term_as_input(maker, op), text(maker, "d"));
    const struct expr *is_update = CALL(maker, "=", term_as_input(maker, op), text(maker, "u"));
    struct term *deletes = term_applied(maker, op, is_delete), *updates = term_applied(maker, op, is_update);
    terms->kind =
        term_applied(maker, op,
                     CALL(maker, "CASE", is_delete, kind_constant(maker, ROW_DELETE), is_update,
                          kind_constant(maker, ROW_UPDATE_AFTER), kind_constant(maker, ROW_INSERT)));
    for (size_t i = 0; i < columns.count; i++) {
        struct term *was = term_of_field(maker, before, i);
        struct term *now = terms->now[columns.columns[i]] =
            either(maker, deletes, was, term_of_field(maker, after, i));
        /* An insert has no earlier row, and a computed column might fail on one of nulls. */
        terms->before[columns.columns[i]] = either(maker, updates, was, now);
    }
}

void changes_of_upserts(struct table_scan *scan, struct flow *flow, struct record_terms *terms)
{
    struct flow_maker *maker = &scan->planner->maker;
    struct column_list key = scan->table->primary_key;
    struct term *deletes =
        table_scan_record(scan, (struct data_member){.type = TYPE_OF(DATA_BOOLEAN)}, RECORD_IS_TOMBSTONE);
    struct term *key_row = table_scan_key(scan, key);
    scan->shape.message.has_tombstones = true;
    terms->kind =
        term_applied(maker, deletes,
                     CALL(maker, "CASE", term_as_input(maker, deletes), kind_constant(maker, ROW_DELETE),
                          kind_constant(maker, ROW_UPDATE_AFTER)));
    for (size_t i = 0; i < key.count; i++) {
        struct term **term = &terms->now[key.columns[i]], *of_key = term_of_field(maker, key_row, i);
        *term = *term ? either(maker, deletes, of_key, *term) : of_key;
        struct term_list inputs = make_inputs(maker, 1);
        const struct expr *is_null = CALL(maker, "IS NULL", input_of(maker, &inputs, *term));
        refuse_if(maker, flow, inputs, is_null, scan->table->columns[key.columns[i]].column.name,
                  "is null, but is in the PRIMARY KEY; if only the message's key has it, set "
                  "'value.fields-include' = 'EXCEPT_KEY'");
    }
}

/* The node gives those columns of the relation. */
static bool add_step(struct planner *planner, const struct relation *relation, struct column_list columns,
                     struct step step, struct edge_request request, struct flow *flow)
{
    const struct flow from = *flow;
    struct edge edge = flow_edge(&planner->maker, &from, request);
    step.node.time_to_live_ms = step.node.grows ? planner_time_to_live_ms(planner, NULL) : 0;
    step.edges = &edge;
    step.flows = &(const struct flow *){&from};
    step.edge_count = 1;
    flow->terms = term_list_make(&planner->maker, relation->column_count).terms;
    return planner_add_step_giving(planner, relation, step, columns, flow);
}

bool changes_add_step(struct table_scan *scan, const struct relation *relation, struct record_terms terms,
                      struct flow *flow)
{
    struct planner *planner = scan->planner;
    struct column_list columns = planner_needed_columns(planner, relation, relation->column_count);
    bool has_before = terms.before != terms.now;
    struct edge_request request = {
        .values = term_list_make(&planner->maker, (1 + has_before) * columns.count), .kind = terms.kind};
    for (size_t i = 0; i < request.values.count; i++)
        request.values.terms[i] = i < columns.count ? terms.now[columns.columns[i]]
                                                    : terms.before[columns.columns[i - columns.count]];
    struct step step = {{.kind = NODE_SPLIT_UPDATES, .most_shards = SIZE_MAX},
                        .title = "split updates in two"};
    if (!has_before) {
        request.keys = planner_terms(planner, flow, scan->table->primary_key);
        step = (struct step){{.kind = NODE_LAST_ROWS, .grows = true}, .title = "make upserts a changelog"};
    }
    return add_step(planner, relation, columns, step, request, flow);
}

static bool has_column(struct column_list list, size_t column)
{
    for (size_t i = 0; i < list.count; i++)
        if (list.columns[i] == column)
            return true;
    return false;
}

/* A filter may let one half of an update through, and not the other. */
static bool updates_in_place(const struct relation *rows, struct column_list key)
{
    bool is_same = rows->unique_key.count == key.count;
    for (size_t i = 0; is_same && i < key.count; i++)
        is_same = has_column(rows->unique_key, key.columns[i]);
    while (rows->kind == RELATION_PROJECT)
        rows = rows->inputs[0];
    return is_same && rows->kind != RELATION_FILTER && rows->kind != RELATION_JOIN;
}

bool changes_lower_upserts(struct planner *planner, const struct statement_output *output, struct flow *flow)
{
    const struct relation *rows = output->rows;
    const struct sql_table *table = output->table;
    size_t *places = arena_zeroed(planner->maker.arena, table->primary_key.count + 1, sizeof *places);
    struct column_list key = {places, table->primary_key.count};
    for (size_t i = 0; i < key.count; i++)
        places[i] = table_written_place(table, table->primary_key.columns[i]);
    /* The last projection only refuses nulls, but that hides the key. */
    if (!rows->updates || (rows->kind == RELATION_PROJECT && updates_in_place(rows->inputs[0], key)))
        return true;
    struct edge_request request = {planner_terms(planner, flow, key),
                                   .values = {flow->terms, rows->column_count}};
    struct step step = {{.kind = NODE_UPSERTS, .grows = true}, .title = "make a changelog upserts"};
    return add_step(planner, rows, planner_needed_columns(planner, rows, rows->column_count), step, request,
                    flow);
}
