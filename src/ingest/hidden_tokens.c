#include "ingest/hidden_tokens.h"

#include <ctype.h>

#include "codec/csv/split.h"
#include "codec/json/grammar.h"
#include "util/text.h"

/* A token is long from this size on, and a little earlier if it has both letters and digits. */
#define LONG_BYTES 12
#define LONG_MIXED_BYTES 10

static bool is_long_token(const char *token)
{
    bool has_letter = false, has_digit = false;
    for (const char *at = token; *at; at++) {
        has_letter |= isalpha((uint8_t)*at) != 0;
        has_digit |= isdigit((uint8_t)*at) != 0;
    }
    return strlen(token) >= (has_letter && has_digit ? LONG_MIXED_BYTES : LONG_BYTES);
}

bool tokens_may_be_in(const struct stream *stream, struct slice text)
{
    const struct names *tokens = &stream->access.tokens;
    if (tokens->count == 0 || text.size == 0)
        return false;
    for (size_t i = 0; i < tokens->count; i++)
        if (memmem(text.data, text.size, tokens->items[i], strlen(tokens->items[i])))
            return true;
    return memchr(text.data, '\\', text.size) || memchr(text.data, '%', text.size);
}

bool tokens_are_in_key(const struct stream *stream, struct slice key)
{
    const struct names *tokens = &stream->access.tokens;
    for (size_t i = 0; key.size >= LONG_MIXED_BYTES && i < tokens->count; i++) {
        const char *token = tokens->items[i];
        if (memmem(key.data, key.size, token, strlen(token)) && is_long_token(token))
            return true;
    }
    return false;
}

bool tokens_were_in_key(struct slice key)
{
    size_t run = 0;
    for (size_t i = 0; i < key.size && run < LONG_MIXED_BYTES; i++)
        run = key.data[i] == '*' ? run + 1 : 0;
    return run == LONG_MIXED_BYTES;
}

/* Spellings */

static bool is_hex_of(const uint8_t *at, const uint8_t *end, uint8_t c)
{
    static const char digits[] = "0123456789abcdef";
    return end - at >= 2 && tolower(at[0]) == digits[c >> 4] && tolower(at[1]) == digits[c & 15];
}

/* The end of the character `c` at `at`, however it is spelt; or NULL. JSON within a JSON string has
 * up to three backslashes where it had one. */
static uint8_t *skip_character(uint8_t *at, const uint8_t *end, uint8_t c)
{
    if (at < end && *at == '%' && is_hex_of(at + 1, end, c))
        return at + 3;
    uint8_t *after = at;
    while (after < end && *after == '\\' && after - at < 3)
        after++;
    if (after > at && end - after > 3 && memcmp(after, "u00", 3) == 0 &&
        is_hex_of(after + 3, end, c))
        return after + 5;
    if (c == '\\')
        return after > at ? at + MIN(after - at, 2) : NULL;
    if (c != '/' && c != '"')
        after = at;
    return after < end && *after == c ? after + 1 : NULL;
}

/* The end of the token at `at`, or NULL. */
static uint8_t *skip_token(uint8_t *at, const uint8_t *end, const char *token)
{
    if (*at != (uint8_t)token[0] && *at != '\\' && *at != '%')
        return NULL;
    if (slice_starts_with(slice_between(at, end), token))
        return at + strlen(token);
    while (at && *token)
        at = skip_character(at, end, (uint8_t)*token++);
    return at;
}

/* Fields that the stream reads */

/* Whether the name is a step of the path. */
static bool is_in_path(const char *path, struct slice name)
{
    for (const char *at = path; at && *at; at += *at != '\0') {
        size_t size = strcspn(at, ".[]\"'");
        if (size > 0 && csv_names_alike(slice_of(at, size), name))
            return true;
        at += size;
    }
    return path && slice_is(name, path);
}

static bool features_read(const struct feature *features, size_t count, struct slice name)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < features[i].from_count; j++)
            if (is_in_path(features[i].from[j], name))
                return true;
        if (slice_is(name, features[i].name))
            return true;
    }
    return false;
}

static bool rules_read(const struct match_rules *rules, struct slice name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (is_in_path(rules->items[i].name, name))
            return true;
    return false;
}

static bool is_read(const struct stream *stream, struct slice name)
{
    return name.size > 0 &&
           (features_read(&stream->key, 1, name) ||
            features_read(stream->steps, stream->step_count, name) ||
            features_read(stream->context, stream->context_count, name) ||
            is_in_path(stream->dedupe_by, name) || rules_read(&stream->skip, name) ||
            rules_read(&stream->close.when, name) || slice_is(name, "_end"));
}

/* Events */

static bool ends_with(const uint8_t *start, const uint8_t *at, const char *text)
{
    size_t size = strlen(text);
    return (size_t)(at - start) >= size && slice_is_caseless(slice_of(at - size, size), text);
}

static bool is_labelled(struct slice text, const uint8_t *at, const uint8_t *after)
{
    return (after == text.data + text.size || !isalnum(*after)) &&
           (ends_with(text.data, at, "token=") || ends_with(text.data, at, "bearer "));
}

void tokens_hide_in_text(const struct stream *stream, uint8_t *text, size_t size)
{
    const struct names *tokens = &stream->access.tokens;
    const uint8_t *end = text + size;
    for (size_t i = 0; i < tokens->count; i++) {
        bool is_long = is_long_token(tokens->items[i]);
        size_t backslashes = 0;
        for (uint8_t *at = text; at < end; backslashes = *at++ == '\\' ? backslashes + 1 : 0) {
            uint8_t *after = skip_token(at, end, tokens->items[i]);
            if (!after || !(is_long || is_labelled(slice_of(text, size), at, after)))
                continue;
            /* Half an escape would spoil the whole string. */
            uint8_t *first = at - backslashes % 2;
            memset(first, '*', (size_t)(after - first));
        }
    }
}

static void hide_whole(const struct stream *stream, const char *blamed, struct slice name,
                       uint8_t *text, size_t size)
{
    const struct names *tokens = &stream->access.tokens;
    for (size_t i = 0; size > 0 && i < tokens->count; i++)
        if (skip_token(text, text + size, tokens->items[i]) == text + size &&
            (!is_read(stream, name) || is_in_path(blamed, name)))
            memset(text, '*', size);
}

void tokens_hide_in_value(const struct stream *stream, const char *blamed, struct slice name,
                          uint8_t *text, size_t size)
{
    hide_whole(stream, blamed, name, text, size);
    tokens_hide_in_text(stream, text, size);
}

void tokens_hide_in_json(const struct stream *stream, const char *blamed, uint8_t *text,
                         size_t size)
{
    uint8_t *end = text + size;
    struct slice name = slice_of(text, 0);
    for (uint8_t *at = text; at < end && (at = memchr(at, '"', (size_t)(end - at)));) {
        uint8_t *start = ++at;
        while (at < end && *at != '"')
            at += *at == '\\' && end - at > 1 ? 2 : 1;
        size_t length = (size_t)(at - start);
        at += at < end;
        while (at < end && json_is_space(*at))
            at++;
        if (at < end && *at == ':')
            name = slice_of(start, length);
        else
            hide_whole(stream, blamed, name, start, length);
    }
    tokens_hide_in_text(stream, text, size);
}

/* Remarks */

void tokens_hide_in_name(const struct stream *stream, char *name)
{
    const struct names *tokens = &stream->access.tokens;
    for (size_t i = 0; i < tokens->count; i++) {
        size_t length = strlen(tokens->items[i]);
        for (char *at = name; (at = strstr(at, tokens->items[i])); at += length)
            memset(at, '*', length);
    }
}

/* A message quotes an excerpt, which may end in the middle of a token. */
void tokens_hide_in_message(const struct stream *stream, char *message)
{
    const struct names *tokens = &stream->access.tokens;
    tokens_hide_in_name(stream, message);
    tokens_hide_in_text(stream, (uint8_t *)message, strlen(message));
    for (char *cut = message; (cut = strstr(cut, "...")); cut++) {
        for (size_t i = 0; i < tokens->count; i++) {
            size_t length = MIN(strlen(tokens->items[i]), (size_t)(cut - message));
            while (length > 0 && memcmp(cut - length, tokens->items[i], length) != 0)
                length--;
            memset(cut - length, '*', length);
        }
    }
}
