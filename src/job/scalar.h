/* The values of settings, as text: what each kind takes, and how it is read. */
#pragma once

#include "job/setting.h"

/* Room for any stored setting but a section. */
union scalar {
    int choice;
    const char *text;
    char character;
    bool boolean;
    int64_t integer;
    double real;
    struct time_format time_format;
    struct strings list;
    struct pairs pairs;
};

/* Reads `text`, which `value` may go on borrowing. False if it is not what scalar_describe says. */
bool scalar_parse(const struct setting *setting, const char *text, union scalar *value);

/* The one spelling of a value, so that "60s" and "1m" compare equal. Text is kept as `written`. */
NEVER_NULL cJSON *scalar_spell(const struct setting *setting, const union scalar *value, const char *written);

/* Puts a value, or with NULL the absence of one, in the setting's place in its section. */
void scalar_store(const struct setting *setting, const union scalar *value, void *section);

/* Appends what a setting of any kind takes: "a whole number from 1 to 65535". */
void scalar_describe(struct buffer *out, const struct setting *setting);
