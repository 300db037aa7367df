#include "connector/file/header_in_force.h"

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

bool header_in_force_fits(const struct framing *framing, const struct file_identity *identity,
                          const struct file_reader *reader)
{
    if (!framing->compare_headers)
        return true;
    struct extent *last = read_plan_last(identity->plan);
    struct file_reader last_reader = {0};
    struct buffer text = {0}, last_text = {0};
    struct error unreadable;
    enum header_match match = HEADERS_UNKNOWN;
    if (file_reader_open(&last_reader, extent_path(last, identity->pattern), &unreadable) &&
        fingerprint_starts(&last->fingerprint, PREFIX_HEAD, &last_reader))
        match = framing->compare_headers(framing->decoder, opening_lines(framing, reader, &text),
                                         opening_lines(framing, &last_reader, &last_text));
    file_reader_close(&last_reader);
    buffer_free(&text);
    buffer_free(&last_text);
    if (match != HEADERS_UNKNOWN)
        return match == HEADERS_ALIKE;
    /* The last file is gone, or a header lies beyond the head. */
    return !framing->has_header || fingerprint_starts(&last->fingerprint, PREFIX_LINE, reader);
}
