/* Printing a plan as a config, with a comment at each guess. Text from the sample appears only in
 * quotes, escaped so that it stays on its line and names no environment variable. Pure. */
#pragma once

#include "tools/infer/plan.h"

/* `checks` is comment lines to put above the stream, and `window` those to put within it. */
void plan_print(struct buffer *to, const struct plan *plan, const char *checks, const char *window);
