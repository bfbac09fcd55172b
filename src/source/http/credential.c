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

static void keep(struct credential *credential, struct slice token)
{
    if (token.size > sizeof credential->bytes)
        return;
    slice_put(credential->bytes, token);
    credential->size = token.size;
}

static void read_basic(struct credential *credential, struct slice text)
{
    uint8_t pair[BASIC_GROUPS * 3];
    text.size = MIN(text.size, (size_t)BASIC_GROUPS * 4);
    if (!base64_decode(text, pair))
        return;
    size_t size = base64_decoded_size(text);
    const uint8_t *colon = memchr(pair, ':', size);
    keep(credential, slice_between(pair, colon ? colon : pair + size));
}

static void read_query(struct credential *credential, struct slice query)
{
    struct slice text;
    size_t size;
    if (url_find_parameter(query, "token", &text) &&
        url_decode(text, credential->bytes, sizeof credential->bytes, &size) == URL_DECODED)
        credential->size = size;
}

void credential_read(struct credential *credential, struct slice authorization, struct slice query)
{
    credential->size = 0;
    if (take_scheme(&authorization, "bearer"))
        keep(credential, authorization);
    else if (take_scheme(&authorization, "basic"))
        read_basic(credential, authorization);
    if (credential->size == 0)
        read_query(credential, query);
}
