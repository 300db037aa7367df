/* A fault injector for LD_PRELOAD. It stands between a program (RocksDB included) and the calls that
 * change files under one directory, records each, and spoils the Nth.
 *
 *     FAULT_ROOT    the directory, absolute
 *     FAULT_TRACE   the file to append the record to
 *     FAULT_AT      N, from 1; unset for no fault
 *     FAULT_SYNC_OF if set, only the syncs of files with this name count toward N
 *     FAULT_KIND    kill, torn (half a write, then kill), short, EIO or ENOSPC; or linkless, where every
 *                   link fails
 *
 * A record is a line, then `length` bytes of data. A fault's is named for the call, after a '!'.
 *
 *     call <tab> inode <tab> offset <tab> length <tab> path <tab> second path
 *
 * Syncs are recorded and not made: what a power cut would leave is worked out from the record. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "real.h"

struct call {
    const char *name;
    char path[PATH_MAX], second_path[PATH_MAX];
    ino_t inode;
    off_t offset;
    const void *data;
    size_t length;
    bool watched;
};

/* Held from a watched call's start to its record, so that the records are in the order of the effects. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long calls_seen;

static void record(const struct call *call, const char *mark)
{
    static long trace = -1;
    if (trace < 0)
        trace = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_TRACE"),
                        O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    static char line[3 * PATH_MAX];
    int length = snprintf(line, sizeof line, "%s%s\t%lu\t%ld\t%zu\t%s\t%s\n", mark, call->name, call->inode,
                          call->offset, call->length, call->path, call->second_path);
    struct iovec pieces[] = {{line, (size_t)length}, {(void *)call->data, call->length}};
    if (writev((int)trace, pieces, 2) != (ssize_t)(length + call->length))
        abort();
}

static void resolve(const char *path, char *absolute)
{
    char directory[PATH_MAX / 2] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        abort();
    snprintf(absolute, PATH_MAX, "%s%s%s", directory, path[0] == '/' ? "" : "/", path);
}

static void watch(struct call *call)
{
    const char *root = getenv("FAULT_ROOT");
    size_t length = root ? strlen(root) : 0;
    call->watched = root && strncmp(call->path, root, length) == 0 && strchr("/", call->path[length]);
    if (call->watched)
        pthread_mutex_lock(&mutex);
}

static void begin_on_path(struct call *call, const char *name, const char *path, const char *second_path)
{
    *call = (struct call){.name = name};
    resolve(path, call->path);
    if (second_path)
        resolve(second_path, call->second_path);
    watch(call);
}

static void begin_on_descriptor(struct call *call, const char *name, int descriptor)
{
    char link[32];
    struct stat status;
    *call = (struct call){.name = name};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (fstat(descriptor, &status) != 0 || readlink(link, call->path, PATH_MAX - 1) < 0)
        return;
    call->inode = status.st_ino;
    call->offset = fcntl(descriptor, F_GETFL) & O_APPEND ? status.st_size : lseek(descriptor, 0, SEEK_CUR);
    watch(call);
}

static bool fault_is(const char *kind)
{
    const char *chosen = getenv("FAULT_KIND");
    return chosen && strcmp(chosen, kind) == 0;
}

static bool is_fault_due(void)
{
    const char *at = getenv("FAULT_AT");
    return at && calls_seen == strtol(at, NULL, 10);
}

/* Whether the call is to be made, perhaps with a shorter `length`. If not, errno says why. */
static bool admit(struct call *call)
{
    if (!call->watched)
        return true;
    /* These two faults happen to writes only, so they count only writes. */
    bool partial = fault_is("torn") || fault_is("short");
    if (partial && call->length < 2)
        return true;
    const char *only = getenv("FAULT_SYNC_OF");
    if (only && (strcmp(call->name, "sync") != 0 || strcmp(strrchr(call->path, '/') + 1, only) != 0))
        return true;
    calls_seen++;
    if (!is_fault_due())
        return true;
    record(call, "!");
    if (fault_is("kill"))
        kill(getpid(), SIGKILL);
    call->length /= 2;
    errno = fault_is("EIO") ? EIO : ENOSPC;
    return partial;
}

static long finish(struct call *call, long result)
{
    if (!call->watched)
        return result;
    int cause = errno;
    struct stat status;
    if (!call->inode && stat(call->path, &status) == 0)
        call->inode = status.st_ino;
    if (result >= 0)
        record(call, "");
    if (fault_is("torn") && is_fault_due())
        kill(getpid(), SIGKILL);
    pthread_mutex_unlock(&mutex);
    errno = cause;
    return result;
}

#define ATTEMPT(call, expression) finish(&(call), admit(&(call)) ? (expression) : -1)

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool exists = access(path, F_OK) == 0;
    if (!(flags & (exists ? O_TRUNC : O_CREAT)))
        return REAL(open)(path, flags, mode);
    struct call call;
    begin_on_path(&call, exists ? "truncate" : "create", path, NULL);
    return (int)ATTEMPT(call, REAL(open)(path, flags, mode));
}

ssize_t write(int descriptor, const void *data, size_t length)
{
    struct call call;
    begin_on_descriptor(&call, "write", descriptor);
    call.data = data;
    call.length = length;
    return ATTEMPT(call, REAL(write)(descriptor, data, call.length));
}

ssize_t pwrite(int descriptor, const void *data, size_t length, off_t offset)
{
    struct call call;
    begin_on_descriptor(&call, "write", descriptor);
    call.data = data;
    call.length = length;
    call.offset = offset;
    return ATTEMPT(call, REAL(pwrite)(descriptor, data, call.length, offset));
}

int ftruncate(int descriptor, off_t length)
{
    struct call call;
    begin_on_descriptor(&call, "truncate", descriptor);
    call.offset = length;
    return (int)ATTEMPT(call, REAL(ftruncate)(descriptor, length));
}

int fsync(int descriptor)
{
    struct call call;
    begin_on_descriptor(&call, "sync", descriptor);
    return (int)ATTEMPT(call, 0);
}

int rename(const char *from, const char *to)
{
    struct call call;
    begin_on_path(&call, "rename", from, to);
    return (int)ATTEMPT(call, REAL(rename)(from, to));
}

int link(const char *from, const char *to)
{
    struct call call;
    if (fault_is("linkless")) {
        errno = EPERM;
        return -1;
    }
    begin_on_path(&call, "link", from, to);
    return (int)ATTEMPT(call, REAL(link)(from, to));
}

int unlink(const char *path)
{
    struct call call;
    begin_on_path(&call, "unlink", path, NULL);
    return (int)ATTEMPT(call, REAL(unlink)(path));
}

int mkdir(const char *path, mode_t mode)
{
    struct call call;
    begin_on_path(&call, "mkdir", path, NULL);
    return (int)ATTEMPT(call, REAL(mkdir)(path, mode));
}

int rmdir(const char *path)
{
    struct call call;
    begin_on_path(&call, "unlink", path, NULL);
    return (int)ATTEMPT(call, REAL(rmdir)(path));
}

int fdatasync(int descriptor) __attribute__((alias("fsync")));
int open64(const char *path, int flags, ...) __attribute__((alias("open")));
ssize_t pwrite64(int descriptor, const void *data, size_t length, off_t offset)
    __attribute__((alias("pwrite")));
int ftruncate64(int descriptor, off_t length) __attribute__((alias("ftruncate")));

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
