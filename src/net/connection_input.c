#include "net/connection_input.h"

#include <poll.h>

#include "net/tls.h"
#include "util/budget_buffer.h"

void connection_input_drop(struct connection *connection)
{
    budget_buffer_free(&connection->reservation, &connection->input);
    connection->input_taken = 0;
}

static void keep_input(struct connection *connection, struct slice bytes)
{
    /* With one spare byte the last read does not fill the buffer, so libuv does not try another. */
    size_t expected = connection->expected_bytes + 1;
    if (!budget_buffer_add(&connection->reservation, &connection->input, bytes, expected)) {
        connection_input_drop(connection);
        connection->is_starved = true;
    }
}

void connection_input_offer(struct connection *connection)
{
    struct buffer *input = &connection->input;
    struct slice all =
        input->data ? buffer_slice(input) : slice_of(connection->worker->read_space.data, 0);
    struct slice left = slice_between(all.data + connection->input_taken, all.data + all.size);
    connection->group->protocol->receive(connection, &left);
    connection->input_taken = all.size - left.size;

    /* Moving the rest down after each of many pipelined messages would take quadratic time. */
    bool worth_moving = connection->input_taken >= left.size || !connection_is_busy(connection);
    if (left.size == 0) {
        connection_input_drop(connection);
    } else if (connection->input_taken > 0 && worth_moving) {
        memmove(input->data, left.data, left.size);
        input->size = left.size;
        connection->input_taken = 0;
        budget_buffer_trim(&connection->reservation, input);
    }
}

void connection_input_take(struct connection *connection, struct slice bytes)
{
    if (!connection->input.data) {
        if (connection_is_ready(connection))
            connection->group->protocol->receive(connection, &bytes);
        if (connection->state == CONNECTION_OPEN)
            keep_input(connection, bytes);
        return;
    }
    if (bytes.data == connection->worker->read_space.data)
        keep_input(connection, bytes);
    else
        connection->input.size += bytes.size;
    if (connection_is_ready(connection) && !connection->is_starved)
        connection_input_offer(connection);
}

void connection_input_take_lossless(struct connection *connection, size_t size)
{
    connection->input.size += size;
    if (connection->input.size > 0)
        budget_buffer_trim(&connection->reservation, &connection->input);
    else
        connection_input_drop(connection);
    if (connection_is_ready(connection))
        connection_input_offer(connection);
}

/* Where to read to, and how much */

static uv_buf_t spare_space(const struct buffer *buffer, size_t most)
{
    return (uv_buf_t){.base = (char *)buffer->data + buffer->size,
                      .len = MIN(buffer->capacity - buffer->size, most)};
}

/* How much a lossless connection can read and be sure to free again soon. */
static size_t finishing_size(struct connection *connection)
{
    /* Once the peer has ended its side, all of it has arrived. */
    struct pollfd socket = {.fd = connection->descriptor, .events = POLLRDHUP};
    if (poll(&socket, 1, 0) > 0)
        return WORKER_READ_BYTES;
    uint8_t *waiting = connection->worker->read_space.data;
    ssize_t size = recv(connection->descriptor, waiting, WORKER_READ_BYTES, MSG_PEEK);
    if (size <= 0)
        return 0;
    return connection->group->protocol->finishing_size(connection, slice_of(waiting, (size_t)size));
}

/* Reserves the memory for a read. Returns an empty buffer if the connection must wait. */
static uv_buf_t reserve_lossless_read(struct connection *connection)
{
    struct request_memory *memory = connection->group->memory;
    struct reservation *reservation = &connection->reservation;
    struct buffer *input = &connection->input;
    size_t *counted = &connection->counted.lossless_bytes;
    size_t size = WORKER_READ_BYTES;
    request_memory_count(&memory->lossless_bytes, counted, input->size + size);
    if (!request_memory_allow_reading(memory, reservation, *counted, input->size > 0))
        size = request_memory_allow_finishing(memory, reservation) ? finishing_size(connection) : 0;
    if (size == 0 || !budget_buffer_reserve(reservation, input, size, 0))
        return (uv_buf_t){0};
    return spare_space(input, size);
}

/* What is known to be needed, or else as much as the protocol has been keeping up with. */
static size_t read_size(const struct connection *connection)
{
    size_t kept = connection->input.size - connection->input_taken;
    size_t expected = connection->expected_bytes + 1; /* as in keep_input() */
    return MAX(connection->read_bytes, expected > kept ? expected - kept : 0);
}

uv_buf_t connection_input_space(struct connection *connection)
{
    struct worker *worker = connection->worker;
    struct buffer *input = &connection->input;
    if (connection_is_lossless(connection))
        return reserve_lossless_read(connection);
    if (!connection->tls)
        return spare_space(input->size < input->capacity ? input : &worker->read_space,
                           read_size(connection));
    size_t size = MIN(read_size(connection), WORKER_READ_BYTES - TLS_SURPLUS_BYTES);
    return (uv_buf_t){.base = (char *)buffer_reserve(&worker->encrypted_input, size), .len = size};
}

void connection_input_adapt(struct connection *connection, size_t size)
{
    bool is_ahead =
        connection_is_busy(connection) && connection->input.size > connection->input_taken;
    if (is_ahead)
        connection->read_bytes = MAX(connection->read_bytes / 2, CONNECTION_READ_MIN_BYTES);
    else if (size >= connection->read_bytes)
        connection->read_bytes = MIN(2 * connection->read_bytes, WORKER_READ_BYTES);
}
