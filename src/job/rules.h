/* Settings that are each fine, but cannot work together. */
#pragma once

#include "job/storage.h"

/* Looks at no file. */
bool rules_check(const struct job *job, struct error *error);
