/* Reports: the lines that an operator reads on standard error. ("Log" means the event log here.)
 *
 * A report is always one line, whatever its arguments hold. Any thread may call these. */
#pragma once

#include "util/macros.h"

enum report_level {
    REPORT_INFO,
    REPORT_WARNING,
    REPORT_ERROR,
};

/* From here on each line is a JSON object. Call before any thread is started. */
void report_as_json(void);

void report(enum report_level level, const char *format, ...) PRINTF_LIKE(2, 3);
