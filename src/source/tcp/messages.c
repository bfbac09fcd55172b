#include "source/tcp/messages.h"

#include <endian.h>

#include "codec/proto/chunk.h"

/* Field numbers. */
enum {
    REQUEST_HELLO = 1,
    REQUEST_BATCH
};
enum {
    HELLO_STREAM = 1,
    HELLO_TOKEN,
    HELLO_PRODUCER
};
enum {
    FAILURE_MESSAGE = 1,
    FAILURE_RETRY
};

size_t tcp_read_prefix(const uint8_t *prefix)
{
    return be32toh(u32_get(prefix));
}

static bool read_hello(struct slice bytes, struct tcp_request *request, struct error *error)
{
    request->is_hello = true;
    request->stream = request->token = request->producer = slice_of(bytes.data, 0);
    struct cursor message = cursor_of(bytes);
    for (struct proto_field field; proto_next(&message, &field);) {
        if (field.number == HELLO_STREAM)
            request->stream = proto_bytes(&message, &field);
        else if (field.number == HELLO_TOKEN)
            request->token = proto_bytes(&message, &field);
        else if (field.number == HELLO_PRODUCER)
            request->producer = proto_bytes(&message, &field);
    }
    if (message.failed)
        return error_set(error, "the Hello is not valid protobuf for ingest.proto");
    return request->producer.size == 0 || request->producer.size == TCP_PRODUCER_BYTES ||
           error_set(error, "expected a producer of %d bytes, or none, got %zu", TCP_PRODUCER_BYTES,
                     request->producer.size);
}

bool tcp_read_request(struct slice bytes, struct tcp_request *request, struct error *error)
{
    *request = (struct tcp_request){0};
    struct cursor message = cursor_of(bytes);
    struct slice content = {0};
    uint64_t kind = 0;
    size_t count = 0;
    for (struct proto_field field; proto_next(&message, &field);) {
        if (field.number == REQUEST_HELLO || field.number == REQUEST_BATCH) {
            content = proto_bytes(&message, &field);
            kind = field.number;
            count++;
        }
    }
    if (message.failed)
        return error_set(error, "the Request is not valid protobuf for ingest.proto");
    if (count != 1)
        return error_set(error, "expected one Hello or one Batch in a Request, got %zu", count);
    if (kind == REQUEST_HELLO)
        return read_hello(content, request, error);
    request->batch = content;
    return chunk_read_serial(content, &request->serial) ||
           error_set(error, "the Batch is not valid protobuf for ingest.proto");
}

/* Returns where the frame starts. */
static size_t begin_reply(struct buffer *to, uint64_t serial)
{
    size_t start = to->size;
    buffer_add(to, "\0\0\0", TCP_PREFIX_BYTES);
    proto_add_number(to, REPLY_SERIAL, serial);
    return start;
}

static void end_reply(struct buffer *to, size_t start)
{
    u32_put(to->data + start, htobe32((uint32_t)(to->size - start - TCP_PREFIX_BYTES)));
}

void tcp_add_reply(struct buffer *to, uint64_t serial, size_t accepted, struct slice rejections)
{
    size_t start = begin_reply(to, serial);
    proto_add_number(to, REPLY_ACCEPTED, accepted);
    buffer_add_slice(to, rejections);
    end_reply(to, start);
}

void tcp_add_failure(struct buffer *to, uint64_t serial, const char *message, bool retry)
{
    struct buffer failure = {0};
    proto_add_text(&failure, FAILURE_MESSAGE, slice_of_text(message));
    proto_add_number(&failure, FAILURE_RETRY, retry);
    size_t start = begin_reply(to, serial);
    proto_add_bytes(to, REPLY_FAILURE, buffer_slice(&failure));
    end_reply(to, start);
    buffer_free(&failure);
}
