/* A checkpoint's RocksDB files. RocksDB opens some damaged databases without a word, so the manifest
 * keeps each file's size and checksum. */
#pragma once

#include "recovery/manifest.h"

/* Fills in the manifest's files from its directory. A table that `previous`, a checkpoint of the same
 * working database, also has is not read again. */
bool store_files_measure(const char *state_directory, struct manifest *manifest,
                         const struct manifest *previous, struct error *error);

/* An ERROR_STATE names the first file that is not as the manifest says. */
bool store_files_check(const char *state_directory, const struct manifest *manifest, struct error *error);

enum transfer {
    TRANSFER_TO_WORK,    /* Tables are linked, and what RocksDB will change is copied. Nothing is synced. */
    TRANSFER_TO_SIBLING, /* All is linked, durably. */
    TRANSFER_AWAY,       /* All is copied, durably. */
};

/* Puts the files in `directory`, in place of whatever it held. Its own name is not synced. */
bool store_files_transfer(const char *state_directory, const struct manifest *manifest,
                          enum transfer transfer, const char *directory, struct error *error);
