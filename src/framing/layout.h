/* What the rows of a file are read under, apart from its bytes and the job: the decoder's context, such as a
 * CSV header, and the decimal marks. Packed, it is those two as msgpack binaries. */
#pragma once

#include "base/pack.h"

struct layout {
    struct slice context, decimal_marks;
};

static inline void layout_pack(struct layout layout, struct buffer *out)
{
    pack_binary(out, layout.context);
    pack_binary(out, layout.decimal_marks);
}

/* It borrows from `packed`. False if that is empty or malformed. */
static inline bool layout_unpack(struct slice packed, struct layout *layout)
{
    struct unpacker in = unpacker_of(packed);
    layout->context = unpack_bytes(&in);
    layout->decimal_marks = unpack_bytes(&in);
    return unpacker_done(&in);
}
