#include "metrics/exposition.h"

#include <inttypes.h>

void exposition_add_head(struct buffer *to, const char *name, const char *type, const char *help)
{
    buffer_format(to, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_add_label(struct buffer *to, const char *name, const char *value)
{
    buffer_format(to, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            buffer_add_byte(to, '\\');
        buffer_add_byte(to, *value == '\n' ? 'n' : (uint8_t)*value);
    }
    buffer_add_byte(to, '"');
}

void exposition_add_count(struct buffer *to, uint64_t count)
{
    buffer_format(to, " %" PRIu64 "\n", count);
}

void exposition_add_seconds(struct buffer *to, uint64_t duration_us)
{
    buffer_format(to, " %" PRIu64, duration_us / 1000000);
    if (duration_us % 1000000 != 0)
        buffer_format(to, ".%06" PRIu64, duration_us % 1000000);
    buffer_add_byte(to, '\n');
}

void exposition_add_single(struct buffer *to, const char *name, const char *type, const char *help,
                           uint64_t count)
{
    exposition_add_head(to, name, type, help);
    buffer_add_text(to, name);
    exposition_add_count(to, count);
}
