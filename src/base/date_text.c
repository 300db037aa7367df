#include "base/date_text.h"

#include "base/calendar.h"
#include "base/zone.h"

static const char not_iso[] = "the time is not ISO 8601, such as 2025-04-18T06:27:40Z; set time.format to a "
                              "pattern that describes it, such as \"%d/%b/%Y:%H:%M:%S %z\"";
static const char day_or_month[] =
    "the date is ambiguous, as it may start with the day or the month; set time.format to a pattern";
static const char abbreviated_zone[] = "the time ends in a word such as CST or PM, which is ambiguous; set "
                                       "time.format to a pattern that spells it out, and set timezone";
static const char unlike_pattern[] = "the time does not match the pattern in time.format";
static const char no_such_date[] = "there is no such date; check the order of day and month, and time.format";
static const char no_such_time[] = "there is no such time of day";

struct reading {
    const char *next, *end;
    struct date date;
    int hour, minute, second, millisecond;
    bool has_offset;
    int64_t offset_ms;
    /* Only patterns give these. */
    int day_of_year;
    bool twelve_hour, afternoon;
    int64_t epoch_ms;
};

static inline bool at_digit(const struct reading *in)
{
    return in->next < in->end && (unsigned)(*in->next - '0') <= 9;
}

static bool at_letter(const struct reading *in)
{
    return in->next < in->end && (unsigned)((*in->next | 0x20) - 'a') < 26;
}

static inline bool take_byte(struct reading *in, char byte)
{
    if (in->next == in->end || *in->next != byte)
        return false;
    in->next++;
    return true;
}

static inline void skip_blanks(struct reading *in)
{
    while (take_byte(in, ' ') || take_byte(in, '\t'))
        continue;
}

/* In any case. */
static bool take_word(struct reading *in, const char *word, size_t length)
{
    if ((size_t)(in->end - in->next) < length)
        return false;
    for (size_t i = 0; i < length; i++)
        if ((in->next[i] | 0x20) != word[i])
            return false;
    in->next += length;
    return true;
}

static inline bool take_number(struct reading *in, int fewest_digits, int most_digits, int *number)
{
    int count = 0, total = 0;
    for (; count < most_digits && at_digit(in); count++)
        total = total * 10 + (*in->next++ - '0');
    *number = total;
    return count >= fewest_digits;
}

static inline bool take_fraction(struct reading *in)
{
    const char *start = in->next;
    take_number(in, 1, 3, &in->millisecond);
    for (ptrdiff_t count = in->next - start; count < 3; count++)
        in->millisecond *= 10;
    while (at_digit(in))
        in->next++;
    return in->next > start;
}

/* Z, UTC, +02, +0200, +02:00 or GMT+2. Takes nothing, and succeeds, if none starts here. */
static inline bool take_offset(struct reading *in)
{
    if (take_byte(in, 'Z') || take_byte(in, 'z'))
        return in->has_offset = true;
    if (at_letter(in))
        in->has_offset |= take_word(in, "utc", 3) || take_word(in, "gmt", 3);
    bool negative = take_byte(in, '-');
    if (!negative && !take_byte(in, '+'))
        return true;
    int hours, minutes = 0, seconds = 0;
    if (!take_number(in, 1, 2, &hours) ||
        ((take_byte(in, ':') || at_digit(in)) && !take_number(in, 2, 2, &minutes)) ||
        (take_byte(in, ':') && !take_number(in, 2, 2, &seconds)))
        return false;
    in->offset_ms = (hours * HOUR_MS + minutes * MINUTE_MS + seconds * SECOND_MS) * (negative ? -1 : 1);
    in->has_offset = true;
    return hours < 24 && minutes < 60 && seconds < 60;
}

/* 24:00 is the day's end, and a leap second reads as the second after it. */
static inline const char *conclude(const struct reading *in, int64_t *time_ms)
{
    int64_t clock_ms = in->hour * HOUR_MS + in->minute * MINUTE_MS + in->second * SECOND_MS + in->millisecond;
    if (UNLIKELY(!date_exists(in->date)))
        return no_such_date;
    if (UNLIKELY(in->minute > 59 || in->second > 60 || (in->hour > 23 && clock_ms != DAY_MS)))
        return no_such_time;
    int64_t local_ms = date_to_days(in->date) * DAY_MS + clock_ms;
    *time_ms = in->has_offset ? local_ms - in->offset_ms : zone_instant_ms(local_ms);
    return NULL;
}

static bool is_date_separator(char byte)
{
    return byte == '-' || byte == '/' || byte == '.';
}

static bool take_iso_date(struct reading *in)
{
    if (!take_number(in, 4, 4, &in->date.year) || in->next == in->end)
        return false;
    if (at_digit(in))
        return take_number(in, 2, 2, &in->date.month) && take_number(in, 2, 2, &in->date.day);
    char separator = *in->next++;
    return is_date_separator(separator) && take_number(in, 1, 2, &in->date.month) &&
           take_byte(in, separator) && take_number(in, 1, 2, &in->date.day);
}

static bool take_iso_clock(struct reading *in)
{
    if (!take_number(in, 1, 2, &in->hour))
        return false;
    bool colons = take_byte(in, ':');
    if (!colons && !at_digit(in))
        return true;
    if (!take_number(in, 2, 2, &in->minute))
        return false;
    return !(colons ? take_byte(in, ':') : at_digit(in)) || take_number(in, 2, 2, &in->second);
}

/* The date, and the time of day up to its seconds, in any spelling. */
static bool take_iso_loosely(struct reading *in, bool *has_seconds)
{
    skip_blanks(in);
    if (!take_iso_date(in))
        return false;
    bool marked = take_byte(in, 'T') || take_byte(in, 't') || take_byte(in, '_');
    const char *date_end = in->next;
    skip_blanks(in);
    const char *clock_start = in->next;
    if ((marked || (clock_start > date_end && at_digit(in))) && !take_iso_clock(in))
        return false;
    *has_seconds = in->next - clock_start >= (ptrdiff_t)strlen("062740");
    /* In 2025-04-18-06, the 06 is more likely an hour than an offset. */
    return in->next > clock_start || in->next == in->end || *in->next == 'Z';
}

/* The same for 2025-04-18T06:27:40, eight bytes at a time. Takes nothing unless it succeeds. */
static inline bool take_iso_quickly(struct reading *in)
{
    static const char model[] = "0000-00-00T00:00:00";
    /* Added to a byte's difference from the model, each sets the top bit if the byte is wrong. */
    static const char slack[] = "vvvv\x7fvv\x7fvv\0vv\x7fvv\x7fvv";
    static const size_t starts[] = {0, 8, 11}, length = sizeof model - 1;
    const char *text = in->next;
    if ((size_t)(in->end - text) < length || (text[10] != 'T' && text[10] != ' '))
        return false;
    uint64_t wrong = 0;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        uint64_t word, expected, allowed;
        memcpy(&word, text + starts[i], sizeof word);
        memcpy(&expected, model + starts[i], sizeof word);
        memcpy(&allowed, slack + starts[i], sizeof word);
        wrong |= word | ((word ^ expected) + allowed);
    }
    if (wrong & 0x8080808080808080U)
        return false;
#define PAIR_AT(index) (text[index] * 10 + text[(index) + 1] - '0' * 11)
    in->date = (struct date){PAIR_AT(0) * 100 + PAIR_AT(2), PAIR_AT(5), PAIR_AT(8)};
    in->hour = PAIR_AT(11);
    in->minute = PAIR_AT(14);
    in->second = PAIR_AT(17);
#undef PAIR_AT
    in->next += length;
    return true;
}

/* Go writes "+0200 CEST" and Java "+02:00[Europe/Berlin]". The offset has said it all. */
static void skip_zone_name(struct reading *in)
{
    skip_blanks(in);
    if (take_byte(in, '[') && in->end[-1] == ']')
        in->next = in->end;
    while (at_letter(in))
        in->next++;
    skip_blanks(in);
}

static const char *diagnose_iso(struct slice text)
{
    struct reading in = {.next = text.data, .end = text.data + text.length};
    skip_blanks(&in);
    int number;
    for (int i = 0; i < 2; i++)
        if (!take_number(&in, 1, 2, &number) || in.next == in.end || !is_date_separator(*in.next++))
            return not_iso;
    return at_digit(&in) ? day_or_month : not_iso;
}

__attribute__((flatten)) const char *date_read_iso(struct slice text, int64_t *time_ms)
{
    struct reading in = {.next = text.data, .end = text.data + text.length};
    bool has_seconds = true;
    if (!take_iso_quickly(&in) && !take_iso_loosely(&in, &has_seconds))
        return diagnose_iso(text);
    if (has_seconds && (take_byte(&in, '.') || take_byte(&in, ',')) && !take_fraction(&in))
        return not_iso;
    skip_blanks(&in);
    if (!take_offset(&in))
        return not_iso;
    if (UNLIKELY(in.next != in.end)) {
        bool meridiem = take_word(&in, "am", 2) || take_word(&in, "pm", 2);
        if (!in.has_offset)
            return meridiem || at_letter(&in) ? abbreviated_zone : not_iso;
        skip_zone_name(&in);
        if (meridiem || in.next != in.end)
            return not_iso;
    }
    return conclude(&in, time_ms);
}

/* In full or as its first three letters. `number` counts from 1. */
static bool take_name(struct reading *in, const char *const *names, int *number)
{
    for (int i = 0; names[i]; i++) {
        if (take_word(in, names[i], 3)) {
            take_word(in, names[i] + 3, strlen(names[i] + 3));
            *number = i + 1;
            return true;
        }
    }
    return false;
}

static bool take_padded(struct reading *in, int most_digits, int *number)
{
    skip_blanks(in);
    return take_number(in, 1, most_digits, number);
}

static bool take_epoch(struct reading *in)
{
    const char *start = in->next;
    while (at_digit(in) && in->epoch_ms <= TIME_LIMIT_MS)
        in->epoch_ms = in->epoch_ms * 10 + (*in->next++ - '0') * SECOND_MS;
    in->has_offset = true;
    return in->next > start;
}

static bool take_pattern(struct reading *in, const char *pattern);

/* Those that take_conversion knows. */
static const char conversions[] = "YymdejHkIlMSfpbBhaAzZsFTDRrcnt%";

static bool take_conversion(struct reading *in, char conversion)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    int number;
    switch (conversion) {
    case 'Y':
        return take_number(in, 4, 4, &in->date.year);
    case 'y':
        if (!take_number(in, 2, 2, &number))
            return false;
        in->date.year = number + (number < 69 ? 2000 : 1900);
        return true;
    case 'm':
        return take_padded(in, 2, &in->date.month);
    case 'd':
    case 'e':
        return take_padded(in, 2, &in->date.day);
    case 'j':
        return take_padded(in, 3, &in->day_of_year) && in->day_of_year > 0;
    case 'H':
    case 'k':
        return take_padded(in, 2, &in->hour);
    case 'I':
    case 'l':
        in->twelve_hour = true;
        return take_padded(in, 2, &in->hour) && in->hour >= 1 && in->hour <= 12;
    case 'M':
        return take_padded(in, 2, &in->minute);
    case 'S':
        return take_padded(in, 2, &in->second);
    case 'f':
        return take_fraction(in);
    case 'p':
        in->afternoon = take_word(in, "pm", 2);
        return in->afternoon || take_word(in, "am", 2);
    case 'b':
    case 'B':
    case 'h':
        return take_name(in, months, &in->date.month);
    case 'a':
    case 'A':
        return take_name(in, weekdays, &number);
    case 'z':
        skip_blanks(in);
        return take_offset(in) && in->has_offset;
    case 'Z':
        if (!take_offset(in))
            return false;
        while (in->has_offset && at_letter(in))
            in->next++;
        return in->has_offset;
    case 's':
        return take_epoch(in);
    case 'F':
        return take_pattern(in, "%Y-%m-%d");
    case 'T':
        return take_pattern(in, "%H:%M:%S");
    case 'D':
        return take_pattern(in, "%m/%d/%y");
    case 'R':
        return take_pattern(in, "%H:%M");
    case 'r':
        return take_pattern(in, "%I:%M:%S %p");
    case 'c':
        return take_pattern(in, "%a %b %e %T %Y");
    case '%':
        return take_byte(in, '%');
    default: /* %n and %t */
        return take_pattern(in, " ");
    }
}

enum {
    GIVEN_YEAR_LENGTH = sizeof "%(2025)" - 1
};

/* %(2025) reads nothing, and gives the year to dates that have none. */
static bool read_given_year(const char *pattern, int *year)
{
    struct reading in = {.next = pattern, .end = pattern + strnlen(pattern, GIVEN_YEAR_LENGTH)};
    return take_byte(&in, '%') && take_byte(&in, '(') && take_number(&in, 4, 4, year) && take_byte(&in, ')');
}

/* From a % to its letter, past any flag about padding, which reading ignores. */
static const char *conversion_letter(const char *percent)
{
    return percent + 1 + (percent[1] == '-' || percent[1] == '_' || percent[1] == '0');
}

static bool take_pattern(struct reading *in, const char *pattern)
{
    for (; *pattern; pattern++) {
        if (*pattern == ' ') {
            skip_blanks(in);
        } else if (*pattern != '%') {
            if (!take_byte(in, *pattern))
                return false;
        } else if (pattern[1] == '(' && read_given_year(pattern, &in->date.year)) {
            pattern += GIVEN_YEAR_LENGTH - 1;
        } else {
            pattern = conversion_letter(pattern);
            if (!take_conversion(in, *pattern))
                return false;
        }
    }
    return true;
}

bool date_check_pattern(const char *pattern, struct error *error)
{
    bool has_year = false, twelve_hour = false, has_meridiem = false;
    for (const char *at = pattern; (at = strchr(at, '%')); at++) {
        int year;
        if (read_given_year(at, &year)) {
            has_year = true;
            continue;
        }
        at = conversion_letter(at);
        if (!*at || !strchr(conversions, *at))
            return error_set(error, ERROR_USAGE,
                             "the pattern \"%s\" has %%%.1s, which cannot be read; after %% use one of %s",
                             pattern, at, conversions);
        has_year |= strchr("YyFDcs", *at) != NULL;
        twelve_hour |= *at == 'I' || *at == 'l';
        has_meridiem |= *at == 'p';
    }
    if (twelve_hour != has_meridiem)
        return error_set(
            error, ERROR_USAGE,
            "the pattern \"%s\" is ambiguous; use %%I together with %%p (AM or PM), or %%H alone", pattern);
    return has_year ||
           error_set(error, ERROR_USAGE,
                     "the pattern \"%s\" has no year; add %%Y, or if the input has none, say which "
                     "year it is: \"%%(2025)%s\"",
                     pattern, pattern);
}

const char *date_read_pattern(const char *pattern, struct slice text, int64_t *time_ms)
{
    struct reading in = {.next = text.data, .end = text.data + text.length, .date = {1970, 1, 1}};
    skip_blanks(&in);
    if (!take_pattern(&in, pattern))
        return unlike_pattern;
    skip_blanks(&in);
    if (in.next != in.end)
        return unlike_pattern;
    if (in.twelve_hour)
        in.hour = in.hour % 12 + 12 * in.afternoon;
    if (in.day_of_year > 365 + year_is_leap(in.date.year))
        return no_such_date;
    if (in.day_of_year)
        in.date = date_of_days(date_to_days((struct date){in.date.year, 1, in.day_of_year}));
    in.offset_ms = in.epoch_ms ? -in.epoch_ms : in.offset_ms;
    return conclude(&in, time_ms);
}

/* The pattern that a text would have if its first two numbers were these. */
static void guess_pattern(struct slice text, const char *first, const char *second, struct buffer *pattern)
{
    bool twelve_hour = (text.data[text.length - 1] | 0x20) == 'm';
    const char *letters[] = {first, second, "%Y", twelve_hour ? "%I" : "%H", "%M", "%S", "%f"};
    struct reading in = {.next = text.data, .end = text.data + text.length};
    for (size_t count = 0; in.next < in.end;) {
        const char *start = in.next;
        while (at_digit(&in))
            in.next++;
        if (in.next > start && count < COUNT_OF(letters)) {
            buffer_append_string(pattern, count == 2 && in.next - start == 2 ? "%y" : letters[count]);
            count++;
        } else if (take_word(&in, "am", 2) || take_word(&in, "pm", 2)) {
            buffer_append_string(pattern, "%p");
        } else if (count > 3 && in.next < in.end && strchr("+-Z", *in.next)) {
            buffer_append_string(pattern, "%z");
            return;
        } else if (in.next < in.end && strchr(" ./-:,T", *in.next++)) {
            buffer_append_byte(pattern, in.next[-1]);
        }
    }
}

void date_suggest_patterns(const char *fault, struct slice text, struct buffer *out)
{
    static const char *const orders[][2] = {{"%d", "%m"}, {"%m", "%d"}};
    struct buffer pattern = {0};
    const char *lead = " such as";
    for (size_t i = 0; fault == day_or_month && i < COUNT_OF(orders); i++, pattern.length = 0) {
        guess_pattern(text, orders[i][0], orders[i][1], &pattern);
        int64_t time_ms;
        if (date_read_pattern(buffer_string(&pattern), text, &time_ms))
            continue;
        buffer_printf(out, "%s \"%s\"", lead, pattern.data);
        lead = " or";
    }
    buffer_free(&pattern);
}
