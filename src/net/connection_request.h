/* A connection's request: carries a submission from a connection to the backend, and its outcome
 * from the backend's thread back to the connection's event loop. */
#pragma once

#include "ingest/request.h"
#include "net/connection.h"

struct connection_request {
    struct ingest_request ingest; /* a flush uses only its submission */
    struct connection *connection;

    /* The rest is private. */
    void (*answer)(struct connection_request *request);
    struct mailbox_message message;
};

/* Submits `ingest.submission` at the end of this turn of the loop. `answer` is called on the loop
 * with the outcome, even if the connection has closed meanwhile. It may free the request. */
void connection_request_submit(struct connection_request *request, struct connection *connection,
                               void (*answer)(struct connection_request *request));

/* The same for a live read, which goes to the backend at once. */
void connection_request_read(struct connection_request *request, struct connection *connection,
                             void (*answer)(struct connection_request *request));

/* For a protocol with several requests in flight. */

/* Whether to leave a message of this size in the input until an earlier one has been answered. */
bool connection_request_should_wait(const struct connection *connection, size_t message_bytes);
/* For `answer`: whether the loop goes straight on to another outcome of the same connection. If so,
 * the reply may wait in the worker's scratch space, to share a write with that one's. */
bool connection_request_is_followed(const struct connection_request *request);
