#include "state/table.h"

#include <assert.h>

#include "state/sort.h"

enum {
    FIRST_CAPACITY = 2,
    SLOTS_PER_ENTRY = 2,
    ALLOCATOR_SLACK_BYTES = 64,
};

void table_init(struct table *table, size_t value_bytes)
{
    assert(value_bytes % sizeof(uint64_t) == 0);
    *table = (struct table){.entry_bytes = sizeof(union table_key) + value_bytes,
                            .mask = FIRST_CAPACITY * SLOTS_PER_ENTRY - 1,
                            .capacity = FIRST_CAPACITY};
    table->slots = memory_zeroed(table->mask + 1, sizeof *table->slots);
    table->entries = memory_resize(NULL, table->capacity, table->entry_bytes);
}

void table_free(struct table *table)
{
    free(table->slots);
    free(table->entries);
    free(table->sorted);
    arena_free(&table->long_keys);
}

void table_clear(struct table *table)
{
    if (table->count > 0)
        memset(table->slots, 0, ((size_t)table->mask + 1) * sizeof *table->slots);
    table->count = table->sorted_count = 0;
    arena_free(&table->long_keys);
}

size_t table_growth_bytes(const struct table *table)
{
    return table->capacity *
           (table->entry_bytes + SLOTS_PER_ENTRY * sizeof(struct table_slot) + SORT_BYTES_PER_ITEM);
}

size_t table_bytes(const struct table *table)
{
    return table_growth_bytes(table) + table->long_keys.size_bytes + ALLOCATOR_SLACK_BYTES;
}

static void place(struct table *table, struct table_slot slot)
{
    uint32_t at = slot.hash & table->mask;
    while (table->slots[at].position != 0)
        at = (at + 1) & table->mask;
    table->slots[at] = slot;
}

void table_grow(struct table *table)
{
    assert(table->mask < UINT32_MAX);
    struct table_slot *old = table->slots;
    size_t old_count = (size_t)table->mask + 1;
    table->capacity *= 2;
    table->mask = table->mask * 2 + 1;
    table->entries = memory_resize(table->entries, table->capacity, table->entry_bytes);
    table->slots = memory_zeroed(2 * old_count, sizeof *table->slots);
    for (size_t i = 0; i < old_count; i++)
        if (old[i].position != 0)
            place(table, old[i]);
    free(old);
}

void *table_insert(struct table *table, struct slice key, uint64_t hash)
{
    if (table_is_full(table))
        table_grow(table);
    union table_key *entry = table_entry(table, table->count++);
    memset(entry, 0, table->entry_bytes);
    if (key.length <= TABLE_SHORT_KEY_BYTES) {
        *entry = table_short_key(key);
    } else {
        entry->far.data = arena_copy(&table->long_keys, key).data;
        entry->far.length = (uint32_t)key.length;
        entry->bytes[TABLE_SHORT_KEY_BYTES] = TABLE_LONG_KEY;
    }
    place(table, (struct table_slot){(uint32_t)hash, table->count});
    return entry + 1;
}

const struct sort_item *table_sorted(struct table *table)
{
    if (table->sorted_count != table->count) {
        table->sorted = memory_resize(table->sorted, table->count, sizeof *table->sorted);
        table->sorted_count = table->count;
        sort_table(table, table->sorted);
    }
    return table->sorted;
}
