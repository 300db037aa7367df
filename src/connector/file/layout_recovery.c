#include "connector/file/layout_recovery.h"

#include <inttypes.h>

#include "framing/layout.h"
#include "framing/line_ends.h"
#include "framing/transcoder.h"

/* The whole lines of its head, in UTF-8 and ending in LF. */
static struct slice opening_lines(const struct framing *framing, const struct file_reader *reader,
                                  struct buffer *text)
{
    if (framing->encoding)
        encoding_convert(framing->encoding, buffer_slice(&reader->head), text);
    else
        buffer_append_slice(text, buffer_slice(&reader->head));
    line_ends_translate(&(struct line_ends){0}, framing, false, true, &(enum framing_state){FRAMING_FRESH},
                        text);
    while (text->length > 0 && text->data[text->length - 1] != '\n')
        text->length--;
    return buffer_slice(text);
}

bool layout_recover(const struct framing *framing, struct read_plan *plan, const struct extent *extent,
                    const struct file_reader *reader, struct error *error)
{
    const struct extent *last = read_plan_last(plan);
    if (!extent->predates_layouts || !framing->has_header || extent == last)
        return true;
    struct buffer text = {0}, context = {0}, packed = {0};
    bool found = framing->read_header(framing->decoder, opening_lines(framing, reader, &text), &context);
    if (found) {
        layout_pack((struct layout){buffer_slice(&context), slice_of("")}, &packed);
        read_plan_keep_layout(plan, extent->part, buffer_slice(&packed));
    }
    buffer_free(&packed);
    buffer_free(&context);
    buffer_free(&text);
    /* With no layout, it is read under that of the file read last. */
    return found || fingerprint_starts(&last->fingerprint, PREFIX_HEAD, reader) ||
           error_set(error, ERROR_STATE,
                     "%s has grown, but release 0.1.0 kept no header for it, and its first 4 KiB have no "
                     "whole one; "
                     "move what follows its first %" PRIu64 " bytes to a new file, under its own header",
                     reader->path, extent->to);
}
