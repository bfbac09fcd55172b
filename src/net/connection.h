/* A connection: one socket, with its reads, writes, deadline and memory. What the bytes mean is up
 * to a protocol (protocol.h).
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

#include "net/connection_state.h"

/* For a deadline that never passes. */
#define CONNECTION_NEVER_MS (UINT64_MAX / 2)

/* Makes a connection of an accepted socket, and sends it to a worker. The reservation holds the
 * protocol's size and, with TLS, TLS_HANDSHAKE_BYTES; these are counted in `connection_bytes`. */
void connection_open(const struct connection_group *group, struct worker *worker, int descriptor,
                     struct reservation reservation);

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

/* For memory that the protocol keeps for as long as the peer likes: changes the amount, which
 * counts as part of the connection itself until that is freed. False if there is no room for more.
 */
bool connection_set_lasting_bytes(struct connection *connection, size_t size);
/* Any thread may call this, if it knows that the connection has not been released. Its deadline
 * then counts as passed, for good. */
void connection_interrupt(struct connection *connection);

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
