/* What wmstream says about itself, written from the tables of flags and settings. */
#pragma once

#include "base/buffer.h"

void help_write_usage(struct buffer *out);
void help_write_settings(struct buffer *out);
