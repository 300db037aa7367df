#include "connector/file/file_edits.h"

enum {
    /* A longer file that grows is taken for a log, so that a run does not cost more than what was added. */
    LONGEST_REREAD_BYTES = 256 * 1024 * 1024
};

bool file_edits_refuse(const char *path, struct error *error)
{
    return error_set(
        error, ERROR_STATE,
        "%s has changed since the job read it; put it back as it was, or start over with --fresh", path);
}

bool file_edits_check(struct extent *extent, struct file_reader *reader, struct error *error)
{
    struct stamp stamp = file_reader_stamp(reader);
    /* Once is enough for a run, which could otherwise never catch up with a file that is being written. */
    bool was_checked = extent->checked_inode == stamp.inode;
    extent->checked_inode = stamp.inode;
    if (was_checked || extent->sum.length == 0 || stamp.modified_ns == extent->summed_ns)
        return true;
    bool has_grown = !reader->decompressor && stamp.size_bytes > extent->fingerprint.length;
    if (has_grown && extent->sum.length > LONGEST_REREAD_BYTES) {
        extent->sum = (struct block_sum){0};
        return true;
    }
    struct block_sum found;
    if (!file_reader_sum(reader, extent->sum.length, &found, error))
        return false;
    if (found.length < extent->sum.length) /* It has just been truncated, which the caller will find. */
        return true;
    if (found.hash != extent->sum.hash) {
        extent->checked_inode = 0;
        return file_edits_refuse(reader->path, error);
    }
    extent->summed_ns = stamp.modified_ns;
    return true;
}
