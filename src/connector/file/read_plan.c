#include "connector/file/read_plan.h"

#include <assert.h>

#include "base/pack.h"

enum {
    EXTENT_FIELDS = 11 + 2 * PREFIX_COUNT, /* That every extent has. */
    LATER_FIELDS = 7,                      /* At its end. */
    LATER_FIELDS_BEFORE_LAYOUTS = 2,       /* At most. */
};

/* The index of the first extent whose part is not lower. */
static size_t place_of(const struct read_plan *plan, uint64_t part)
{
    size_t low = 0, high = plan->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (plan->extents[middle].part < part)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct extent *read_plan_last(const struct read_plan *plan)
{
    struct extent *last = plan->count ? &plan->extents[plan->count - 1] : NULL;
    return last && last->part != PART_IGNORED ? last : NULL;
}

struct extent *read_plan_at(const struct read_plan *plan, struct position position)
{
    size_t place = place_of(plan, position.part + (position.closed || position.part == PART_IGNORED));
    return place < plan->count ? &plan->extents[place] : NULL;
}

static void extent_free(struct extent *extent)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it forgets that read_plan_add overwrites this. */
    free(extent->name);
    free(extent->target);
    free(extent->path);
    buffer_free(&extent->layout);
}

struct extent *read_plan_add(struct read_plan *plan, struct extent extent)
{
    size_t place = place_of(plan, extent.part + (extent.part == PART_IGNORED));
    if (extent.part != PART_IGNORED && place < plan->count && plan->extents[place].part == extent.part) {
        extent_free(&plan->extents[place]);
    } else {
        plan->extents = memory_grow(plan->extents, &plan->capacity, plan->count + 1, sizeof extent);
        memmove(&plan->extents[place + 1], &plan->extents[place], (plan->count++ - place) * sizeof extent);
    }
    plan->extents[place] = extent;
    return &plan->extents[place];
}

void read_plan_touch(struct read_plan *plan, struct extent *extent)
{
    if (extent->unnoted)
        return;
    plan->unnoted = extent->unnoted = true;
    if (extent->part == PART_IGNORED) {
        plan->touched_ignored_count++;
        return;
    }
    plan->touched_parts = memory_grow(plan->touched_parts, &plan->touched_capacity, plan->touched_count + 1,
                                      sizeof extent->part);
    plan->touched_parts[plan->touched_count++] = extent->part;
}

/* An extent that is still to be read needs the layout of the one that it follows. */
static uint64_t oldest_followed(const struct read_plan *plan, uint64_t part)
{
    uint64_t oldest = part;
    for (size_t i = place_of(plan, part); i < plan->count; i++)
        if (plan->extents[i].follows && plan->extents[i].follows < oldest)
            oldest = plan->extents[i].follows;
    return oldest;
}

void read_plan_forget(struct read_plan *plan, uint64_t part)
{
    assert(!plan->unnoted);
    const struct extent *last = read_plan_last(plan);
    uint64_t last_part = last ? last->part : 0, oldest = oldest_followed(plan, part);
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct extent *extent = &plan->extents[i];
        if (extent->present || !extent->missed_at)
            extent->missed_at = extent->present ? 0 : last_part;
        if (extent->continued ? extent->part < oldest
                              : extent->missed_at && extent->missed_at + ABSENT_PARTS < part)
            extent_free(extent);
        else
            plan->extents[kept++] = *extent;
    }
    plan->count = kept;
}

static struct extent *find_part(const struct read_plan *plan, uint64_t part)
{
    struct extent *extent = read_plan_at(plan, (struct position){.part = part});
    return extent && extent->part == part ? extent : NULL;
}

void read_plan_keep_layout(struct read_plan *plan, uint64_t part, struct slice layout)
{
    struct extent *extent = find_part(plan, part);
    if (!extent)
        return;
    buffer_assign(&extent->layout, layout);
    extent->predates_layouts = false;
}

struct slice read_plan_earlier_layout(const struct read_plan *plan, struct position position)
{
    const struct extent *extent = find_part(plan, position.part);
    if (!extent || position.offset == 0 || position.offset != extent->from)
        return (struct slice){0};
    const struct extent *earlier = find_part(plan, extent->follows);
    return earlier ? buffer_slice(&earlier->layout) : (struct slice){0};
}

/* Most files have the layout of the one before, for which nil stands. */
static void pack_layout(struct buffer *out, struct slice layout, struct slice *previous)
{
    if (slice_equal(layout, *previous))
        msgpack_pack_nil(out);
    else
        pack_binary(out, layout);
    *previous = layout;
}

static void pack_extent(struct buffer *out, const struct extent *extent, struct slice *previous_layout)
{
    size_t later_fields = extent->predates_layouts ? LATER_FIELDS_BEFORE_LAYOUTS : LATER_FIELDS;
    msgpack_pack_array(out, EXTENT_FIELDS + (extent->target != NULL) + later_fields);
    msgpack_pack_uint64(out, extent->part);
    pack_binary(out, slice_of(extent->name));
    msgpack_pack_uint64(out, extent->from);
    msgpack_pack_uint64(out, extent->to);
    msgpack_pack_uint64(out, extent->state);
    pack_boolean(out, extent->continued);
    msgpack_pack_uint64(out, extent->fingerprint.length);
    for (enum prefix prefix = 0; prefix < PREFIX_COUNT; prefix++) {
        msgpack_pack_uint64(out, extent->fingerprint.prefixes[prefix].length);
        msgpack_pack_uint64(out, extent->fingerprint.prefixes[prefix].hash);
    }
    msgpack_pack_uint64(out, extent->fingerprint.tail_hash);
    msgpack_pack_uint64(out, extent->stamp.inode);
    msgpack_pack_uint64(out, extent->stamp.size_bytes);
    msgpack_pack_int64(out, extent->stamp.modified_ns);
    if (extent->target)
        pack_binary(out, slice_of(extent->target));
    msgpack_pack_int64(out, extent->written_ms);
    msgpack_pack_uint64(out, extent->missed_at);
    if (extent->predates_layouts)
        return;
    msgpack_pack_uint64(out, extent->follows);
    pack_layout(out, buffer_slice(&extent->layout), previous_layout);
    msgpack_pack_uint64(out, extent->sum.length);
    msgpack_pack_uint64(out, extent->sum.hash);
    msgpack_pack_int64(out, extent->sum.length ? extent->summed_ns : 0);
}

static struct extent unpack_extent(struct unpacker *in, struct slice *previous_layout)
{
    struct extent extent = {0};
    size_t fields = unpack_array(in);
    extent.part = unpack_unsigned(in);
    extent.name = slice_to_string(unpack_bytes(in));
    extent.from = unpack_unsigned(in);
    extent.to = unpack_unsigned(in);
    uint64_t state = unpack_unsigned(in);
    extent.state = (enum extent_state)state;
    extent.continued = unpack_boolean(in);
    extent.fingerprint.length = unpack_unsigned(in);
    for (enum prefix prefix = 0; prefix < PREFIX_COUNT; prefix++) {
        extent.fingerprint.prefixes[prefix].length = unpack_unsigned(in);
        extent.fingerprint.prefixes[prefix].hash = unpack_unsigned(in);
    }
    extent.fingerprint.tail_hash = unpack_unsigned(in);
    extent.stamp.inode = unpack_unsigned(in);
    extent.stamp.size_bytes = unpack_unsigned(in);
    extent.stamp.modified_ns = unpack_signed(in);
    bool has_target = fields > EXTENT_FIELDS && unpack_peek(in) == PACKED_BINARY;
    extent.target = has_target ? slice_to_string(unpack_bytes(in)) : NULL;
    fields -= has_target;
    extent.written_ms = fields > EXTENT_FIELDS ? unpack_signed(in) : 0;
    extent.missed_at = fields > EXTENT_FIELDS + 1 ? unpack_unsigned(in) : 0;
    bool is_whole = fields == EXTENT_FIELDS + LATER_FIELDS;
    extent.predates_layouts = !is_whole && state != EXTENT_OPEN;
    if (is_whole) {
        extent.follows = unpack_unsigned(in);
        *previous_layout = unpack_nil(in) ? *previous_layout : unpack_bytes(in);
        buffer_assign(&extent.layout, *previous_layout);
        extent.sum.length = unpack_unsigned(in);
        extent.sum.hash = unpack_unsigned(in);
        extent.summed_ns = unpack_signed(in);
    }
    if (fields < EXTENT_FIELDS || (!is_whole && fields > EXTENT_FIELDS + LATER_FIELDS_BEFORE_LAYOUTS) ||
        state > EXTENT_TRUNCATED || extent.from > extent.to)
        unpack_fail(in);
    return extent;
}

static void pack_start(struct buffer *out, const struct read_plan *plan, size_t extent_count)
{
    msgpack_pack_array(out, 2);
    pack_boolean(out, plan->watching);
    msgpack_pack_array(out, extent_count);
}

void read_plan_save(const struct read_plan *plan, struct buffer *saved)
{
    pack_start(saved, plan, plan->count);
    struct slice layout = {0};
    for (size_t i = 0; i < plan->count; i++)
        pack_extent(saved, &plan->extents[i], &layout);
}

static void note_extent(struct buffer *note, struct extent *extent, struct slice *previous_layout)
{
    pack_extent(note, extent, previous_layout);
    extent->unnoted = false;
}

void read_plan_note(struct read_plan *plan, struct buffer *note)
{
    if (!plan->unnoted)
        return;
    pack_start(note, plan, plan->touched_ignored_count + plan->touched_count);
    struct slice layout = {0};
    for (size_t end = place_of(plan, PART_IGNORED + 1); plan->touched_ignored_count > 0;)
        note_extent(note, &plan->extents[end - plan->touched_ignored_count--], &layout);
    for (size_t i = 0; i < plan->touched_count; i++)
        note_extent(note, &plan->extents[place_of(plan, plan->touched_parts[i])], &layout);
    plan->touched_count = 0;
    plan->unnoted = false;
}

bool read_plan_load(struct read_plan *plan, struct slice bytes)
{
    struct unpacker in = unpacker_of(bytes);
    unpack_array_of(&in, 2);
    plan->watching = unpack_boolean(&in);
    struct slice layout = {0};
    for (size_t left = unpack_array(&in); left > 0 && !in.failed; left--) {
        struct extent *extent = read_plan_add(plan, unpack_extent(&in, &layout));
        if (!plan->keeps_sums)
            extent->sum = (struct block_sum){0};
        /* Its file was written to while it was read, so it is owed a second look. */
        if (extent->sum.length > 0 && extent->stamp.modified_ns != extent->summed_ns)
            extent->stamp = (struct stamp){.inode = extent->stamp.inode};
    }
    return unpacker_done(&in);
}

void read_plan_free(struct read_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        extent_free(&plan->extents[i]);
    free(plan->extents);
    free(plan->touched_parts);
    *plan = (struct read_plan){0};
}
