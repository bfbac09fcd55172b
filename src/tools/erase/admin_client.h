/* A client for the admin listener of this machine's server: one blocking request at a time, with
 * the token in SEQD_ADMIN_TOKEN. */
#pragma once

#include "config/config.h"
#include "config/node.h"

struct admin_client {
    struct address address; /* without its `text` */
    char host[64];          /* the address and the port, for the Host header and for messages */
};

/* Works out where to connect: a wildcard becomes loopback, and for port 0 the running server says
 * which it got. It fails if there is no such place. */
bool admin_client_init(struct admin_client *client, const struct config *config,
                       struct error *error);

struct admin_reply {
    int status;
    struct node *json; /* the caller frees it */
};

/* Waits for the reply as long as it takes. Fails unless there is one with a JSON object. */
bool admin_client_post(const struct admin_client *client, const char *target, struct slice body,
                       struct admin_reply *reply, struct error *error);
