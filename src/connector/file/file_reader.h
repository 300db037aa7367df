/* The contents of a regular file, decompressed if need be. Zeroed, a reader is closed. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "connector/file/block_sum.h"
#include "framing/compression.h"

/* Stands for the file that standard input is redirected from. */
#define STANDARD_INPUT_PATH "/dev/stdin"

enum {
    SAMPLE_BYTES = 4096
};

/* A file whose stamp is the same need not be read to know that its contents are. */
struct stamp {
    uint64_t inode, size_bytes;
    int64_t modified_ns;
};

struct stamp stamp_of(const struct stat *status);
/* For qsort and bsearch. */
int stamp_compare(const void *a, const void *b);
/* How long the file has been unchanged, by the wall clock. */
int64_t stamp_age_ms(struct stamp stamp);

struct file_reader {
    char *path;
    int descriptor;
    struct decompressor *decompressor; /* NULL for a plain file. */
    struct buffer packed;              /* The latest compressed bytes read, */
    struct slice unused;               /* those of them that the decompressor has yet to take, */
    uint64_t packed_end;               /* and where in the file they end. */
    uint64_t offset;
    uint64_t hole_bytes;  /* The NULs that the contents start with, which would tell no file from another. */
    struct buffer head;   /* The SAMPLE_BYTES after those, or as many as have been seen. */
    struct buffer recent; /* Up to SAMPLE_BYTES, ending at `offset`. */
    bool cut_short;       /* The last read met the end of the file in the middle of compressed data. */
    bool is_summing;
    struct block_sum sum;
};

/* Close it either way. */
bool file_reader_open(struct file_reader *reader, const char *path, struct error *error);
void file_reader_close(struct file_reader *reader);

static inline bool file_reader_is_open(const struct file_reader *reader)
{
    return reader->path != NULL;
}

static inline uint64_t file_reader_head_end(const struct file_reader *reader)
{
    return reader->hole_bytes + reader->head.length;
}

/* Copies the file's first bytes, with zeros for those that it has not read. */
void file_reader_copy_opening(const struct file_reader *reader, char *out, size_t length);

/* Appends `length` bytes to `out`: fewer only at the end. */
bool file_reader_read(struct file_reader *reader, size_t length, struct buffer *out, struct error *error);
/* Reads likewise, unless what came before is no longer in the file: then it appends nothing, clears
 * `intact`, and is of no more use. */
bool file_reader_read_on(struct file_reader *reader, size_t length, struct buffer *out, bool *intact,
                         struct error *error);
/* If the last SAMPLE_BYTES were NULs, passes those after them that the file system does not store, but not
 * beyond `limit`. Returns how many. */
uint64_t file_reader_skip_hole(struct file_reader *reader, uint64_t limit);
/* If the file is too short, `offset` ends up lower than was asked. */
bool file_reader_seek(struct file_reader *reader, uint64_t offset, struct error *error);
/* Reads the file from its start, up to that length or to its end. */
bool file_reader_sum(struct file_reader *reader, uint64_t length, struct block_sum *sum, struct error *error);

struct stamp file_reader_stamp(const struct file_reader *reader);
/* Of the file as it is stored. */
uint64_t file_reader_unread_bytes(const struct file_reader *reader, struct stamp stamp);

/* Fails if the reader is `cut_short`. */
bool file_reader_check_whole(const struct file_reader *reader, struct error *error);
