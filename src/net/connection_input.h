/* A connection's input: where each read goes, how large it is, and the bytes that are kept until
 * the protocol takes them. It is a part of connection.c, which decides when to read. */
#pragma once

#include "net/connection_state.h"

#define CONNECTION_READ_MIN_BYTES (4 * KIB)

/* The space for the next read. It is empty if a lossless connection must wait for memory. */
uv_buf_t connection_input_space(struct connection *connection);
/* Offers plain bytes that have just been read or decrypted, and keeps what the protocol leaves. If
 * there is no memory for that, the connection is starved. */
void connection_input_take(struct connection *connection, struct slice bytes);
/* The same for a lossless connection, whose bytes were read into space that was reserved for them.
 * `size` is 0 at the end of the input. */
void connection_input_take_lossless(struct connection *connection, size_t size);
/* Adapts the size of the next read, after the bytes of this one have been offered. */
void connection_input_adapt(struct connection *connection, size_t size);

/* Offers the input that was kept, and gives back the memory of what the protocol takes. */
void connection_input_offer(struct connection *connection);
void connection_input_drop(struct connection *connection);
