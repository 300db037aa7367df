/* A look at a job's input, to catch mistakes in the job: a misspelt field, a wrong unit of time,
 * a format that fits no record. It only ever produces messages, so it may look at as little as it likes. */
#pragma once

#include "format/decoder.h"

struct survey;

struct survey *survey_create(const struct decoder *decoder);
void survey_free(struct survey *survey);

/* Takes in a decoded batch. Close to free once it has seen the first few hundred records. */
void survey_add(struct survey *survey, struct batch *batch);

/* An ERROR_USAGE if the records so far show a plain mistake: a field that is not in the header, or
 * that no record has while they have a near miss. The message names the setting and the fix. */
bool survey_approve(const struct survey *survey, struct error *error);

/* Appends the next warning not given yet, and returns true; or false if there is none. Warnings
 * that more input might disprove wait until enough has been seen, or until `ended`. */
bool survey_next_warning(struct survey *survey, bool ended, struct buffer *warning);

/* For `wmstream check`, some indented lines: the layout found, each field with its types and an
 * example, the range of times, how far out of order they were, and what was rejected and why. */
void survey_describe(const struct survey *survey, struct buffer *out);
