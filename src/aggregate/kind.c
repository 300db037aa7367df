#include "aggregate/kind.h"

#include <assert.h>

#include "base/key.h"

struct slice workspace_encode(struct workspace *workspace, const struct value *value)
{
    workspace->scratch.length = 0;
    key_append(&workspace->scratch, value);
    return buffer_slice(&workspace->scratch);
}

struct slice workspace_unpack_encoded(struct workspace *workspace, struct unpacker *in)
{
    struct slice encoded = unpack_bytes(in), rest = encoded;
    struct value value;
    if (!key_take(&rest, &value, &workspace->arena) || rest.length || value.type == VALUE_NULL)
        unpack_fail(in);
    arena_clear(&workspace->arena);
    return encoded;
}

struct value encoded_value(struct slice encoded, struct arena *arena)
{
    struct value value;
    bool well_formed = key_take(&encoded, &value, arena);
    assert(well_formed);
    return value;
}
