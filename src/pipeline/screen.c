#include "pipeline/screen.h"

enum {
    WITNESSES = 3,
    /* The search for them gives up after this many records, so that garbage cannot fill the memory. */
    MOST_RECORDS_SEARCHED = 100,
};

enum screening screen_jump(const struct watermark_settings *settings, struct partition *partition)
{
    int64_t time_ms = partition->first->decoding.batch.records[partition->next_record].event.time_ms;
    size_t witnesses = 0, searched = 0, index = partition->next_record + 1;
    for (struct parcel *parcel = partition->first; parcel; parcel = parcel->next, index = 0) {
        pool_await(partition->pool, &parcel->decoding);
        for (const struct batch *batch = &parcel->decoding.batch; index < batch->count; index++) {
            const struct record *record = &batch->records[index];
            bool has_time = record->verdict != RECORD_REJECTED;
            if (has_time && time_ms - settings->max_jump_ms >= record->event.time_ms)
                return SCREEN_FUTURE;
            witnesses += has_time;
            if (witnesses == WITNESSES || ++searched == MOST_RECORDS_SEARCHED)
                return SCREEN_PLAUSIBLE;
        }
    }
    return SCREEN_UNDECIDED;
}
