/* The JSON Schema (draft 7) of a job file, for editors. Each setting also has "x-change": how it may
 * change once the job has state. */
#pragma once

#include "base/buffer.h"

void json_schema_write(struct buffer *out);
