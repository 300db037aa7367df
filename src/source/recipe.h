/* A generator's `fields`: how to make up each record. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

struct recipe;

/* A field that makes no sense is an ERROR_USAGE. Free the recipe either way. It borrows the settings. */
bool recipe_parse(const struct source_settings *settings, struct recipe **recipe, struct error *error);
void recipe_free(struct recipe *recipe);

/* Appends the record with this number, as a line of JSON. */
void recipe_make(const struct recipe *recipe, uint64_t number, int64_t now_ms, struct buffer *out);
