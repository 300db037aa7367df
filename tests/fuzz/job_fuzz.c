/* Any text as a job file, and as a list of --set flags. A job that is accepted must come back unchanged
 * from the text that a checkpoint keeps. */
#include "fuzz.h"

#include <assert.h>

#include "aggregate/aggregate.h"
#include "job/assign.h"
#include "job/storage.h"

#define BASE "{\"source\": \"in.jsonl\", \"time\": \"ts\", \"window\": \"5s\", \"state\": \"state\"}"

static void check_stored(const struct job *job, const struct job *base)
{
    struct error error;
    struct job *stored, *interim;
    bool loads =
        job_from_stored(job->text, job->directory, "/state", aggregate_signature_at, &stored, &error);
    assert(loads && strcmp(stored->text, job->text) == 0);
    job_free(stored);

    bool fits = job_reconcile(job, base->text, &interim, &error);
    assert(fits || error.kind == ERROR_STATE);
    job_free(interim);
}

static void check_document(const cJSON *document, const struct job *base)
{
    struct error error;
    struct job *job;
    if (job_build(document, &base->storage->origin, aggregate_signature_at, &job, &error))
        check_stored(job, base);
    else
        assert(error.kind == ERROR_USAGE && error.message[0]);
    job_free(job);
}

/* Each line is a --set. */
static void check_assignments(struct slice text, const struct job *base)
{
    struct error error;
    cJSON *document;
    char *lines = slice_to_string(text);
    bool ok = document_parse(slice_of(BASE), &document, &error);
    for (char *rest = lines; ok && rest;) {
        char *value = strsep(&rest, "\n");
        const char *path = strsep(&value, "=");
        ok = assign_setting(document, path, value ? value : "", &error);
    }
    if (ok)
        check_document(document, base);
    cJSON_Delete(document);
    free(lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice text = {(const char *)data, size};
    struct error error;
    struct job *base;
    cJSON *document;
    if (!job_from_stored(BASE, "/jobs", "/state", aggregate_signature_at, &base, &error))
        abort();
    if (document_parse(text, &document, &error))
        check_document(document, base);
    check_assignments(text, base);
    cJSON_Delete(document);
    job_free(base);
    return 0;
}
