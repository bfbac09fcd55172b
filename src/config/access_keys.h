/* A stream's access keys: the ways by which senders reach it, and who may. No message here ever
 * quotes a token. */
#pragma once

#include "config/config.h"
#include "config/keys.h"

bool read_tokens(struct setting setting, struct error *error);  /* struct names */
bool read_origins(struct setting setting, struct error *error); /* struct names */
bool read_routes(struct setting setting, struct error *error);  /* struct access */

/* Checks the stream that `node` describes against the listeners and the streams read so far. */
bool access_check(const struct config *config, const struct access *access, const struct node *node,
                  struct error *error);

/* A check (keys.h) for a stream's `live`. */
bool check_live(struct setting setting, struct error *error);
/* Once all streams are read: no token may both send and read. */
bool access_check_readers(const struct config *config, const struct node *streams,
                          struct error *error);
