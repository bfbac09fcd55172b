/* A credential: the token that an HTTP request presents. Pure; nothing allocates.
 *
 * It is that of a Bearer header, or the user name of a Basic one, or else the query's `token`. */
#pragma once

#include "schema/access.h"

struct credential {
    size_t size; /* 0 if there is none, or none that could be a token */
    uint8_t bytes[ACCESS_TOKEN_MAX];
};

void credential_read(struct credential *credential, struct slice authorization, struct slice query);

static inline struct slice credential_token(const struct credential *credential)
{
    return slice_of(credential->bytes, credential->size);
}
