/* One writer for each state directory, by a lock that dies with its holder. */
#pragma once

#include "base/error.h"

/* The file is locked because that works on network file systems, and the directory as well so that
 * deleting the file lets nobody in. */
struct lock {
    int file, directory;
};

/* Creates the directory if need be. A lock that is held, or cannot be made, is an ERROR_STATE that
 * gives the cure. Release the lock either way. */
bool lock_take(const char *state_directory, struct lock *lock, struct error *error);
void lock_release(struct lock *lock);
