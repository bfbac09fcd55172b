#include "source/http/credential.h"

#include "codec/json/envelope.h"
#include "codec/json/escape.h"
#include "schema/base64.h"
#include "source/http/url.h"

/* Whole groups of base64 that hold the longest token and its colon. The password is never read. */
#define BASIC_GROUPS (ACCESS_TOKEN_MAX / 3 + 1)

static bool take_scheme(struct slice *header, const char *scheme)
{
    size_t size = strlen(scheme);
    if (header->size <= size || header->data[size] != ' ' ||
        !slice_is_caseless(slice_of(header->data, size), scheme))
        return false;
    while (size < header->size && header->data[size] == ' ')
        size++;
    *header = slice_of(header->data + size, header->size - size);
    return true;
}

static struct slice read_basic(struct credential *room, struct slice text)
{
    text.size = MIN(text.size, (size_t)BASIC_GROUPS * 4);
    size_t size = base64_decode(text, room->bytes) ? base64_decoded_size(text) : 0;
    const uint8_t *colon = memchr(room->bytes, ':', size);
    return slice_between(room->bytes, colon ? colon : room->bytes + size);
}

struct slice credential_read_parameter(struct credential *room, struct slice query,
                                       const char *name)
{
    struct slice text;
    size_t size;
    bool is_there = url_find_parameter(query, name, &text) &&
                    url_decode(text, room->bytes, ACCESS_TOKEN_MAX, &size) == URL_DECODED;
    return slice_of(room->bytes, is_there ? size : 0);
}

struct slice credential_read(struct credential *room, struct slice authorization,
                             struct slice query)
{
    struct slice token = {0};
    if (take_scheme(&authorization, "bearer"))
        token = authorization;
    else if (take_scheme(&authorization, "basic"))
        token = read_basic(room, authorization);
    return token.size > 0 && token.size <= ACCESS_TOKEN_MAX
               ? token
               : credential_read_parameter(room, query, "token");
}

/* What stands between the quotes. Empty if the field is absent, or is not text. */
static struct slice find_text(struct slice body, const char *path, struct budget_arena *arena)
{
    struct slice value;
    bool is_text = envelope_find(body, path, arena, &value) == PATH_FOUND && value.data[0] == '"';
    return is_text ? slice_of(value.data + 1, value.size - 2) : slice_of(body.data, 0);
}

struct slice credential_read_field(struct credential *room, struct slice body, const char *path,
                                   struct reservation *reservation)
{
    struct budget_arena arena = {.reservation = reservation};
    struct slice text = find_text(body, path, &arena);
    const uint8_t *end = text.size <= sizeof room->bytes ? json_unescape(text, room->bytes) : NULL;
    budget_arena_clear(&arena);
    return slice_between(room->bytes, end ? end : room->bytes);
}

void credential_hide_field(struct slice body, const char *path, struct reservation *reservation)
{
    struct budget_arena arena = {.reservation = reservation};
    struct slice text = find_text(body, path, &arena);
    if (text.size > 0)
        memset((uint8_t *)text.data, '*', text.size);
    budget_arena_clear(&arena);
}
