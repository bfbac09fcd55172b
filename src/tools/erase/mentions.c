#include "tools/erase/mentions.h"

#include <ctype.h>

#include "codec/json/escape.h"
#include "schema/base64.h"
#include "util/text.h"
#include "util/wire.h"

/* A line's own JSON, an envelope, JSON in one of its strings, and base64 in that, with one spare.
 */
#define LAYERS_MAX 5
/* Any word decodes as base64, so bytes that are not text count only if there are so many. */
#define BINARY_BYTES_MIN 12

static bool search(struct erase_keys *keys, struct slice text, unsigned layers);

bool mentions_in_binary(struct erase_keys *keys, struct slice bytes)
{
    for (size_t i = 0; i < keys->size_count; i++) {
        uint8_t head[VARINT_MAX];
        size_t size = keys->sizes[i], head_size = (size_t)(varint_put(head, size) - head);
        const uint8_t *end = bytes.data + bytes.size;
        for (const uint8_t *at = bytes.data; (at = memmem(at, (size_t)(end - at), head, head_size));
             at++)
            if ((size_t)(end - at) >= head_size + size &&
                erase_keys_find(keys, slice_of(at + head_size, size)))
                return true;
    }
    return false;
}

static bool is_within_word(struct slice text, size_t at)
{
    return at > 0 && at < text.size && isalnum(text.data[at - 1]) && isalnum(text.data[at]);
}

static bool has_key_at(struct erase_keys *keys, struct slice text, size_t at)
{
    for (size_t i = 0; i < keys->size_count; i++) {
        size_t size = keys->sizes[i];
        if (size <= text.size - at && !is_within_word(text, at + size) &&
            erase_keys_find(keys, slice_of(text.data + at, size)))
            return true;
    }
    return false;
}

static bool has_word(struct erase_keys *keys, struct slice text)
{
    for (size_t at = 0; at < text.size; at++) {
        if (is_within_word(text, at))
            continue;
        while (keys->feature->type == FEATURE_INT64 && text.data[at] == '0' && at + 1 < text.size &&
               isdigit(text.data[at + 1]))
            at++;
        if (has_key_at(keys, text, at))
            return true;
    }
    return false;
}

/* Each of these resolves one escape at the start of `text`, into at most as many bytes. It returns
 * the size of the escape, or 0 if there is none. */
typedef size_t escape_reader(struct slice text, struct buffer *to);

static size_t read_json_escape(struct slice text, struct buffer *to)
{
    if (text.data[0] != '\\' || text.size < 2)
        return 0;
    bool is_pair = text.size >= 12 && tolower(text.data[2]) == 'd' && text.data[6] == '\\' &&
                   text.data[7] == 'u';
    size_t size = text.data[1] != 'u' ? 2 : is_pair ? 12 : 6;
    uint8_t *end = size <= text.size
                       ? json_unescape(slice_of(text.data, size), buffer_reserve(to, size))
                       : NULL;
    if (!end)
        return 0;
    buffer_commit(to, end);
    return size;
}

static size_t read_url_escape(struct slice text, struct buffer *to)
{
    uint8_t byte;
    if (!text_read_url_escape(text, &byte))
        return 0;
    buffer_add_byte(to, byte);
    return URL_ESCAPE_BYTES;
}

/* A form writes a space as a plus. */
static size_t read_form_escape(struct slice text, struct buffer *to)
{
    if (text.data[0] != '+')
        return read_url_escape(text, to);
    buffer_add_byte(to, ' ');
    return 1;
}

static size_t read_csv_escape(struct slice text, struct buffer *to)
{
    if (!slice_starts_with(text, "\"\""))
        return 0;
    buffer_add_byte(to, '"');
    return 2;
}

static bool search_unescaped(struct erase_keys *keys, struct slice text, const char *sign,
                             escape_reader *read_escape, unsigned layers)
{
    if (!memmem(text.data, text.size, sign, strlen(sign)))
        return false;
    struct buffer plain = {0};
    bool has_escape = false;
    for (size_t at = 0; at < text.size;) {
        size_t size = read_escape(slice_of(text.data + at, text.size - at), &plain);
        if (size == 0)
            buffer_add_byte(&plain, text.data[at]);
        has_escape |= size > 0;
        at += MAX(size, 1);
    }
    bool is_found = has_escape && search(keys, buffer_slice(&plain), layers);
    buffer_free(&plain);
    return is_found;
}

static bool is_base64_digit(uint8_t byte)
{
    return isalnum(byte) || byte == '+' || byte == '/' || byte == '-' || byte == '_';
}

static bool search_base64(struct erase_keys *keys, struct slice text, unsigned layers)
{
    struct buffer scratch = {0};
    bool is_found = false;
    for (size_t at = 0; at < text.size && !is_found; at++) {
        struct slice run = slice_of(text.data + at, 0);
        for (; at < text.size && is_base64_digit(text.data[at]); at++)
            run.size++;
        run.size -= run.size % 4 == 1; /* it was cut */
        if (run.size == 0)
            continue;
        uint8_t *to = buffer_reserve(&scratch, run.size);
        struct slice bytes = slice_of(to, base64_decoded_size(run));
        is_found = base64_decode(run, to) &&
                   (bytes.size >= BINARY_BYTES_MIN || text_is_utf8(bytes)) &&
                   (mentions_in_binary(keys, bytes) || search(keys, bytes, layers));
    }
    buffer_free(&scratch);
    return is_found;
}

static bool search(struct erase_keys *keys, struct slice text, unsigned layers)
{
    if (has_word(keys, text))
        return true;
    if (layers-- == 0)
        return false;
    /* Nothing that is beneath these two is escaped again. */
    return search_unescaped(keys, text, "\"\"", read_csv_escape, 0) ||
           search_unescaped(keys, text, "+", read_form_escape, 0) ||
           search_unescaped(keys, text, "\\", read_json_escape, layers) ||
           search_unescaped(keys, text, "%", read_url_escape, layers) ||
           search_base64(keys, text, layers);
}

bool mentions_in_text(struct erase_keys *keys, struct slice text)
{
    return search(keys, text, LAYERS_MAX);
}
