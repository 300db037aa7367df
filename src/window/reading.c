/* When a span has more runs than can be read at once, those taken so far are *folded* into one in memory.
 * When that would grow too large, its higher keys are left for another pass over the span. */
#include "window/reading.h"

struct pass {
    struct selection selection;
    struct buffer folded;
    struct buffer limit; /* The first key left for the next pass, if the selection has an `until`. */
    struct slice until;
};

static bool fold(struct slices *slices, struct pass *pass, struct error *error)
{
    struct merger *merger = slices->merger;
    struct buffer folded = {0};
    struct group group;
    while (merger_next(merger, &group)) {
        if (folded.length > reading_hold_bytes(slices)) {
            buffer_assign(&pass->limit, group.key);
            pass->until = buffer_slice(&pass->limit);
            pass->selection.until = &pass->until;
            break;
        }
        struct run_record record = merger_record(merger, &group);
        run_record_pack(&folded, &record);
    }
    bool ok = merger_end(merger, error);
    buffer_free(&pass->folded);
    pass->folded = folded;
    merger_begin(merger, pass->selection);
    merger_add_records(merger, buffer_slice(&folded), INPUT_FRESH);
    return ok;
}

/* With no pass, it never folds. */
static bool offer(struct slices *slices, struct span span, bool subtracted, struct pass *pass,
                  struct error *error)
{
    struct slice_scan scan = slices_scan(slices, span);
    struct stored_slice stored;
    bool ok = true;
    while (ok && slice_scan_next(&scan, &stored)) {
        ok = !pass || !merger_is_full(slices->merger) || fold(slices, pass, error);
        stored_slice_offer(&stored, slices->merger, subtracted);
    }
    size_t end = slices_count_by(slices, span.end_ms - 1);
    for (size_t i = slices_count_by(slices, span.start_ms - 1); i < end; i++)
        merger_add_table(slices->merger, &slices->cached[i]->table,
                         subtracted ? INPUT_SUBTRACTED : INPUT_FRESH);
    return slice_scan_end(&scan, error) && ok;
}

bool reading_offer(struct slices *slices, struct span span, bool subtracted, struct error *error)
{
    return offer(slices, span, subtracted, NULL, error);
}

bool reading_finish(struct slices *slices, bool ok, struct group_visitor visitor, struct error *error)
{
    struct group group;
    while (ok && merger_next(slices->merger, &group))
        ok = visitor.visit(visitor.context, &group, error);
    return merger_end(slices->merger, error) && ok;
}

bool reading_visit(struct slices *slices, struct span span, struct selection selection,
                   struct group_visitor visitor, struct error *error)
{
    struct buffer from = {0};
    for (;;) {
        struct pass pass = {.selection = selection};
        merger_begin(slices->merger, selection);
        bool ok = reading_finish(slices, offer(slices, span, false, &pass, error), visitor, error);
        buffer_free(&pass.folded);
        buffer_free(&from);
        from = pass.limit;
        selection.from = buffer_slice(&from);
        if (!ok || !pass.selection.until) {
            buffer_free(&from);
            return ok;
        }
    }
}
