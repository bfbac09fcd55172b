#include "source/http/cors.h"

static bool is_printable(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ' || text.data[i] > '~')
            return false;
    return text.size > 0;
}

bool cors_allows(const struct names *origins, struct slice origin)
{
    for (size_t i = 0; i < origins->count; i++)
        if (slice_is(origin, origins->items[i]) ||
            strcmp(origins->items[i], ACCESS_ANY_ORIGIN) == 0)
            return origin.size <= CORS_ORIGIN_MAX && is_printable(origin);
    return false;
}

void cors_add_headers(struct buffer *to, struct slice origin)
{
    buffer_add_text(to, "Access-Control-Allow-Origin: ");
    buffer_add_slice(to, origin);
    buffer_add_text(to, "\r\nAccess-Control-Allow-Credentials: true\r\n"
                        "Access-Control-Expose-Headers: Retry-After\r\n"
                        "Vary: Origin\r\n");
}

void cors_add_preflight_headers(struct buffer *to, struct slice names)
{
    /* Two hours is the most that Chromium honours. The request itself is checked again anyway. */
    buffer_add_text(to, "Access-Control-Allow-Methods: POST\r\nAccess-Control-Max-Age: 7200\r\n");
    /* Each SDK has headers of its own, and new ones with new versions. None can do harm here. */
    if (is_printable(names))
        buffer_format(to, "Access-Control-Allow-Headers: %.*s\r\n", SLICE_PRINTF(names));
}
