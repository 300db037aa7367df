/* The journal. An input is cut at each "\xc1", which msgpack never uses. Every part but the last is
 * sealed as an entry, and the last is left as a torn tail. */
#include "fuzz.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

#include "recovery/journal.h"
#include "recovery/segments.h"

static char directory[] = "/tmp/journal-fuzz-XXXXXX";
static int segment = -1;

static void remove_directory(void)
{
    struct error error;
    path_remove(directory, &error);
}

static void create_segment(void)
{
    struct error error;
    assert(mkdtemp(directory));
    atexit(remove_directory);
    char *parent = segments_directory(directory), *path = segment_path(directory, 0);
    assert(directory_create(parent, &error) && file_open(path, O_WRONLY | O_CREAT, &segment, &error));
    free(parent);
    free(path);
}

/* The fuzzer watches comparisons, so it does find checksums. */
static bool is_sealed(struct slice tail, uint64_t position)
{
    size_t length;
    return tail.length >= FRAME_BYTES && frame_length(tail.data, &length) &&
           length <= tail.length - FRAME_BYTES && frame_is_intact(tail.data, length, position);
}

/* Returns where the entries end. */
static uint64_t write_segment(struct slice input)
{
    struct buffer bytes = {0};
    for (const char *cut; input.length && (cut = memchr(input.data, 0xc1, input.length));) {
        size_t start = bytes.length, length = (size_t)(cut - input.data);
        buffer_append(&bytes, (char[FRAME_BYTES]){0}, FRAME_BYTES);
        buffer_append(&bytes, input.data, length);
        frame_seal(bytes.data + start, length, start);
        input = (struct slice){cut + 1, input.length - length - 1};
    }
    uint64_t end = bytes.length;
    if (!is_sealed(input, end))
        buffer_append_slice(&bytes, input);
    assert(pwrite(segment, buffer_string(&bytes), bytes.length, 0) == (ssize_t)bytes.length);
    assert(ftruncate(segment, (off_t)bytes.length) == 0);
    buffer_free(&bytes);
    return end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (segment < 0)
        create_segment();
    uint64_t end = write_segment((struct slice){(const char *)data, size});

    struct error error = {0};
    struct chunk chunk = {0};
    struct journal_entry entry;
    struct journal_reader *reader = journal_reader_open(directory, 0, end);
    bool found = true, read = true;
    while (read && found) {
        read = journal_reader_next(reader, &entry, &found, &error);
        if (read && found && entry.type == ENTRY_READ && entry.has_chunk) {
            read = journal_reader_chunk(reader, &chunk, &error);
            for (size_t i = 0; read && i < chunk.message_count; i++)
                assert(chunk.messages[i].end <= chunk.bytes.length);
        }
    }
    assert(read ? journal_check(directory, 0, end, &error) : error.kind == ERROR_STATE);
    journal_reader_close(reader);
    chunk_free(&chunk);
    return 0;
}
