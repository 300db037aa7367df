#include "base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

char *slice_to_string(struct slice slice)
{
    struct buffer copy = {0};
    buffer_append_slice(&copy, slice);
    return buffer_string(&copy);
}

void buffer_grow(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->length + extra;
    buffer->capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
    buffer->data = memory_resize(buffer->data, buffer->capacity + BUFFER_PADDING, 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

void buffer_discard(struct buffer *buffer, size_t count)
{
    assert(count <= buffer->length);
    buffer->length -= count;
    if (buffer->length)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
