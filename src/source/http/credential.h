/* A credential: the token that an HTTP request presents. Pure; nothing allocates.
 *
 * It is that of a Bearer header, or the user name of a Basic one, or else the query's `token`. */
#pragma once

#include "schema/access.h"

/* Room for a token that has to be decoded. */
struct credential {
    uint8_t bytes[ACCESS_TOKEN_MAX + 3]; /* base64 comes in groups of three bytes */
};

/* Returns the token, which lies in the header or in `room`. It is empty if there is none, or none
 * that could be a token. */
struct slice credential_read(struct credential *room, struct slice authorization,
                             struct slice query);
