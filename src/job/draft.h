/* A job's document as the user gave it, unchecked: the job file if there is one, then the flags. */
#pragma once

#include "job/arguments.h"
#include "job/storage.h"

/* Zeroed, it is empty. */
struct draft {
    cJSON *document;
    struct origin origin;
    const char *file_as_typed; /* NULL for a job made of flags. */
    struct arena arena;
};

/* The arguments' first word is the verb. Free the draft either way. */
bool draft_compose(const struct arguments *arguments, struct draft *draft, struct error *error);
void draft_free(struct draft *draft);

/* Puts the state in JOB.state beside JOB.json, unless the document says where it goes. */
void draft_place_state(struct draft *draft);
