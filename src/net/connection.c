#include "net/connection.h"

#include <unistd.h>

#include "net/claimed.h"
#include "util/alloc.h"

/* How long a peer may take to read a reply, or go on sending after the last one. */
#define PATIENCE_MS 30000
#define PATIENCE_WHEN_STOPPING_MS 1000
/* A lingering connection closes after this much silence. */
#define LINGER_MS 2000

/* The part of a reply that the socket would not take at once. */
struct write {
    uv_write_t request;
    size_t size;
    char bytes[];
};

static void resume(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->socket;
}

static uint64_t now_ms(const struct connection *connection)
{
    return uv_now(connection->worker->loop);
}

static bool is_busy(const struct connection *connection)
{
    return connection->writes > 0 ||
           connection->in_flight >= connection->gate->protocol->in_flight_max;
}

static bool owes_reply(const struct connection *connection)
{
    return connection->writes > 0 || connection->in_flight > 0;
}

bool connection_is_ready(const struct connection *connection)
{
    return connection->state == CONNECTION_OPEN && !is_busy(connection) &&
           !connection->worker->is_stopping;
}

/* Closing */

static void free_if_done(struct connection *connection)
{
    if (connection->state != CONNECTION_CLOSED || connection->in_flight > 0)
        return;
    const struct gate *gate = connection->gate;
    gate->protocol->release(connection);
    claimed_free(&connection->claim, &connection->input);
    claim_give(&connection->claim, gate->protocol->size);
    assert(connection->claim.held == 0);
    atomic_fetch_sub(gate->open, 1);
    worker_forget(connection->worker, &connection->link);
    free(connection);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    connection->state = CONNECTION_CLOSED;
    free_if_done(connection);
}

void connection_close(struct connection *connection)
{
    if (connection->state >= CONNECTION_CLOSING)
        return;
    connection->state = CONNECTION_CLOSING;
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

static void begin_patience(struct connection *connection)
{
    uint64_t patience_ms =
        connection->worker->is_stopping ? PATIENCE_WHEN_STOPPING_MS : PATIENCE_MS;
    connection->patience_ends_ms = now_ms(connection) + patience_ms;
}

void connection_finish(struct connection *connection)
{
    if (connection->state != CONNECTION_OPEN)
        return;
    connection->state = CONNECTION_LINGERING;
    connection_set_deadline(connection, LINGER_MS);
    begin_patience(connection);
    if (uv_shutdown(&connection->shutdown, stream_of(connection), NULL) < 0)
        connection_close(connection);
}

void connection_stop(struct connection *connection)
{
    begin_patience(connection);
    if (connection->state == CONNECTION_OPEN && !owes_reply(connection))
        connection_close(connection);
}

/* Deadlines */

void connection_set_deadline(struct connection *connection, uint64_t from_now_ms)
{
    connection->deadline_ms = now_ms(connection) + from_now_ms;
}

void connection_check_deadline(struct connection *connection)
{
    bool is_lingering = connection->state == CONNECTION_LINGERING;
    bool is_late = !owes_reply(connection) && now_ms(connection) >= connection->deadline_ms;
    bool tries_patience = is_lingering || connection->writes > 0;
    if ((is_late && is_lingering) ||
        (tries_patience && now_ms(connection) >= connection->patience_ends_ms)) {
        connection_close(connection);
    } else if (is_late && connection->state == CONNECTION_OPEN) {
        connection->gate->protocol->expire(connection);
        resume(connection);
    }
}

/* Writing */

static void on_written(uv_write_t *request, int status)
{
    struct write *write = CONTAINER_OF(request, struct write, request);
    struct connection *connection = request->handle->data;
    claim_give(&connection->claim, sizeof *write + write->size);
    free(write);
    connection->writes--;
    if (status < 0)
        connection_close(connection);
    resume(connection);
}

static bool queue_write(struct connection *connection, struct slice bytes)
{
    size_t size = sizeof(struct write) + bytes.size;
    if (!claim_take(&connection->claim, size))
        return false;
    struct write *write = alloc_bytes(size);
    write->size = bytes.size;
    memcpy(write->bytes, bytes.data, bytes.size);
    uv_buf_t piece = {.base = write->bytes, .len = write->size};
    if (uv_write(&write->request, stream_of(connection), &piece, 1, on_written) < 0) {
        claim_give(&connection->claim, size);
        free(write);
        return false;
    }
    connection->writes++;
    begin_patience(connection);
    return true;
}

void connection_send(struct connection *connection, struct slice bytes)
{
    if (connection->state != CONNECTION_OPEN)
        return;
    uv_buf_t piece = {.base = (char *)bytes.data, .len = bytes.size};
    int status = uv_try_write(stream_of(connection), &piece, 1);
    size_t sent = status < 0 ? 0 : (size_t)status;
    if (sent == bytes.size)
        return;
    if ((status < 0 && status != UV_EAGAIN) ||
        !queue_write(connection, slice_of(bytes.data + sent, bytes.size - sent)))
        connection_close(connection);
}

/* Reading */

static void drop_input(struct connection *connection)
{
    claimed_free(&connection->claim, &connection->input);
    connection->input_taken = 0;
}

static void keep_input(struct connection *connection, struct slice bytes)
{
    /* With a byte to spare the last read is short, and so libuv does not try another. */
    size_t expected = connection->expected_bytes + 1;
    if (!claimed_add(&connection->claim, &connection->input, bytes, expected)) {
        drop_input(connection);
        connection->is_starved = true;
    }
}

/* Offers the input that was kept, and gives back the memory of what the protocol takes. */
static void offer_kept_input(struct connection *connection)
{
    struct buffer *input = &connection->input;
    struct slice all =
        input->data ? buffer_slice(input) : slice_of(connection->worker->read_space.data, 0);
    struct slice left = slice_between(all.data + connection->input_taken, all.data + all.size);
    connection->gate->protocol->receive(connection, &left);
    connection->input_taken = all.size - left.size;

    /* Moving the rest down after each of many pipelined messages would take quadratic time. */
    bool worth_moving = connection->input_taken >= left.size || !is_busy(connection);
    if (left.size == 0) {
        drop_input(connection);
    } else if (connection->input_taken > 0 && worth_moving) {
        memmove(input->data, left.data, left.size);
        input->size = left.size;
        connection->input_taken = 0;
        claimed_trim(&connection->claim, input);
    }
}

static void take_input(struct connection *connection, struct slice bytes)
{
    if (!connection->input.data) {
        if (connection_is_ready(connection))
            connection->gate->protocol->receive(connection, &bytes);
        if (connection->state == CONNECTION_OPEN)
            keep_input(connection, bytes);
        return;
    }
    if (bytes.data == connection->worker->read_space.data)
        keep_input(connection, bytes);
    else
        connection->input.size += bytes.size;
    if (connection_is_ready(connection) && !connection->is_starved)
        offer_kept_input(connection);
}

static void on_read_space(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    struct connection *connection = handle->data;
    struct buffer *to = &connection->input;
    if (to->size == to->capacity)
        to = &connection->worker->read_space;
    *space = (uv_buf_t){.base = (char *)to->data + to->size, .len = to->capacity - to->size};
}

static void settle(struct connection *connection);

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space)
{
    struct connection *connection = stream->data;
    if (size == UV_EOF)
        connection->peer_is_done = true;
    else if (size < 0)
        connection_close(connection);
    else if (size > 0 && connection->state == CONNECTION_LINGERING)
        connection_set_deadline(connection, LINGER_MS);
    else if (size > 0)
        take_input(connection, slice_of(space->base, (size_t)size));
    settle(connection);
}

static void set_reading(struct connection *connection, bool reads)
{
    if (reads == connection->is_reading)
        return;
    connection->is_reading = reads;
    if (!reads)
        uv_read_stop(stream_of(connection));
    else if (uv_read_start(stream_of(connection), on_read_space, on_read) < 0)
        connection_close(connection);
}

/* Ends each callback: draws the consequences of whatever has changed. */
static void settle(struct connection *connection)
{
    if (connection->is_starved && connection_is_ready(connection))
        connection->gate->protocol->starve(connection);
    if (connection->worker->is_stopping && !owes_reply(connection))
        connection_finish(connection);
    if (connection->peer_is_done && !owes_reply(connection))
        connection_close(connection);
    if (connection->state != CONNECTION_OPEN)
        drop_input(connection);
    if (connection->state >= CONNECTION_CLOSING)
        return;

    /* A peer that awaits its reply sends nothing, so reading stays on and costs no system call. */
    bool is_backed_up = connection->state == CONNECTION_OPEN && !connection_is_ready(connection) &&
                        (connection->input.size > 0 || connection->is_starved);
    set_reading(connection, !connection->peer_is_done && !is_backed_up);
}

static void resume(struct connection *connection)
{
    if (connection_is_ready(connection) && !connection->is_starved)
        offer_kept_input(connection);
    settle(connection);
}

/* Submitting */

static void on_outcome(struct letter *letter)
{
    struct parcel *parcel = CONTAINER_OF(letter, struct parcel, letter);
    struct connection *connection = parcel->connection;
    connection->in_flight--;
    parcel->answer(parcel);
    resume(connection);
    free_if_done(connection);
}

/* On one of the store's threads. */
static void on_done(struct submission *submission)
{
    struct parcel *parcel = CONTAINER_OF(submission, struct parcel, submission);
    mailbox_post(&parcel->connection->worker->mailbox, &parcel->letter);
}

void connection_submit(struct connection *connection, struct parcel *parcel)
{
    parcel->connection = connection;
    parcel->letter.open = on_outcome;
    parcel->submission.done = on_done;
    connection->in_flight++;
    worker_submit(connection->worker, &parcel->submission);
}

/* Opening */

static void on_arrival(struct letter *letter)
{
    struct connection *connection = CONTAINER_OF(letter, struct connection, arrival);
    list_append(&connection->worker->connections, &connection->link);
    uv_tcp_init(connection->worker->loop, &connection->socket);
    connection->socket.data = connection;
    if (uv_tcp_open(&connection->socket, connection->descriptor) < 0) {
        close(connection->descriptor);
        connection_close(connection);
        return;
    }
    connection->gate->protocol->start(connection);
    settle(connection);
}

bool connection_admit(const struct gate *gate, struct worker *worker, int descriptor)
{
    struct claim claim = {.budget = gate->budget};
    if (atomic_load(gate->open) >= gate->open_max || !claim_take(&claim, gate->protocol->size))
        return false;
    atomic_fetch_add(gate->open, 1);

    struct connection *connection = alloc_zeroed(1, gate->protocol->size);
    connection->worker = worker;
    connection->claim = claim;
    connection->gate = gate;
    connection->descriptor = descriptor;
    connection->arrival.open = on_arrival;
    mailbox_post(&worker->mailbox, &connection->arrival);
    return true;
}
