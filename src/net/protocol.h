/* A protocol: the callbacks by which a connection (connection.h) hands over its bytes. They run on
 * the connection's loop. */
#pragma once

#include "util/buffer.h"

struct connection;

struct protocol {
    size_t size; /* of the protocol's struct, which begins with the connection and starts zeroed */
    size_t in_flight_max;
    /* For a peer that cannot be asked to send again. Nothing is read while the connection is busy,
     * or before there is memory to keep it, so it never starves. What was read is still offered
     * at the end of the input, and while the worker stops. Not with TLS. */
    bool is_lossless;
    /* For a lossless protocol: how many of the bytes that wait in the socket would complete the
     * input, so that all of it could be taken. 0 if no such number is known. */
    size_t (*finishing_size)(struct connection *connection, struct slice waiting);

    void (*start)(struct connection *connection);
    /* Takes what it can off the front of `input`, for as long as connection_is_ready(). `input`
     * may be empty, and is followed by BUFFER_PADDING readable bytes. */
    void (*receive)(struct connection *connection, struct slice *input);
    /* The deadline has passed. Must finish or close the connection. */
    void (*expire)(struct connection *connection);
    /* Input was lost for want of memory. Must finish or close the connection. */
    void (*starve)(struct connection *connection);
    /* The peer has ended its side in the middle of a message. May be NULL. */
    void (*cut_short)(struct connection *connection);
    /* The connection is about to be freed. May be NULL. */
    void (*release)(struct connection *connection);

    /* The reply for a peer that is turned away because there are too many connections. NULL if the
     * protocol has no replies: such a peer waits in the listener's backlog instead. */
    void (*add_busy_reply)(struct buffer *to);
    /* The reply, sent unencrypted, for a peer that sends plain HTTP where TLS is expected. */
    void (*add_tls_required_reply)(struct buffer *to);
};
