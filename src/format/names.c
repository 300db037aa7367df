#include "format/names.h"

#include "base/text.h"

enum {
    LONGEST_NAME_BYTES = 200,
    LISTED_BYTES = 400,
};

void names_add(struct names *names, struct slice name)
{
    if (names->count == NAMES_MOST || name.length == 0 || name.length > LONGEST_NAME_BYTES ||
        memchr(name.data, '\0', name.length))
        return;
    for (size_t i = 0; i < names->count; i++)
        if (names->items[i][0] == name.data[0] && slice_equal(slice_of(names->items[i]), name))
            return;
    names->items[names->count++] = arena_copy(&names->arena, name).data;
}

void names_free(struct names *names)
{
    arena_free(&names->arena);
}

const char *names_nearest(const struct names *names, const char *name)
{
    return text_nearest(name, names->items, names->count);
}

void names_list(const struct names *names, struct buffer *out)
{
    size_t listed = 0;
    for (size_t start = out->length; listed < names->count && out->length - start < LISTED_BYTES; listed++) {
        buffer_append_string(out, listed ? ", " : "");
        text_append_printable(out, slice_of(names->items[listed]));
    }
    if (listed < names->count)
        buffer_printf(out, " and %zu more", names->count - listed);
    if (names->count == 0)
        buffer_append_string(out, "none");
}

void names_advise(const struct names *names, const char *suggestion, struct buffer *out)
{
    if (suggestion)
        buffer_printf(out, "; did you mean \"%s\"?", suggestion);
    buffer_append_string(out, suggestion ? " The fields are: " : ". The fields are: ");
    names_list(names, out);
}
