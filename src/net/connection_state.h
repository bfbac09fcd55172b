/* What a connection holds, and what follows from that. connection.h is the manual. */
#pragma once

#include "net/protocol.h"
#include "net/request_memory.h"
#include "net/worker.h"

struct tls;
struct tls_identity;

/* Connections that share a protocol and a limit on their number. */
struct connection_group {
    const struct protocol *protocol;
    struct request_memory *memory;
    metric *open; /* how many there are */
    uint64_t open_max;
    /* When it is full, the connection that has been silent longest makes way for a new one. Its
     * connections are all on one worker, whose loop also admits them. */
    bool evicts;
    struct tls_identity *identity; /* NULL for plain TCP */
    const void *context;           /* for the protocol */
};

enum connection_state {
    CONNECTION_OPEN,
    CONNECTION_HANDSHAKING,
    CONNECTION_LINGERING,
    CONNECTION_CLOSING,
    CONNECTION_CLOSED,
};

struct connection {
    struct worker *worker;
    struct reservation reservation;
    /* If the protocol knows the size of the message that it is waiting for, it sets this. */
    size_t expected_bytes;

    /* A protocol may read these. */
    const struct connection_group *group;
    int descriptor;
    bool peer_is_done;
    size_t in_flight; /* submissions that have not been answered, and jobs */

    /* The rest is private to src/net. */
    struct link link;
    struct mailbox_message message; /* brings it to its worker, and back after it has yielded */
    uv_tcp_t socket;
    uv_shutdown_t shutdown;
    struct tls *tls;
    size_t tls_bytes;     /* reserved for `tls` */
    size_t lasting_bytes; /* reserved for the protocol */
    enum connection_state state;
    _Atomic bool is_ending; /* it is closing, or the worker stops; for a job's thread */
    _Atomic bool is_interrupted;
    bool is_reading;
    bool is_resting;
    bool is_starved;
    bool is_paused;
    bool is_yielding;
    struct buffer input;
    size_t input_taken;
    size_t read_bytes; /* the most to read at once, unless more is expected */
    uint64_t turn;     /* of the worker, in which `work_bytes` was done */
    size_t work_bytes;
    struct {
        size_t connection_bytes, lossless_bytes, unread_bytes;
    } counted; /* its parts of the counts in request_memory */
    size_t writes;
    uint64_t deadline_ms;
    uint64_t grace_ends_ms; /* for a peer that is slow to read, or to close */
};

static inline bool connection_is_open(const struct connection *connection)
{
    return connection->state == CONNECTION_OPEN;
}

static inline bool connection_is_busy(const struct connection *connection)
{
    return connection->writes > 0 || connection->is_resting || connection->is_paused ||
           connection->is_yielding ||
           connection->in_flight >= connection->group->protocol->in_flight_max;
}

static inline bool connection_is_lossless(const struct connection *connection)
{
    return connection->group->protocol->is_lossless;
}

/* Whether the protocol may take input. */
static inline bool connection_is_ready(const struct connection *connection)
{
    return connection_is_open(connection) && !connection_is_busy(connection) &&
           (!connection->worker->is_stopping || connection_is_lossless(connection));
}

static inline bool connection_is_interrupted(const struct connection *connection)
{
    return atomic_load_explicit(&connection->is_interrupted, memory_order_relaxed);
}
