/* Reads and writes the messages of proto/ingest.proto that concern the connection: Request, Hello
 * and Reply. A frame is a 4-byte big-endian size, called the prefix, and then one message. Nothing
 * here does I/O or keeps state. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

#define TCP_PREFIX_BYTES 4
#define TCP_PRODUCER_BYTES 16

/* The slices point into the message. */
struct tcp_request {
    bool is_hello;
    struct slice stream;
    struct slice token;
    struct slice producer; /* empty, or TCP_PRODUCER_BYTES */

    struct slice batch; /* its Chunks have not been looked into */
    uint64_t serial;
};

/* The size of the message that follows a prefix. */
size_t tcp_read_prefix(const uint8_t *prefix);
bool tcp_read_request(struct slice message, struct tcp_request *request, struct error *error);

/* These add a whole frame. `rejections` is as decode_proto() writes it. */
void tcp_add_reply(struct buffer *to, uint64_t serial, size_t accepted, struct slice rejections);
void tcp_add_failure(struct buffer *to, uint64_t serial, const char *message, bool retry);
