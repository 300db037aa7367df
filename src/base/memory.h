/* Allocation that does not fail: running out of memory aborts, here. Release with free(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define NEVER_NULL __attribute__((returns_nonnull))

/* Passes on what another allocator returned, unless that is NULL. */
NEVER_NULL void *memory_checked(void *pointer);

NEVER_NULL void *memory_zeroed(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *pointer, size_t count, size_t size);

/* Makes room for `needed` elements in an array that grows by doubling. */
NEVER_NULL void *memory_grow(void *array, size_t *capacity, size_t needed, size_t size);

/* Fetches the cache lines at both ends of an object. */
static inline void memory_prefetch(const void *object, size_t size)
{
    __builtin_prefetch(object);
    __builtin_prefetch((const char *)object + size - 1);
}

static inline void memory_prefetch_for_writing(const void *address)
{
    __builtin_prefetch(address, 1);
}

/* NULL for NULL. */
char *string_copy(const char *string);
NEVER_NULL PRINTF_LIKE(1) char *string_format(const char *format, ...);
