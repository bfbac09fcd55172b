/* A connection: one socket, with its reads, writes, deadline and memory. What the bytes mean is up
 * to a protocol.
 *
 * Its life:
 *
 *   1. The main loop accepts a socket. If it is admitted (admission.h), connection_open() sends it
 *      to a worker. Everything after that runs on the worker's loop.
 *   2. With TLS it is HANDSHAKING first. The protocol sees only plain bytes.
 *   3. It is OPEN, and the protocol's `start` is called. Bytes are read into the worker's buffer
 *      and offered to `receive`. Only what the protocol leaves is copied, so a protocol waits for a
 *      whole message by not taking it. The protocol submits what it takes (connection_request.h)
 *      and replies when the outcome comes back.
 *   4. connection_finish() makes it LINGERING: it sends nothing new and discards input, until the
 *      peer has had time to read the last reply. connection_close() skips this step.
 *   5. It is CLOSING until libuv has closed the socket, and then CLOSED. It frees itself in a later
 *      callback, once its last submission has been answered, so a protocol may go on using it after
 *      closing it.
 *
 * An open connection is *busy* while a reply is unsent, while it has as many submissions in flight
 * as its protocol allows, and while it is paused, resting or yielding. No input is offered then,
 * and if more arrives, reading stops. TCP's flow control then slows the sender.
 *
 * No peer can hold the loop or the memory by sending far ahead. A connection does a bounded amount
 * of work in one turn of the loop, and then yields until the next. Its reads are small at first,
 * and grow only while the protocol keeps up with them, so the rest waits in the socket.
 * request_memory.h limits what may stay in memory for long.
 *
 * Every callback ends in update_state(), the one place that decides whether to read on or to
 * end. */
#pragma once

#include "net/request_memory.h"
#include "net/worker.h"

/* For a deadline that never passes. */
#define CONNECTION_NEVER_MS (UINT64_MAX / 2)

struct connection;
struct tls;
struct tls_identity;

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
    size_t tls_bytes; /* reserved for `tls` */
    enum connection_state state;
    _Atomic bool is_ending; /* it is closing, or the worker stops; for a job's thread */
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

/* Makes a connection of an accepted socket, and sends it to a worker. The reservation holds the
 * protocol's size and, with TLS, TLS_HANDSHAKE_BYTES; these are counted in `connection_bytes`. */
void connection_open(const struct connection_group *group, struct worker *worker, int descriptor,
                     struct reservation reservation);

bool connection_is_open(const struct connection *connection);
bool connection_is_ready(const struct connection *connection);
/* Copies what cannot be written at once. Does nothing unless the connection is open. */
void connection_send(struct connection *connection, struct slice bytes);
/* Makes it busy until the next outcome, for which a submission must be in flight. A protocol that
 * must finish the connection may do this instead, and finish it from `answer`. */
void connection_pause(struct connection *connection);
/* Replaces the deadline. It cannot expire while the connection is busy. */
void connection_set_deadline(struct connection *connection, uint64_t from_now_ms);
/* Counts other work as if it were reading `size` bytes. Reads and replies are counted already. Once
 * it has done enough for one turn of the loop, the connection is busy until the next. */
void connection_count_work(struct connection *connection, size_t size);
/* Makes the connection busy for up to a second, after which its input is offered again. */
void connection_rest(struct connection *connection);

/* Closes once the peer has had time to read what was sent. Input is discarded meanwhile, because
 * closing a socket with unread input resets it, which can cost the peer the last reply. */
void connection_finish(struct connection *connection);
/* Closes at once. */
void connection_close(struct connection *connection);

/* For connection_request.c and connection_job.c: offers the input again after a wait. Frees the
 * connection if it is CLOSED and that wait was all that kept it. */
void connection_resume(struct connection *connection);

/* For worker_start(). */
extern const struct worker_callbacks connection_callbacks;
