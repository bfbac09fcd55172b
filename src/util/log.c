#include "util/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/clock.h"
#include "util/text.h"

/* This is global because the process has only one standard error. */
static bool is_json;

void log_as_json(void)
{
    is_json = true;
}

void log_message(enum log_level level, const char *format, ...)
{
    static const char *const levels[] = {"info", "warning", "error"};
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    struct buffer line = {0};
    struct time_text time = clock_format(clock_wall_us() / 1000);
    if (is_json) {
        buffer_format(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":", time.text,
                      levels[level]);
        text_add_json(&line, slice_of_text(message));
        buffer_add_byte(&line, '}');
    } else {
        buffer_format(&line, "%s %s ", time.text, levels[level]);
        text_add_printable(&line, slice_of_text(message));
    }
    buffer_add_byte(&line, '\n');
    fwrite(line.data, 1, line.size, stderr);
    buffer_free(&line);
}
