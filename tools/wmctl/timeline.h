/* The open windows, drawn against the watermark. */
#pragma once

#include "preview.h"

/* `preview` says which rows count. As JSON, each window is one object and nothing is drawn. */
bool timeline_print(struct view *view, struct preview preview, bool json, struct error *error);
