#include "source/http/credential.h"

#include "schema/base64.h"
#include "source/http/parser.h"
#include "source/http/url.h"

/* Whole groups of base64 that hold the longest token and its colon. The password is never read. */
#define BASIC_GROUPS (ACCESS_TOKEN_MAX / 3 + 1)

static bool take_scheme(struct slice *header, const char *scheme)
{
    size_t size = strlen(scheme);
    if (header->size <= size || header->data[size] != ' ' ||
        !http_token_is(slice_of(header->data, size), scheme))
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

static struct slice read_query(struct credential *room, struct slice query)
{
    struct slice text;
    size_t size;
    bool is_there = url_find_parameter(query, "token", &text) &&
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
    return token.size > 0 && token.size <= ACCESS_TOKEN_MAX ? token : read_query(room, query);
}
