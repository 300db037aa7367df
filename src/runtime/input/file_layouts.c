#include "runtime/input/file_layouts.h"

#include "framing/layout.h"

void file_layout_keep(const struct partition *partition, const struct parcel *parcel)
{
    const struct batch *batch = &parcel->batch;
    if (batch->chunk.kind != CHUNK_FILE_END)
        return;
    struct buffer packed = {0};
    struct slice marks = parcel->stands ? buffer_slice(&batch->decimal_marks) : slice_of("");
    layout_pack((struct layout){buffer_slice(&batch->context), marks}, &packed);
    source_keep_layout(partition->origin, &batch->chunk, buffer_slice(&packed), parcel->stands);
    buffer_free(&packed);
}

static bool find_layout(const struct partition *partition, const struct chunk *chunk, struct layout *layout)
{
    return layout_unpack(source_earlier_layout(partition->origin, chunk), layout);
}

void file_layout_guess(struct partition *partition, struct parcel *parcel)
{
    struct layout layout;
    parcel->goes_back = find_layout(partition, &parcel->batch.chunk, &layout);
    if (!parcel->goes_back)
        return;
    buffer_assign(&parcel->guessed_context, layout.context);
    buffer_assign(&partition->read_context, layout.context);
}

bool file_layout_settle(struct partition *partition, struct parcel *parcel)
{
    struct layout layout;
    parcel->goes_back = false;
    if (!find_layout(partition, &parcel->batch.chunk, &layout))
        return false;
    buffer_assign(&partition->ruled_decimal_marks, layout.decimal_marks);
    if (slice_equal(layout.context, buffer_slice(&parcel->guessed_context)))
        return false;
    thread_pool_await(partition->pool, &parcel->task);
    buffer_assign(&parcel->batch.context, layout.context);
    parcel->is_stale = true;
    return true;
}
