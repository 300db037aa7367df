#include "data/zone.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "data/calendar.h"
#include "data/zone_rules.h"

/* What libc said of one UTC day. No zone changes its offset twice in a day. */
struct known_day {
    int32_t day;
    uint32_t selection; /* It is stale unless this is the zone's. */
    int32_t change_ms;  /* Since the day began. */
    int32_t before_ms, after_ms;
};

enum {
    KNOWN_DAYS = 1024
};

static struct {
    uint32_t selection; /* Counts the calls of zone_select. */
    bool shifted;       /* Not UTC. */
    char *inherited;    /* TZ as the process found it, or NULL. */
} zone;

/* localtime_r takes a lock, so each thread remembers the answers it has had. */
static _Thread_local struct known_day known_days[KNOWN_DAYS];

/* libc takes a name that it cannot find for UTC, and says nothing. */
static bool zone_exists(const char *name)
{
    char *path = name[0] == '/' ? string_copy(name) : string_format("%s/%s", zone_directory(), name);
    FILE *file = fopen(path, "rbe");
    free(path);
    if (!file)
        return false;
    char magic[4];
    bool exists = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", sizeof magic) == 0;
    fclose(file);
    return exists;
}

/* TZ may also be empty, or spell out its rules, as in CET-1CEST. */
static bool variable_is_usable(const char *variable)
{
    if (!variable)
        return true;
    variable += variable[0] == ':';
    return !*variable || strcmp(variable, "UTC") == 0 || strpbrk(variable, "0123456789") ||
           zone_exists(variable);
}

/* Spells Java's GMT+08:00 as TZ would, which counts westwards. */
static bool spell_fixed_zone(const char *name, struct label *variable)
{
    bool is_fixed = fnmatch("GMT[+-][01][0-9]:[0-5][0-9]", name, 0) == 0;
    if (is_fixed)
        snprintf(variable->text, sizeof variable->text, "<%.3s%.2s>%c%.5s", name + 3, name + 7,
                 name[3] == '+' ? '-' : '+', name + 4);
    return is_fixed;
}

bool zone_select(const char *name, struct error *error)
{
    if (zone.selection == 0 && !zone.inherited)
        zone.inherited = string_copy(getenv("TZ"));
    bool utc = strcasecmp(name, "UTC") == 0, local = strcmp(name, "local") == 0;
    if (local && !variable_is_usable(zone.inherited))
        return error_usage(error,
                           "the local time zone, TZ=%s, is unknown; correct TZ, or name a zone such as "
                           "Europe/Berlin (old names such as US/Eastern may need the package tzdata-legacy)",
                           zone.inherited);
    struct label fixed;
    bool is_fixed = spell_fixed_zone(name, &fixed);
    if (!utc && !local && !is_fixed && (name[0] == '/' || strchr(name, '.') || !zone_exists(name)))
        return error_usage(error,
                           "unknown time zone \"%s\"; use UTC, local or an IANA name such as Europe/Berlin, "
                           "spelt as under %s (from the package tzdata; old names such as US/Eastern and "
                           "Asia/Calcutta may need tzdata-legacy as well)",
                           name, zone_directory());

    const char *variable = utc ? "UTC0" : local ? zone.inherited : is_fixed ? fixed.text : name;
    const char *in_force = getenv("TZ");
    bool is_same = in_force && variable ? strcmp(in_force, variable) == 0 : in_force == variable;
    if (zone.selection && is_same && zone.shifted == !utc)
        return true;
    if ((variable ? setenv("TZ", variable, 1) : unsetenv("TZ")) != 0)
        return error_system(error, "selecting the time zone %s", name);
    tzset();
    zone.selection++;
    zone.shifted = !utc;
    return true;
}

/* A zone file's last line gives its present rules, as TZ would. libc takes no file for UTC. */
static char *rules_of_file(const char *path)
{
    FILE *file = fopen(path, "rbe");
    char *line = NULL, *rules = string_copy("UTC");
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        free(rules);
        rules = slice_to_string((struct slice){line, strcspn(line, "\n")});
    }
    if (file)
        fclose(file);
    free(line);
    return rules;
}

/* A name has the zone's history too. But a host's file that is mounted on a container's /etc/localtime
 * takes the name of the image's UTC. */
static char *name_of_file(const char *path)
{
    char *target = realpath(path, NULL);
    const char *tail = target ? strstr(target, "/zoneinfo/") : NULL;
    char *name =
        tail && !strstr(tail, "UTC") ? string_copy(tail + strlen("/zoneinfo/")) : rules_of_file(path);
    free(target);
    return name;
}

char *zone_portable_name(void)
{
    const char *variable = getenv("TZ");
    variable = variable ? variable + (variable[0] == ':') : "/etc/localtime";
    return variable[0] == '/' ? name_of_file(variable)
                              : string_copy(*variable && zone.shifted ? variable : "UTC");
}

struct tm zone_break_down(int64_t time_ms)
{
    time_t seconds = floor_divide(time_ms, SECOND_MS);
    struct tm parts = {0};
    if (zone.shifted) {
        localtime_r(&seconds, &parts);
    } else {
        gmtime_r(&seconds, &parts);
        parts.tm_zone = "UTC";
    }
    return parts;
}

static int32_t ask_offset_ms(int64_t time_ms)
{
    return (int32_t)(zone_break_down(time_ms).tm_gmtoff * SECOND_MS);
}

static struct known_day learn_day(int64_t day)
{
    int64_t start_ms = day * DAY_MS, unchanged_ms = 0, changed_ms = DAY_MS;
    int32_t before_ms = ask_offset_ms(start_ms), after_ms = ask_offset_ms(start_ms + DAY_MS);
    while (before_ms != after_ms && changed_ms - unchanged_ms > 1) {
        int64_t middle_ms = (unchanged_ms + changed_ms) / 2;
        if (ask_offset_ms(start_ms + middle_ms) == before_ms)
            unchanged_ms = middle_ms;
        else
            changed_ms = middle_ms;
    }
    return (struct known_day){(int32_t)day, zone.selection, (int32_t)changed_ms, before_ms, after_ms};
}

static const struct known_day *know_day(int64_t day)
{
    struct known_day *known = &known_days[(uint64_t)day % KNOWN_DAYS];
    if (UNLIKELY(known->day != day || known->selection != zone.selection))
        *known = learn_day(day);
    return known;
}

int64_t zone_offset_ms(int64_t time_ms)
{
    if (!zone.shifted)
        return 0;
    int64_t day = floor_divide(time_ms, DAY_MS);
    const struct known_day *known = know_day(day);
    return time_ms - day * DAY_MS < known->change_ms ? known->before_ms : known->after_ms;
}

bool zone_is_utc(void)
{
    return !zone.shifted;
}

struct zone_change zone_change_near(int64_t time_ms)
{
    struct zone_change change = {time_ms, zone_offset_ms(time_ms - DAY_MS), zone_offset_ms(time_ms + DAY_MS)};
    if (LIKELY(change.before_ms == change.after_ms))
        return change;
    int64_t day = floor_divide(time_ms, DAY_MS) - 1;
    while (know_day(day)->after_ms != change.after_ms)
        day++;
    change.at_ms = day * DAY_MS + know_day(day)->change_ms;
    return change;
}

int64_t zone_instant_ms(int64_t local_ms)
{
    if (!zone.shifted)
        return local_ms;
    struct zone_change change = zone_change_near(local_ms);
    bool changed = local_ms - time_max(change.before_ms, change.after_ms) >= change.at_ms;
    return local_ms - (changed ? change.after_ms : change.before_ms);
}

int64_t zone_repeats_after_ms(int64_t time_ms)
{
    struct zone_change change = zone_change_near(time_ms);
    int64_t back_ms = change.before_ms - change.after_ms;
    return time_ms < change.at_ms && time_ms >= change.at_ms - back_ms ? back_ms : 0;
}

bool zone_has_name(struct slice name, int64_t time_ms, int64_t *offset_ms)
{
    for (int side = -1; zone.shifted && side <= 1; side += 2) {
        struct tm parts = zone_break_down(time_ms + side * DAY_MS);
        if (parts.tm_zone && slice_equal(name, slice_of(parts.tm_zone))) {
            *offset_ms = parts.tm_gmtoff * SECOND_MS;
            return true;
        }
    }
    return false;
}

/* Periods are numbered consecutively. Week 0 began on Monday, three days before 1970. */
static int64_t period_of_day(enum calendar_unit unit, int64_t day)
{
    if (unit != CALENDAR_MONTH)
        return unit == CALENDAR_WEEK ? floor_divide(day + 3, 7) : day;
    return date_to_months(date_of_days(day));
}

static int64_t period_start_ms(enum calendar_unit unit, int64_t period)
{
    int64_t day = unit == CALENDAR_WEEK ? period * 7 - 3 : period;
    if (unit == CALENDAR_MONTH)
        day = date_to_days(date_of_months(period));
    return zone_instant_ms(day * DAY_MS);
}

void zone_period(enum calendar_unit unit, int64_t time_ms, int64_t *start_ms, int64_t *end_ms)
{
    int64_t period = period_of_day(unit, floor_divide(time_ms + zone_offset_ms(time_ms), DAY_MS));
    /* Where the clocks change across midnight, the date on the wall can be a neighbouring period's. */
    while ((*end_ms = period_start_ms(unit, period + 1)) <= time_ms)
        period++;
    while ((*start_ms = period_start_ms(unit, period)) > time_ms) {
        *end_ms = *start_ms;
        period--;
    }
}
