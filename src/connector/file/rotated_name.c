#include "connector/file/rotated_name.h"

#include <ctype.h>
#include <fnmatch.h>

#include "framing/compression.h"
#include "os/file.h"

#define SEPARATORS ".-_"

enum {
    DATE_DIGITS = 6 /* As in 202504 and 250418. */
};

static bool is_in_serial(char byte)
{
    return isdigit((unsigned char)byte) || strchr(SEPARATORS ":T", byte);
}

static struct serial_splits split_before(struct slice path, size_t end)
{
    struct serial_splits splits = {0};
    size_t start = end;
    while (start > 0 && is_in_serial(path.data[start - 1]))
        start--;
    for (size_t at = start; at + 1 < end && splits.count < COUNT_OF(splits.items); at++)
        if (at > 0 && path.data[at - 1] != '/' && strchr(SEPARATORS, path.data[at]) &&
            isdigit((unsigned char)path.data[at + 1]))
            splits.items[splits.count++] = (struct serial_split){
                {path.data, at}, {path.data + at, end - at}, {path.data + end, path.length - end}};
    return splits;
}

struct serial_splits serial_splits_at_end(struct slice path)
{
    return split_before(path, path.length);
}

struct serial_splits serial_splits_within(struct slice path)
{
    const char *dot = memrchr(path.data, '.', path.length);
    bool in_name = dot && !memchr(dot, '/', (size_t)(path.data + path.length - dot));
    return split_before(path, in_name ? (size_t)(dot - path.data) : 0);
}

bool serial_is_date(struct slice serial)
{
    size_t digits = 0;
    for (size_t at = 0; at < serial.length; at++)
        digits += isdigit((unsigned char)serial.data[at]) != 0;
    /* A counter padded with zeros is as long, but no century starts with one. */
    return digits >= DATE_DIGITS && !(serial.data[1] == '0' && serial.data[2] == '0');
}

const char *originals_next(struct originals *originals)
{
    struct slice path = slice_of(originals->path), plain = compression_plain_name(path);
    size_t next = originals->tried++;
    struct serial_split split = {.before = plain};
    if (plain.length == path.length || next-- > 0) {
        struct serial_splits splits = serial_splits_at_end(plain);
        if (next >= splits.count) {
            next -= splits.count;
            splits = serial_splits_within(plain);
        }
        if (next >= splits.count)
            return NULL;
        split = splits.items[next];
    }
    buffer_assign(&originals->original, split.before);
    buffer_append_slice(&originals->original, split.after);
    return buffer_string(&originals->original);
}

void originals_free(struct originals *originals)
{
    buffer_free(&originals->original);
}

bool path_is_rotation(const char *path, const char *original)
{
    struct originals originals = {.path = path_base_name(path)};
    bool found = false;
    for (const char *name; !found && (name = originals_next(&originals));)
        found = strcmp(name, path_base_name(original)) == 0;
    originals_free(&originals);
    return found;
}

bool path_is_backup(const char *path)
{
    return fnmatch("*~", path, 0) == 0 || fnmatch("*.bak", path, 0) == 0 || fnmatch("*.orig", path, 0) == 0;
}
