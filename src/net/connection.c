#include "net/connection.h"

#include <unistd.h>

#include "net/connection_input.h"
#include "net/tls.h"
#include "util/alloc.h"

/* How long a peer may take to read a reply, or go on sending after the last one. */
#define GRACE_MS 30000
#define GRACE_WHEN_STOPPING_MS 1000
/* A lingering connection closes after this much silence. */
#define LINGER_MS 2000
#define ENCRYPTED_KEEP_BYTES (64 * KIB)
/* The work of one connection in one turn, and what a reply counts for beyond its size. */
#define TURN_WORK_BYTES (512 * KIB)
#define SEND_WORK_BYTES (16 * KIB)

/* The part of a reply that the socket would not take at once. */
struct write {
    uv_write_t request;
    size_t size;
    char bytes[];
};

static void update_state(struct connection *connection);
static void send_encrypted(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection)
{
    return (uv_stream_t *)&connection->socket;
}

static uint64_t now_ms(const struct connection *connection)
{
    return uv_now(connection->worker->loop);
}

static bool owes_reply(const struct connection *connection)
{
    return connection->writes > 0 || connection->in_flight > 0 || connection->is_resting;
}

/* A connection that has yielded still has input to offer, so it must not end yet. */
static bool is_idle(const struct connection *connection)
{
    return !owes_reply(connection) && !connection->is_yielding;
}

static void count_memory(struct connection *connection, size_t connection_bytes,
                         size_t lossless_bytes, size_t unread_bytes)
{
    struct request_memory *memory = connection->group->memory;
    request_memory_count(&memory->connection_bytes, &connection->counted.connection_bytes,
                         connection_bytes);
    request_memory_count(&memory->lossless_bytes, &connection->counted.lossless_bytes,
                         lossless_bytes);
    request_memory_count(&memory->unread_bytes, &connection->counted.unread_bytes, unread_bytes);
}

/* What it holds however idle it is. */
static size_t own_bytes(const struct connection *connection)
{
    return connection->group->protocol->size + connection->tls_bytes + connection->lasting_bytes;
}

bool connection_set_lasting_bytes(struct connection *connection, size_t size)
{
    struct request_memory *memory = connection->group->memory;
    size_t before = connection->lasting_bytes, *counted = &connection->counted.connection_bytes;
    request_memory_count(&memory->connection_bytes, counted, own_bytes(connection) - before + size);
    if (size <= before)
        reservation_give(&connection->reservation, before - size);
    else if (!request_memory_admit(memory, false) ||
             !reservation_take(&connection->reservation, size - before))
        return false; /* update_state() corrects the count */
    connection->lasting_bytes = size;
    return true;
}

/* Closing */

static void free_if_done(struct connection *connection)
{
    if (connection->state != CONNECTION_CLOSED || connection->in_flight > 0 ||
        connection->is_yielding)
        return;
    const struct connection_group *group = connection->group;
    if (group->protocol->release)
        group->protocol->release(connection);
    connection_input_drop(connection);
    tls_free(connection->tls);
    reservation_give(&connection->reservation, own_bytes(connection));
    count_memory(connection, 0, 0, 0);
    assert(connection->reservation.held == 0);
    atomic_fetch_sub(group->open, 1);
    worker_forget(connection->worker, &connection->link);
    free(connection);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    connection->state = CONNECTION_CLOSED;
    free_if_done(connection);
}

static void close_socket(struct connection *connection)
{
    if (connection->state >= CONNECTION_CLOSING)
        return;
    connection->state = CONNECTION_CLOSING;
    atomic_store(&connection->is_ending, true);
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

static void end_tls(struct connection *connection)
{
    if (!connection->tls || connection->state != CONNECTION_OPEN)
        return;
    tls_close(connection->tls, &connection->worker->encrypted_output);
    send_encrypted(connection);
}

void connection_close(struct connection *connection)
{
    end_tls(connection);
    close_socket(connection);
}

static void begin_grace_period(struct connection *connection)
{
    uint64_t grace_ms = connection->worker->is_stopping ? GRACE_WHEN_STOPPING_MS : GRACE_MS;
    connection->grace_ends_ms = now_ms(connection) + grace_ms;
}

void connection_finish(struct connection *connection)
{
    end_tls(connection);
    if (connection->state >= CONNECTION_LINGERING)
        return;
    connection->state = CONNECTION_LINGERING;
    connection_set_deadline(connection, LINGER_MS);
    begin_grace_period(connection);
    if (uv_shutdown(&connection->shutdown, stream_of(connection), NULL) < 0)
        connection_close(connection);
}

static void stop(struct link *link)
{
    struct connection *connection = CONTAINER_OF(link, struct connection, link);
    atomic_store(&connection->is_ending, true);
    begin_grace_period(connection);
    if (connection->state < CONNECTION_LINGERING && is_idle(connection))
        connection_close(connection);
}

/* Deadlines */

void connection_set_deadline(struct connection *connection, uint64_t from_now_ms)
{
    connection->deadline_ms = now_ms(connection) + from_now_ms;
}

void connection_rest(struct connection *connection)
{
    connection->is_resting = true;
}

void connection_interrupt(struct connection *connection)
{
    atomic_store(&connection->is_interrupted, true);
}

static void check_deadline(struct link *link)
{
    struct connection *connection = CONTAINER_OF(link, struct connection, link);
    bool is_late = !owes_reply(connection) && (now_ms(connection) >= connection->deadline_ms ||
                                               connection_is_interrupted(connection));
    bool is_in_grace_period = connection->state == CONNECTION_LINGERING || connection->writes > 0 ||
                              (connection->is_resting && connection->worker->is_stopping);
    if ((is_late && connection->state != CONNECTION_OPEN) ||
        (is_in_grace_period && now_ms(connection) >= connection->grace_ends_ms)) {
        connection_close(connection);
    } else if (is_late) {
        connection->group->protocol->expire(connection);
        connection_resume(connection);
    } else if (connection->is_resting) {
        connection->is_resting = false;
        connection_resume(connection);
    }
}

const struct worker_callbacks connection_callbacks = {check_deadline, stop};

/* Taking turns */

static void on_next_turn(struct mailbox_message *message)
{
    struct connection *connection = CONTAINER_OF(message, struct connection, message);
    connection->is_yielding = false;
    connection_resume(connection);
}

void connection_count_work(struct connection *connection, size_t size)
{
    if (connection->turn != connection->worker->turn) {
        connection->turn = connection->worker->turn;
        connection->work_bytes = 0;
    }
    connection->work_bytes += size;
    if (connection->work_bytes < TURN_WORK_BYTES || connection->is_yielding)
        return;
    connection->is_yielding = true;
    connection->message.handle = on_next_turn;
    mailbox_post(&connection->worker->mailbox, &connection->message);
}

/* Writing */

static void on_written(uv_write_t *request, int status)
{
    struct write *write = CONTAINER_OF(request, struct write, request);
    struct connection *connection = request->handle->data;
    reservation_give(&connection->reservation, sizeof *write + write->size);
    free(write);
    connection->writes--;
    if (status < 0)
        connection_close(connection);
    connection_resume(connection);
}

static bool queue_write(struct connection *connection, struct slice bytes)
{
    size_t size = sizeof(struct write) + bytes.size;
    if (!reservation_take(&connection->reservation, size))
        return false;
    struct write *write = alloc_bytes(size);
    write->size = bytes.size;
    memcpy(write->bytes, bytes.data, bytes.size);
    uv_buf_t piece = {.base = write->bytes, .len = write->size};
    if (uv_write(&write->request, stream_of(connection), &piece, 1, on_written) < 0) {
        reservation_give(&connection->reservation, size);
        free(write);
        return false;
    }
    connection->writes++;
    begin_grace_period(connection);
    return true;
}

static void write_socket(struct connection *connection, struct slice bytes)
{
    uv_buf_t piece = {.base = (char *)bytes.data, .len = bytes.size};
    int status = uv_try_write(stream_of(connection), &piece, 1);
    size_t sent = status < 0 ? 0 : (size_t)status;
    if (sent == bytes.size)
        return;
    if ((status < 0 && status != UV_EAGAIN) ||
        !queue_write(connection, slice_of(bytes.data + sent, bytes.size - sent)))
        close_socket(connection);
}

static void send_encrypted(struct connection *connection)
{
    struct buffer *encrypted = &connection->worker->encrypted_output;
    if (encrypted->size > 0)
        write_socket(connection, buffer_slice(encrypted));
    buffer_reset(encrypted, ENCRYPTED_KEEP_BYTES);
}

void connection_send(struct connection *connection, struct slice bytes)
{
    if (connection->state != CONNECTION_OPEN)
        return;
    connection_count_work(connection, SEND_WORK_BYTES + bytes.size);
    if (!connection->tls) {
        write_socket(connection, bytes);
        return;
    }
    bool is_encrypted = tls_send(connection->tls, bytes, &connection->worker->encrypted_output);
    send_encrypted(connection);
    if (!is_encrypted)
        close_socket(connection);
}

/* Reading */

static void end_handshake(struct connection *connection)
{
    reservation_give(&connection->reservation, connection->tls_bytes - TLS_ESTABLISHED_BYTES);
    connection->tls_bytes = TLS_ESTABLISHED_BYTES;
    connection->state = CONNECTION_OPEN;
    connection->group->protocol->start(connection);
}

static void take_encrypted_input(struct connection *connection, struct slice encrypted)
{
    struct worker *worker = connection->worker;
    struct buffer plain = worker->read_space;
    enum tls_status status =
        tls_receive(connection->tls, encrypted, &plain, &worker->encrypted_output);
    send_encrypted(connection);
    if (status == TLS_FAILED)
        connection_finish(connection);
    else if (status != TLS_HANDSHAKING && connection->state == CONNECTION_HANDSHAKING)
        end_handshake(connection);
    if (plain.size > 0 && connection->state == CONNECTION_OPEN)
        connection_input_take(connection, buffer_slice(&plain));
    connection->peer_is_done = status == TLS_ENDED;
}

static void on_read_space(uv_handle_t *handle, size_t suggested, uv_buf_t *space)
{
    (void)suggested;
    *space = connection_input_space(handle->data);
}

static void note_read(struct connection *connection, size_t size)
{
    connection_input_adapt(connection, size);
    connection_count_work(connection, size);
    /* The connection that has been silent longest stays first in the list, to be evicted first. */
    if (connection->group->evicts) {
        list_remove(&connection->link);
        list_append(&connection->worker->connections, &connection->link);
    }
}

static void on_read(uv_stream_t *stream, ssize_t status, const uv_buf_t *space)
{
    struct connection *connection = stream->data;
    struct slice bytes = slice_of(space->base, status > 0 ? (size_t)status : 0);
    connection->peer_is_done |= status == UV_EOF;
    if (status == UV_ENOBUFS)
        connection_rest(connection);
    else if (status < 0 && status != UV_EOF)
        close_socket(connection);
    else if (connection_is_lossless(connection))
        connection_input_take_lossless(connection, bytes.size);
    else if (bytes.size > 0 && connection->state == CONNECTION_LINGERING)
        connection_set_deadline(connection, LINGER_MS);
    else if (bytes.size > 0 && connection->tls)
        take_encrypted_input(connection, bytes);
    else if (bytes.size > 0)
        connection_input_take(connection, bytes);
    if (bytes.size > 0)
        note_read(connection, bytes.size);
    update_state(connection);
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

/* An orderly end would tell a lossless peer that all it has sent was taken. */
static void end_for_stop(struct connection *connection)
{
    if (connection_is_lossless(connection))
        connection_close(connection);
    else
        connection_finish(connection);
}

/* Whether to stop reading. A peer that awaits its reply sends nothing, so reading usually stays on,
 * which saves a system call. But TLS answers some records by itself, and those answers must not
 * accumulate for a peer that does not read. */
static bool is_backed_up(const struct connection *connection)
{
    if (connection->is_yielding)
        return true;
    return connection->state == CONNECTION_OPEN && !connection_is_ready(connection) &&
           (connection->input.size > 0 || connection->is_starved ||
            connection_is_lossless(connection) || (connection->tls && connection->writes > 0));
}

/* Updates its parts of the counts in request_memory. False if it holds too much for a peer that
 * does not read. */
static bool is_within_memory_limits(struct connection *connection)
{
    size_t kept = connection->input.capacity;
    size_t unread =
        connection->writes > 0 ? kept + uv_stream_get_write_queue_size(stream_of(connection)) : 0;
    bool has_grown = unread > connection->counted.unread_bytes;
    count_memory(connection, own_bytes(connection), connection_is_lossless(connection) ? kept : 0,
                 unread);
    return !has_grown || request_memory_allow_unread(connection->group->memory, unread);
}

/* Called at the end of each callback: reports lost input, ends the connection if it is done, and
 * starts or stops reading. */
static void update_state(struct connection *connection)
{
    if (connection->is_starved && connection_is_ready(connection))
        connection->group->protocol->starve(connection);
    if (connection->worker->is_stopping && is_idle(connection))
        end_for_stop(connection);
    if (connection->peer_is_done && is_idle(connection) && connection->state == CONNECTION_OPEN &&
        connection->input.size > connection->input_taken && connection->group->protocol->cut_short)
        connection->group->protocol->cut_short(connection);
    if (connection->peer_is_done && is_idle(connection))
        connection_close(connection);
    if (connection->state != CONNECTION_OPEN)
        connection_input_drop(connection);
    if (!is_within_memory_limits(connection))
        close_socket(connection);
    if (connection->state < CONNECTION_CLOSING)
        set_reading(connection, !connection->peer_is_done && !is_backed_up(connection));
}

void connection_resume(struct connection *connection)
{
    if (connection_is_ready(connection) && !connection->is_starved)
        connection_input_offer(connection);
    update_state(connection);
    free_if_done(connection);
}

void connection_pause(struct connection *connection)
{
    assert(connection->in_flight > 0);
    connection->is_paused = true;
}

/* Opening */

static void on_arrival(struct mailbox_message *message)
{
    struct connection *connection = CONTAINER_OF(message, struct connection, message);
    list_append(&connection->worker->connections, &connection->link);
    uv_tcp_init(connection->worker->loop, &connection->socket);
    connection->socket.data = connection;
    if (uv_tcp_open(&connection->socket, connection->descriptor) < 0) {
        close(connection->descriptor);
        close_socket(connection);
        return;
    }
    if (connection->tls)
        connection_set_deadline(connection,
                                connection->worker->decoders->config->limits.request_time_ms);
    else
        connection->group->protocol->start(connection);
    update_state(connection);
}

void connection_open(const struct connection_group *group, struct worker *worker, int descriptor,
                     struct reservation reservation)
{
    atomic_fetch_add(group->open, 1);
    struct connection *connection = alloc_zeroed(1, group->protocol->size);
    connection->worker = worker;
    connection->reservation = reservation;
    connection->counted.connection_bytes = reservation.held;
    connection->group = group;
    connection->descriptor = descriptor;
    connection->state = group->identity ? CONNECTION_HANDSHAKING : CONNECTION_OPEN;
    connection->tls =
        group->identity ? tls_new(group->identity, group->protocol->add_tls_required_reply) : NULL;
    connection->tls_bytes = reservation.held - group->protocol->size;
    connection->read_bytes = CONNECTION_READ_MIN_BYTES;
    connection->message.handle = on_arrival;
    /* The very next connection may need this one to make way. */
    if (group->evicts)
        on_arrival(&connection->message);
    else
        mailbox_post(&worker->mailbox, &connection->message);
}
