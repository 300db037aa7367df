#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *memory_checked(void *pointer)
{
    if (!pointer) {
        fputs("wmstream: out of memory; lower state.memory or raise the process's limit\n", stderr);
        abort();
    }
    return pointer;
}

void *memory_zeroed(size_t count, size_t size)
{
    return memory_checked(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *pointer, size_t count, size_t size)
{
    return memory_checked(reallocarray(pointer, count ? count : 1, size ? size : 1));
}

void *memory_grow(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (array && needed <= *capacity)
        return array;
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return memory_resize(array, *capacity, size);
}

char *string_copy(const char *string)
{
    return string ? memory_checked(strdup(string)) : NULL;
}

char *string_format(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return memory_checked(length < 0 ? NULL : string);
}
