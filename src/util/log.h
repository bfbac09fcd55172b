/* Log messages: the lines that an operator reads on standard error.
 *
 * A message is always one line, whatever its arguments hold. Any thread may call log_message(). */
#pragma once

#include "util/macros.h"

enum log_level {
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
};

/* From here on each line is a JSON object. Call before any thread is started. */
void log_as_json(void);

void log_message(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);
