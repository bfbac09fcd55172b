/* Quoting for output that people read on a terminal and programs parse. Pure. */
#pragma once

#include "util/buffer.h"

/* Adds a string that JSON and YAML both read as `text`, and that holds nothing which a terminal or
 * a YAML comment would act on. A byte that is not UTF-8 becomes U+FFFD. */
void quote_add(struct buffer *to, struct slice text);
