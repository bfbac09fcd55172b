#include "source/http/url.h"

#include "util/macros.h"

/* Takes off what precedes the first `separator`, or everything, and the separator too. */
static struct slice take_until(struct slice *text, char separator)
{
    const uint8_t *end = text->data + text->size;
    const uint8_t *at = memchr(text->data, separator, text->size);
    struct slice taken = slice_between(text->data, at ? at : end);
    *text = slice_between(at ? at + 1 : end, end);
    return taken;
}

static struct slice without_origin(struct slice path)
{
    if (path.size == 0 || path.data[0] == '/')
        return path;
    const uint8_t *end = path.data + path.size;
    const uint8_t *mark = memmem(path.data, path.size, "://", 3);
    if (!mark)
        return path;
    const uint8_t *start = memchr(mark + 3, '/', (size_t)(end - mark - 3));
    return start ? slice_between(start, end) : slice_of_text("/");
}

struct url url_split(struct slice target)
{
    struct slice rest = take_until(&target, '#');
    struct slice path = take_until(&rest, '?');
    return (struct url){without_origin(path), rest};
}

bool url_match(struct slice path, const char *pattern, struct slice captures[URL_CAPTURES_MAX])
{
    const uint8_t *at = path.data;
    const uint8_t *end = path.data + path.size;
    for (size_t count = 0; *pattern; pattern++) {
        if (*pattern == '*') {
            const uint8_t *start = at;
            while (at < end && *at != '/')
                at++;
            assert(count < URL_CAPTURES_MAX);
            captures[count++] = slice_between(start, at);
        } else if (at == end || *at++ != (uint8_t)*pattern) {
            return false;
        }
    }
    return at == end;
}

bool url_next_parameter(struct slice *query, struct slice *name, struct slice *value)
{
    if (query->size == 0)
        return false;
    *value = take_until(query, '&');
    *name = take_until(value, '=');
    return true;
}

bool url_find_parameter(struct slice query, const char *name, struct slice *value)
{
    for (struct slice its_name, its_value; url_next_parameter(&query, &its_name, &its_value);) {
        if (slice_is(its_name, name)) {
            *value = its_value;
            return true;
        }
    }
    return false;
}

static enum url_status decode(struct slice text, uint8_t plus, uint8_t *to, size_t capacity,
                              size_t *size)
{
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i] == '+' ? plus : text.data[i];
        if (byte == '%') {
            if (!text_read_url_escape(slice_of(text.data + i, text.size - i), &byte))
                return URL_BAD_ESCAPE;
            i += URL_ESCAPE_BYTES - 1;
        }
        if (*size == capacity)
            return URL_TOO_LONG;
        to[(*size)++] = byte;
    }
    return URL_DECODED;
}

enum url_status url_decode(struct slice text, uint8_t *to, size_t capacity, size_t *size)
{
    return decode(text, '+', to, capacity, size);
}

enum url_status url_decode_form(struct slice text, uint8_t *to, size_t capacity, size_t *size)
{
    return decode(text, ' ', to, capacity, size);
}

struct excerpt url_excerpt(struct slice text)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '?' && text.data[size] != '&')
        size++;
    return text_excerpt(slice_of(text.data, MIN(size + 1, text.size)));
}
