#include "base/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/calendar.h"
#include "base/date_text.h"
#include "base/zone.h"

static const struct {
    const char *name;
    int digits; /* In a number of these units, from 2001 to 2286. 0 if the style is not numeric. */
} styles[] = {
    [TIME_AUTO] = {"auto", 0},        [TIME_ISO8601] = {"iso8601", 0},  [TIME_SECONDS] = {"s", 10},
    [TIME_MILLISECONDS] = {"ms", 13}, [TIME_MICROSECONDS] = {"us", 16}, [TIME_NANOSECONDS] = {"ns", 19},
    [TIME_SQL] = {"sql", 0},          [TIME_PATTERN] = {NULL, 0},
};

enum {
    LONGEST_PATTERN = 200,
    LONGEST_CONVERSION = 128, /* Of what strftime makes of one. */
};

/* One of the style's units is 10 to this power of milliseconds. */
static int unit_exponent(enum time_style style)
{
    return styles[TIME_MILLISECONDS].digits - styles[style].digits;
}

bool time_format_is_numeric(const struct time_format *format)
{
    return styles[format->style].digits != 0;
}

/* The length of the strftime conversion at `percent`, such as %d or %-d; 0 if there is none. */
static size_t conversion_length(const char *percent)
{
    size_t letter = percent[1] && strchr("-_0^", percent[1]) ? 2 : 1;
    bool known = percent[letter] && strchr("aAbBcCdDeFfgGhHIjklmMpPrRsStTuUVwWxXyYzZ%", percent[letter]);
    return known ? letter + 1 : 0;
}

static bool check_print_pattern(const char *pattern, struct error *error)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += conversion_length(at))
        if (conversion_length(at) == 0)
            return error_set(error, ERROR_USAGE,
                             "the pattern \"%s\" has %.2s, which cannot be printed; use strftime's letters, "
                             "%%f for the milliseconds and %%%% for a percent sign",
                             pattern, at);
    return true;
}

bool time_format_parse(const char *text, bool for_reading, struct time_format *format, struct error *error)
{
    for (enum time_style style = for_reading ? TIME_AUTO : TIME_ISO8601; style < TIME_PATTERN; style++) {
        if (strcasecmp(text, styles[style].name) == 0) {
            *format = (struct time_format){.style = style};
            return true;
        }
    }
    if (strlen(text) > LONGEST_PATTERN)
        return error_set(error, ERROR_USAGE, "a time pattern may have at most %d bytes", LONGEST_PATTERN);
    if (!strchr(text, '%'))
        return error_set(
            error, ERROR_USAGE,
            "\"%s\" is not a time format; use %siso8601, s, ms, us, ns, sql or a %s pattern such "
            "as \"%%Y-%%m-%%d %%H:%%M:%%S\"",
            text, for_reading ? "auto, " : "", for_reading ? "strptime" : "strftime");
    *format = (struct time_format){TIME_PATTERN, text};
    return for_reading ? date_check_pattern(text, error) : check_print_pattern(text, error);
}

static const char out_of_range[] = "the time lies beyond the year 9999, or as far in the past; if it counts "
                                   "smaller units, set time.format to ms, us or ns";

static const char *read_count(enum time_style style, struct number count, int64_t *time_ms)
{
    if (style == TIME_AUTO) {
        int digits = count.coefficient ? number_scale(count) + 1 : 1;
        for (style = TIME_SECONDS; styles[style].digits != digits; style++)
            if (style == TIME_NANOSECONDS)
                return "the time is a number whose unit is ambiguous, as it does not have 10, 13, 16 or 19 "
                       "digits; set time.format to s, ms, us or ns, or to a pattern such as \"%Y%m%d\"";
    }
    if (LIKELY(style == TIME_MILLISECONDS && number_is_plain(count))) {
        *time_ms = (int64_t)count.coefficient;
        return NULL;
    }
    return number_floor(count, unit_exponent(style), time_ms) ? NULL : out_of_range;
}

static const char *read_date(const struct time_format *format, struct slice text, int64_t *time_ms)
{
    return format->style == TIME_PATTERN ? date_read_pattern(format->pattern, text, time_ms)
                                         : date_read_iso(text, time_ms);
}

static const char *read_number(const struct time_format *format, struct number number, int64_t *time_ms)
{
    if (LIKELY(format->style == TIME_AUTO || time_format_is_numeric(format)))
        return read_count(format->style, number, time_ms);
    /* JSON may hold a date such as 20250418 without quotes. */
    char digits[DIGITS_MOST] = {0};
    int count = digits_count(number_magnitude(number));
    digits_write(digits, number_magnitude(number), count);
    if (number.coefficient >= 0 && number.exponent == 0 &&
        !read_date(format, (struct slice){digits, (size_t)count}, time_ms))
        return NULL;
    return "the time is a number, but time.format expects a date; set it to s, ms, us or ns";
}

static const char *read_text(const struct time_format *format, const struct value *value, int64_t *time_ms)
{
    struct slice text = value->text;
    if (text.length == 0)
        return "the time is empty";
    bool numeric = time_format_is_numeric(format);
    bool plainly_a_date = text.length > 4 && text.data[4] == '-';
    struct number number;
    if ((numeric || (format->style == TIME_AUTO && !plainly_a_date)) && value_to_number(value, &number))
        return read_count(format->style, number, time_ms);
    return numeric ? "the time is not a number; for a date, set time.format to iso8601 or to a pattern"
                   : read_date(format, text, time_ms);
}

const char *timestamp_read(const struct time_format *format, const struct value *value, int64_t *time_ms)
{
    const char *reason;
    if (LIKELY(value->type == VALUE_NUMBER))
        reason = read_number(format, value_number(value), time_ms);
    else if (value->type == VALUE_TEXT)
        reason = read_text(format, value, time_ms);
    else if (value->type == VALUE_NULL)
        reason = "the time is missing or null; check time.field";
    else
        reason = "the time is neither a number nor text; check time.field";
    return reason || LIKELY(*time_ms >= -TIME_LIMIT_MS && *time_ms <= TIME_LIMIT_MS) ? reason : out_of_range;
}

/* Two digits, after a separator. */
static char *write_pair(char *out, char separator, unsigned number)
{
    out[0] = separator;
    out[1] = (char)('0' + number / 10);
    out[2] = (char)('0' + number % 10);
    return out + 3;
}

static char *write_wall_clock(char *out, int64_t local_ms, char separator)
{
    struct date date = date_of_days(floor_divide(local_ms, DAY_MS));
    unsigned clock_ms = (unsigned)floor_modulo(local_ms, DAY_MS), year = (unsigned)abs(date.year);
    if (UNLIKELY(date.year < 0 || year > 9999))
        *out++ = date.year < 0 ? '-' : '+';
    if (UNLIKELY(year > 9999))
        *out++ = (char)('0' + year / 10000);
    *out++ = (char)('0' + year / 1000 % 10);
    out = write_pair(out, (char)('0' + year / 100 % 10), year % 100);
    out = write_pair(out, '-', (unsigned)date.month);
    out = write_pair(out, '-', (unsigned)date.day);
    out = write_pair(out, separator, clock_ms / HOUR_MS);
    out = write_pair(out, ':', clock_ms / MINUTE_MS % 60);
    out = write_pair(out, ':', clock_ms / SECOND_MS % 60);
    out = write_pair(out, '.', clock_ms % 1000 / 10);
    *out++ = (char)('0' + clock_ms % 10);
    return out;
}

static char *write_iso(char *out, int64_t time_ms)
{
    int64_t offset_ms = zone_offset_ms(time_ms);
    out = write_wall_clock(out, time_ms + offset_ms, 'T');
    if (offset_ms == 0) {
        *out = 'Z';
        return out + 1;
    }
    unsigned seconds = (unsigned)(llabs(offset_ms) / SECOND_MS);
    out = write_pair(out, offset_ms < 0 ? '-' : '+', seconds / 3600);
    out = write_pair(out, ':', seconds / 60 % 60);
    return seconds % 60 ? write_pair(out, ':', seconds % 60) : out;
}

static char *write_sql(char *out, int64_t time_ms)
{
    out = write_wall_clock(out, time_ms + zone_offset_ms(time_ms), ' ');
    while (out[-1] == '0' && out[-2] != '.')
        out--;
    return out;
}

static void print_conversion(struct buffer *out, struct slice conversion, const struct tm *parts,
                             int64_t time_ms)
{
    char letter = conversion.data[conversion.length - 1], alone[4] = {0};
    memcpy(alone, conversion.data, conversion.length);
    if (letter == 'f')
        buffer_printf(out, "%03" PRId64, floor_modulo(time_ms, SECOND_MS));
    else if (letter == 's')
        number_print(out, number_of(floor_divide(time_ms, SECOND_MS)));
    else
        out->length += strftime(buffer_reserve(out, LONGEST_CONVERSION), LONGEST_CONVERSION, alone, parts);
}

static void print_pattern(struct buffer *out, const char *pattern, int64_t time_ms)
{
    struct tm parts = zone_break_down(time_ms);
    while (*pattern) {
        size_t length = *pattern == '%' ? conversion_length(pattern) : 0;
        if (length)
            print_conversion(out, (struct slice){pattern, length}, &parts, time_ms);
        else
            buffer_append_byte(out, *pattern++);
        pattern += length;
    }
}

void timestamp_print(struct buffer *out, const struct time_format *format, int64_t time_ms)
{
    if (format->style == TIME_MILLISECONDS) {
        number_print(out, number_of(time_ms));
    } else if (format->style == TIME_PATTERN) {
        print_pattern(out, format->pattern, time_ms);
    } else if (format->style == TIME_SECONDS) {
        number_print(out, (struct number){time_ms, -unit_exponent(TIME_SECONDS)});
    } else if (time_format_is_numeric(format)) {
        int128 units_per_ms = (int128)powers_of_ten[-unit_exponent(format->style)];
        number_print(out, (struct number){time_ms * units_per_ms, 0});
    } else {
        char *start = buffer_reserve(out, sizeof(struct label));
        char *end = format->style == TIME_SQL ? write_sql(start, time_ms) : write_iso(start, time_ms);
        out->length += (size_t)(end - start);
    }
}

struct label label_time(int64_t time_ms)
{
    if (time_ms == TIME_NONE)
        return (struct label){"none"};
    if (time_ms == TIME_END)
        return (struct label){"the end of time"};
    struct label label = {0};
    write_iso(label.text, time_ms);
    return label;
}

/* Takes one term, such as 1.5h. */
static bool take_duration_term(const char **text, int64_t *term_ms)
{
    static const struct {
        const char *name;
        int64_t length_ms;
    } units[] = {{"ms", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}, {"d", DAY_MS}};
    struct slice digits = {*text, strspn(*text, "0123456789.")};
    const char *unit = *text + digits.length;
    struct number count;
    if (!number_parse(digits, '.', &count))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strncmp(unit, units[i].name, strlen(units[i].name)) == 0) {
            *text = unit + strlen(units[i].name);
            return number_multiply(count, number_of(units[i].length_ms), &count) &&
                   number_floor(count, 0, term_ms) && number_compare(count, number_of(*term_ms)) == 0;
        }
    }
    return false;
}

bool duration_parse(const char *text, int64_t *span_ms)
{
    bool negative = *text == '-';
    text += negative;
    int64_t total_ms = 0;
    do {
        int64_t term_ms;
        if (!take_duration_term(&text, &term_ms) || term_ms > DURATION_LIMIT_MS - total_ms)
            return false;
        total_ms += term_ms;
    } while (*text);
    *span_ms = negative ? -total_ms : total_ms;
    return true;
}
