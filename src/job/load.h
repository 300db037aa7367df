/* Reads a document by the table of settings, checking each value by itself. */
#pragma once

#include "job/storage.h"

/* Fills the job's stored settings and its storage's document. */
bool load_settings(struct job *job, const cJSON *given, struct error *error);

/* Fails, saying that the setting at `path` is missing and what it is for. */
bool load_refuse_missing(const struct job *job, const struct setting *setting, const char *path,
                         struct error *error);
