/* A command line's words, sorted into flags and the rest. They are borrowed. */
#pragma once

#include "job/flags.h"

/* Zeroed, there are none. */
struct arguments {
    struct flag_use *uses; /* In the order typed. */
    size_t use_count;
    const char **words;
    size_t word_count;
};

/* Flags may come anywhere before "--", with a value either next or after "=". Free it either way. */
bool arguments_parse(int count, char **typed, struct arguments *arguments, struct error *error);
void arguments_free(struct arguments *arguments);

bool arguments_have_role(const struct arguments *arguments, enum flag_role role);
bool arguments_have_flag(const struct arguments *arguments, const struct flag *flag);
