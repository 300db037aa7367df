#include "expr/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

enum {
    MOST_GROUPS = 255,
    /* A sound pattern takes a few steps for each byte. An unsound one passes any limit. */
    BASE_STEPS = 200000,
    STEPS_PER_BYTE = 50,
    MOST_STEPS = 100000000,
    FIRST_STACK_BYTES = 32 * 1024,
    MOST_STACK_BYTES = 32 * 1024 * 1024,
    MOST_REPLACED_BYTES = 16 * 1024 * 1024,
};

struct regex {
    pcre2_code *code;
};

struct matcher {
    pcre2_match_data *groups;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
};

static uint32_t pattern_number(const struct regex *regex, uint32_t what)
{
    uint32_t number = 0;
    pcre2_pattern_info(regex->code, what, &number);
    return number;
}

bool regex_compile(struct slice pattern, struct regex **regex, struct error *error)
{
    int cause;
    size_t offset;
    struct regex made = {pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length,
                                       PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &cause, &offset, NULL)};
    if (!made.code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        return error_set(error, ERROR_USAGE, "bad regular expression: %s, at offset %zu of the pattern",
                         (const char *)message, offset);
    }
    if (regex_group_count(&made) > MOST_GROUPS) {
        pcre2_code_free(made.code);
        return error_set(error, ERROR_USAGE,
                         "the pattern has more than %d groups; write (?:...) for those that capture nothing",
                         MOST_GROUPS);
    }
    /* Where there is no JIT, PCRE2 interprets the pattern. */
    pcre2_jit_compile(made.code, PCRE2_JIT_COMPLETE);
    *regex = memory_zeroed(1, sizeof **regex);
    **regex = made;
    return true;
}

void regex_free(struct regex *regex)
{
    if (regex)
        pcre2_code_free(regex->code);
    free(regex);
}

size_t regex_group_count(const struct regex *regex)
{
    return pattern_number(regex, PCRE2_INFO_CAPTURECOUNT);
}

const char *regex_group_name(const struct regex *regex, size_t group)
{
    /* Each entry is a group's number in two bytes, then its name. */
    PCRE2_SPTR entry;
    pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
    for (uint32_t left = pattern_number(regex, PCRE2_INFO_NAMECOUNT); left; left--) {
        if (((size_t)entry[0] << 8 | entry[1]) == group)
            return (const char *)entry + 2;
        entry += pattern_number(regex, PCRE2_INFO_NAMEENTRYSIZE);
    }
    return NULL;
}

struct matcher *matcher_create(void)
{
    struct matcher *matcher = memory_zeroed(1, sizeof *matcher);
    matcher->groups = memory_checked(pcre2_match_data_create(MOST_GROUPS + 1, NULL));
    matcher->limits = memory_checked(pcre2_match_context_create(NULL));
    matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL);
    pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
    pcre2_set_heap_limit(matcher->limits, MOST_STACK_BYTES / 1024);
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    pcre2_match_data_free(matcher->groups);
    pcre2_match_context_free(matcher->limits);
    pcre2_jit_stack_free(matcher->stack);
    free(matcher);
}

/* Sets the limit for a text, and returns the text as PCRE2 takes it. */
static PCRE2_SPTR take_aim(struct matcher *matcher, struct slice text)
{
    size_t steps = BASE_STEPS + STEPS_PER_BYTE * text.length;
    pcre2_set_match_limit(matcher->limits, steps < MOST_STEPS ? (uint32_t)steps : MOST_STEPS);
    return (PCRE2_SPTR)(text.length ? text.data : "");
}

static enum match match_of(int status)
{
    bool malformed = status <= PCRE2_ERROR_UTF8_ERR1 && status >= PCRE2_ERROR_UTF8_ERR21;
    if (status > 0)
        return MATCH_FOUND;
    return status == 0 || status == PCRE2_ERROR_NOMATCH || malformed ? MATCH_NONE : MATCH_TOO_HARD;
}

enum match regex_match(const struct regex *regex, struct matcher *matcher, struct slice text)
{
    return match_of(pcre2_match(regex->code, take_aim(matcher, text), text.length, 0, 0, matcher->groups,
                                matcher->limits));
}

bool matcher_group(const struct matcher *matcher, struct slice text, size_t group, struct slice *part)
{
    const size_t *bounds = pcre2_get_ovector_pointer(matcher->groups) + 2 * group;
    if (bounds[0] == PCRE2_UNSET)
        return false;
    *part = (struct slice){text.length ? text.data + bounds[0] : "", bounds[1] - bounds[0]};
    return true;
}

static bool has_group(const struct regex *regex, struct slice name)
{
    char *string = slice_to_string(name), *end;
    bool numbered = isdigit((unsigned char)string[0]);
    bool found = numbered ? strtoul(string, &end, 10) <= regex_group_count(regex) && !*end
                          : pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)string) > 0;
    free(string);
    return found;
}

bool regex_check_replacement(const struct regex *regex, const char *replacement, struct error *error)
{
    for (const char *at = replacement; *at; at++) {
        if (at[0] == '\\' && isdigit((unsigned char)at[1]))
            return error_set(error, ERROR_USAGE, "a replacement names a group as $%c, not \\%c", at[1],
                             at[1]);
        if (*at != '$' || *++at == '$')
            continue;
        bool braced = *at == '{';
        struct slice name = {at + braced, braced ? strcspn(at + 1, "}") : strspn(at, "0123456789")};
        if ((braced && name.data[name.length] != '}') || !has_group(regex, name))
            return error_set(error, ERROR_USAGE,
                             "after $ a replacement needs one of the pattern's %zu groups, as in $1 or "
                             "${name}; write $$ for a dollar sign",
                             regex_group_count(regex));
    }
    return true;
}

enum match regex_replace(const struct regex *regex, struct matcher *matcher, struct slice text,
                         struct slice replacement, struct buffer *out)
{
    const uint32_t options =
        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_UNSET_EMPTY | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH;
    size_t length = 2 * text.length + replacement.length + 1;
    int status;
    /* Given too little room, PCRE2 says how much it needs. */
    do {
        PCRE2_UCHAR *room = (PCRE2_UCHAR *)buffer_reserve(out, length);
        status = pcre2_substitute(regex->code, take_aim(matcher, text), text.length, 0, options,
                                  matcher->groups, matcher->limits, (PCRE2_SPTR)replacement.data,
                                  replacement.length, room, &length);
    } while (status == PCRE2_ERROR_NOMEMORY && length <= MOST_REPLACED_BYTES);
    if (status > 0 && length > MOST_REPLACED_BYTES)
        return MATCH_TOO_HARD;
    if (status > 0)
        out->length += length;
    return match_of(status);
}
