/* A credential: the token that an HTTP request presents. Pure; nothing allocates.
 *
 * It is that of a Bearer header, or the user name of a Basic one, or else the query's `token`.
 * A route's `token_at` names a further place. */
#pragma once

#include "schema/access.h"
#include "util/budget.h"

/* Room for a token that has to be decoded. */
struct credential {
    uint8_t bytes[ACCESS_TOKEN_MAX * 6]; /* JSON may write each character as \u0041 */
};

/* Returns the token, which lies in the header or in `room`. It is empty if there is none, or none
 * that could be a token. */
struct slice credential_read(struct credential *room, struct slice authorization,
                             struct slice query);
/* Likewise, from the query's parameter of that name. */
struct slice credential_read_parameter(struct credential *room, struct slice query,
                                       const char *name);
/* Likewise, from the text at `path` in a body that is one JSON object. */
struct slice credential_read_field(struct credential *room, struct slice body, const char *path,
                                   struct reservation *reservation);
/* Overwrites that text with asterisks, in place. */
void credential_hide_field(struct slice body, const char *path, struct reservation *reservation);
