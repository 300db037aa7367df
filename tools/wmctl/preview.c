#include "preview.h"

#include "base/key.h"
#include "format/results.h"

enum {
    WINDOWS_MEMORY_BYTES = 24 << 20
};

struct previewer {
    const struct view *view;
    const struct preview *preview;
    struct store *store;
    struct aggregator *aggregator;
    struct results *results;
    struct lines lines;
};

static bool pass_on(struct previewer *previewer, const struct row *row, struct error *error)
{
    const struct preview *preview = previewer->preview;
    bool ok = true;
    for (size_t i = 0; ok && i < previewer->lines.count; i++) {
        struct slice line = lines_text(&previewer->lines, i);
        line.length--;
        ok = preview->receive(preview->context, preview->ranked ? NULL : row, line, error);
    }
    lines_clear(&previewer->lines);
    return ok;
}

static bool receive_row(void *context, const struct row *row, struct error *error)
{
    struct previewer *previewer = context;
    results_add(previewer->results, row, &previewer->lines);
    return pass_on(previewer, row, error);
}

static bool previewer_open(struct previewer *previewer, struct view *view, struct error *error)
{
    const struct query *query = view->job->query;
    previewer->view = view;
    previewer->aggregator = aggregator_create(query->calls, query->call_count);
    return view_open_store(view, &previewer->store, error);
}

static void previewer_close(struct previewer *previewer)
{
    if (previewer->store)
        store_close(previewer->store);
    aggregator_free(previewer->aggregator);
    lines_free(&previewer->lines);
}

static bool open_windows(struct previewer *previewer, struct windows **windows, struct error *error)
{
    struct windows_options options = {
        .settings = &previewer->view->job->window,
        .aggregator = previewer->aggregator,
        .store = previewer->store,
        .watermark_ms = previewer->view->manifest.progress.watermark_ms,
        .memory_bytes = WINDOWS_MEMORY_BYTES,
        .whole_windows = previewer->view->job->top_count > 0,
        .receiver = {receive_row, previewer},
    };
    return windows_open(&options, windows, error);
}

static bool preview_key(struct previewer *previewer, const struct slice *key, struct error *error)
{
    struct windows *windows;
    if (!open_windows(previewer, &windows, error))
        return false;
    bool ok = windows_preview(windows, key, previewer->preview->within, error);
    windows_close(windows);
    results_flush(previewer->results, &previewer->lines);
    return ok && pass_on(previewer, NULL, error);
}

/* What the text means in JSON, if it means something other than a string. */
static bool read_literal(struct slice text, struct value *value)
{
    struct number number;
    if (number_parse(text, '.', &number))
        *value = value_of_number(number);
    else if (slice_equal(text, slice_of("true")) || slice_equal(text, slice_of("false")))
        *value = value_of_boolean(text.data[0] == 't');
    else if (slice_equal(text, slice_of("null")))
        *value = (struct value){0};
    else if (text.data[0] == '{' || text.data[0] == '[')
        *value = (struct value){.type = VALUE_JSON, .text = text};
    else
        return false;
    return true;
}

/* A command line has no types, so 42 finds both the number and the text. `key` holds the parts
 * before `part`. */
static bool preview_readings(struct previewer *previewer, struct buffer *key, size_t part,
                             struct error *error)
{
    const struct strings *keys = &previewer->preview->keys;
    if (part == keys->count)
        return preview_key(previewer, &(struct slice){key->data, key->length}, error);
    struct slice text = slice_of(keys->items[part]);
    struct value readings[] = {{.type = VALUE_NULL}, value_of_text(text)};
    bool ok = true;
    for (size_t i = !read_literal(text, &readings[0]), length = key->length; ok && i < COUNT_OF(readings);
         i++) {
        key->length = length;
        key_append(key, &readings[i]);
        ok = preview_readings(previewer, key, part + 1, error);
    }
    return ok;
}

static bool check_keys(const struct query *query, size_t given, struct error *error)
{
    if (given == 0 || given == query->key_count)
        return true;
    if (query->key_count == 0)
        return error_set(error, ERROR_USAGE, "this job has no key, so leave out --key");
    struct buffer example = {0};
    for (size_t i = 0; i < query->key_count; i++)
        buffer_printf(&example, " --key <%s>", query->keys[i].name);
    error_describe(error, ERROR_USAGE, "give --key once for each part of this job's key:%s",
                   buffer_string(&example));
    buffer_free(&example);
    return false;
}

static bool preview_rows(struct previewer *previewer, struct error *error)
{
    const struct job *job = previewer->view->job;
    const struct preview *preview = previewer->preview;
    struct sink_settings sink = {
        .type = SINK_STDOUT, .format = LINES_JSON, .time_format.style = preview->time_style};
    struct printer *printer = printer_create(STREAM_OUTPUT, &sink, &job->window, job->query);
    previewer->results = results_create(job->query, preview->ranked ? (size_t)job->top_count : 0, printer);
    struct buffer key = {0};
    bool ok = preview->keys.count ? preview_readings(previewer, &key, 0, error)
                                  : preview_key(previewer, NULL, error);
    buffer_free(&key);
    results_free(previewer->results);
    printer_free(printer);
    return ok;
}

bool preview_run(struct view *view, const struct preview *preview, struct error *error)
{
    if (view->job->window.type == WINDOW_NONE)
        return true;
    if (!check_keys(view->job->query, preview->keys.count, error))
        return false;
    struct previewer previewer = {.preview = preview};
    bool ok = previewer_open(&previewer, view, error) && preview_rows(&previewer, error);
    previewer_close(&previewer);
    return ok;
}

bool preview_verify(struct view *view, uint64_t *entry_count, struct error *error)
{
    struct previewer previewer = {0};
    struct windows *windows;
    *entry_count = 0;
    bool ok = previewer_open(&previewer, view, error);
    if (ok && view->job->window.type != WINDOW_NONE && (ok = open_windows(&previewer, &windows, error))) {
        ok = windows_verify(windows, entry_count, error);
        windows_close(windows);
    }
    previewer_close(&previewer);
    return ok;
}
