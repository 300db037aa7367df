/* Manifests. An input is a patch to a sound one, which then gets the right checksum: pairs of bytes say
 * how far to go on and what to put there. */
#include "fuzz.h"

#include <assert.h>
#include <zlib.h>

#include "base/pack.h"
#include "recovery/manifest.h"

enum {
    CHECKSUM_BYTES = 5
};

static void encode_sound_manifest(struct buffer *out)
{
    static char word[] = "word";
    static struct manifest_file file = {word, 1, UINT64_MAX};
    static struct partition_progress partition = {.name = word, .highest_ms = -1};
    static struct source_progress source = {.saved = {word, 4, 4}};
    static const struct manifest manifest = {
        .identity = word,
        .job = word,
        .job_directory = word,
        .state_directory = word,
        .progress = {.needed_delay_ms = {{1, 0, 2}},
                     .partitions = &partition,
                     .partition_count = 1,
                     .sources = &source,
                     .source_count = 1},
        .files = &file,
        .file_count = 1,
    };
    manifest_encode(&manifest, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer bytes = {0};
    encode_sound_manifest(&bytes);
    bytes.length -= CHECKSUM_BYTES;
    for (size_t i = 0, place = 0; i + 1 < size; i += 2) {
        place = (place + data[i]) % bytes.length;
        bytes.data[place] = (char)data[i + 1];
    }
    if (size % 2)
        bytes.length -= data[size - 1];
    msgpack_pack_fix_uint32(&bytes, (uint32_t)crc32_z(0, (const unsigned char *)bytes.data, bytes.length));

    struct manifest manifest, again = {0};
    struct error error;
    if (manifest_decode(buffer_slice(&bytes), &manifest, &error)) {
        bytes.length = 0;
        manifest_encode(&manifest, &bytes);
        assert(manifest_decode(buffer_slice(&bytes), &again, &error));
        assert(progress_journal_start(&again.progress) == progress_journal_start(&manifest.progress));
    } else {
        assert(size > 0 && error.kind == ERROR_STATE);
    }
    manifest_free(&again);
    manifest_free(&manifest);
    buffer_free(&bytes);
    return 0;
}
