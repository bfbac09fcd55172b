#include "source/tcp/tcp.h"

#include <inttypes.h>

#include "net/connection_request.h"
#include "net/tokens.h"
#include "source/http/reply.h"
#include "source/tcp/messages.h"
#include "util/alloc.h"
#include "util/text.h"

#define IN_FLIGHT_MAX 64
/* All that a peer can make us hold before it has shown a token. */
#define HELLO_MAX (4 * KIB)
#define REPLY_KEEP_BYTES (64 * KIB)

struct tcp {
    struct connection connection;

    /* From the Hello. */
    const char *stream; /* NULL until then; configs outlive connections */
    size_t token_size;
    uint8_t token[ACCESS_TOKEN_MAX];
    bool has_producer;
    struct id producer;

    bool is_timed;  /* the deadline is for the frame that has begun, or for the Hello */
    bool is_broken; /* the backend's: see submission.h */

    /* A Failure that waits for the Replies before it. */
    char *failure;
    uint64_t failure_serial;
    bool failure_allows_retry;
};

/* A Batch, from its decoding to its Reply. */
struct pending_batch {
    struct connection_request request;
    uint64_t serial;
};

static struct tcp *tcp_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct tcp, connection);
}

static const struct limits *limits_of(const struct tcp *tcp)
{
    return &tcp->connection.worker->decoders->config->limits;
}

/* Replies */

/* Sends what has been added to the worker's `reply`. */
static void send_reply(struct tcp *tcp)
{
    struct buffer *reply = &tcp->connection.worker->reply;
    connection_send(&tcp->connection, buffer_slice(reply));
    buffer_reset(reply, REPLY_KEEP_BYTES);
}

static void send_failure(struct tcp *tcp, uint64_t serial, const char *message, bool retry)
{
    tcp_add_failure(&tcp->connection.worker->reply, serial, message, retry);
    send_reply(tcp);
    connection_finish(&tcp->connection);
}

static void send_failure_in_turn(struct tcp *tcp)
{
    if (tcp->connection.in_flight > 0)
        connection_pause(&tcp->connection);
    else
        send_failure(tcp, tcp->failure_serial, tcp->failure, tcp->failure_allows_retry);
}

/* Takes over the message. */
static void fail(struct tcp *tcp, uint64_t serial, bool retry, char *message)
{
    assert(!tcp->failure);
    tcp->failure = message;
    tcp->failure_serial = serial;
    tcp->failure_allows_retry = retry;
    send_failure_in_turn(tcp);
}

static void fail_for_memory(struct tcp *tcp, uint64_t serial, bool never_fits)
{
    fail(tcp, serial, !never_fits,
         alloc_text(never_fits ? "the Batch needs more memory than limits.memory leaves for "
                                 "requests; send fewer steps at a time"
                               : MEMORY_REFUSAL));
}

/* Batches */

static void free_batch(struct tcp *tcp, struct pending_batch *batch)
{
    ingest_request_release(&batch->request.ingest);
    reservation_give(&tcp->connection.reservation, sizeof *batch);
    free(batch);
}

static void answer(struct connection_request *request)
{
    struct pending_batch *batch = CONTAINER_OF(request, struct pending_batch, request);
    struct tcp *tcp = tcp_of(request->connection);
    const struct ingest_request *ingest = &request->ingest;
    enum outcome outcome = ingest->submission.outcome;
    if (outcome == OUTCOME_STORED) {
        ingest_request_acknowledge(ingest);
        tcp_add_reply(&tcp->connection.worker->reply, batch->serial,
                      batch_counts_acknowledged(&ingest->counts), buffer_slice(&ingest->remarks));
        send_reply(tcp);
    } else if (outcome != OUTCOME_UNKNOWN) {
        send_failure(tcp, batch->serial, ingest->submission.refusal, outcome == OUTCOME_REFUSED);
    } else {
        connection_finish(&tcp->connection); /* any reply would be a guess */
    }
    free_batch(tcp, batch);
    if (tcp->failure)
        send_failure_in_turn(tcp);
}

/* A Batch with nothing to store is submitted too, so that its Reply is sent in order. */
static enum ingest_status submit(struct tcp *tcp, struct stream_decoders *stream_decoders,
                                 const struct tcp_request *request, struct error *error)
{
    struct connection *connection = &tcp->connection;
    struct ingest_body body = {
        .stream_decoders = stream_decoders,
        .format = BODY_PROTO,
        .memory_policy = tcp->connection.in_flight > 0 ? MEMORY_WAIT : MEMORY_REFUSE,
        .decode = {.body = request->batch, .reservation = &connection->reservation},
    };
    if (tcp->has_producer)
        body.decode.producer = (struct origin){&tcp->producer, request->serial};
    if (!reservation_take(&connection->reservation, sizeof(struct pending_batch)))
        return body.memory_policy == MEMORY_WAIT ? INGEST_WAIT : INGEST_NO_MEMORY;
    struct pending_batch *batch = alloc_bytes(sizeof *batch);
    *batch = (struct pending_batch){.serial = request->serial};
    enum ingest_status status =
        ingest_request_prepare(&batch->request.ingest, connection->worker->intake, &body, error);
    if (status == INGEST_READY) {
        batch->request.ingest.submission.is_broken = &tcp->is_broken;
        connection_request_submit(&batch->request, connection, answer);
    } else {
        free_batch(tcp, batch);
    }
    return status;
}

/* Finds the stream and checks the token, by the config that is in force now. If it returns NULL, it
 * has failed the connection. */
static struct stream_decoders *admit(struct tcp *tcp, struct slice name, struct slice token,
                                     uint64_t serial)
{
    struct stream_decoders *stream_decoders =
        decoder_set_find(tcp->connection.worker->decoders, name);
    if (stream_decoders && tokens_admit(&stream_decoders->stream->access.tokens, token))
        return stream_decoders;
    const char *format = !stream_decoders ? "there is no stream \"%s\""
                         : token.size > 0 ? "the token is not one for stream \"%s\""
                                          : "stream \"%s\" needs a token in the Hello";
    fail(tcp, serial, false, alloc_format(format, text_excerpt(name).text));
    return NULL;
}

/* False if the Batch is to be offered again, once one in flight has given its memory back. */
static bool take_batch(struct tcp *tcp, const struct tcp_request *request)
{
    struct stream_decoders *stream_decoders = admit(
        tcp, slice_of_text(tcp->stream), slice_of(tcp->token, tcp->token_size), request->serial);
    if (!stream_decoders)
        return true;
    struct error error;
    enum ingest_status status = submit(tcp, stream_decoders, request, &error);
    if (status == INGEST_NO_MEMORY)
        fail_for_memory(tcp, request->serial, tcp->connection.reservation.never_fits);
    else if (status == INGEST_REFUSED || status == INGEST_UNREADABLE)
        fail(tcp, request->serial, status == INGEST_REFUSED, alloc_text(error.message));
    return status != INGEST_WAIT;
}

/* Requests */

static void take_hello(struct tcp *tcp, const struct tcp_request *hello)
{
    struct stream_decoders *stream_decoders = admit(tcp, hello->stream, hello->token, 0);
    if (!stream_decoders)
        return;
    tcp->stream = stream_decoders->stream->name;
    /* A longer one got in only because the stream has no tokens, and can never be one of them. */
    if (hello->token.size <= sizeof tcp->token)
        tcp->token_size = (size_t)(slice_put(tcp->token, hello->token) - tcp->token);
    tcp->has_producer = hello->producer.size > 0;
    tcp->producer = id_of(slice_of_text("producer"), hello->producer);
    tcp_add_reply(&tcp->connection.worker->reply, 0, 0, slice_of(NULL, 0));
    send_reply(tcp);
}

static bool check_turn(const struct tcp *tcp, const struct tcp_request *request,
                       struct error *error)
{
    if (request->is_hello)
        return !tcp->stream || error_set(error, "expected a Batch, got a second Hello");
    if (!tcp->stream)
        return error_set(error, "expected a Hello first, got a Batch");
    return request->serial > 0 || !tcp->has_producer ||
           error_set(error, "expected a serial from 1 up, since the Hello named a producer, got 0");
}

/* Returns as take_batch() does. */
static bool take_request(struct tcp *tcp, struct slice message)
{
    struct tcp_request request;
    struct error error;
    if (!tcp_read_request(message, &request, &error) || !check_turn(tcp, &request, &error))
        fail(tcp, request.serial, false, alloc_text(error.message));
    else if (request.is_hello)
        take_hello(tcp, &request);
    else
        return take_batch(tcp, &request);
    return true;
}

/* Frames */

static void send_http_hint(struct tcp *tcp)
{
    http_add_refusal(&tcp->connection.worker->reply, "400 Bad Request", "",
                     "this port (listen.tcp) speaks the binary protocol of ingest.proto; send HTTP "
                     "to listen.http");
    send_reply(tcp);
    connection_finish(&tcp->connection);
}

/* The first bytes of other protocols all read as a length far beyond a Hello's. */
static void refuse_first_frame(struct tcp *tcp, const uint8_t *prefix)
{
    bool is_method = true;
    for (size_t i = 0; i < 3; i++)
        is_method &= prefix[i] >= 'A' && prefix[i] <= 'Z';
    if (is_method)
        send_http_hint(tcp);
    else if (prefix[0] == 0x16 && prefix[1] == 0x03)
        fail(tcp, 0, false, alloc_text("got a TLS handshake, but the config has no `tls`"));
    else
        fail(tcp, 0, false,
             alloc_format("expected a Hello of at most %zu bytes first, after its length as 4 "
                          "big-endian bytes; got a length of %zu",
                          HELLO_MAX, tcp_read_prefix(prefix)));
}

static bool check_size(struct tcp *tcp, const uint8_t *prefix)
{
    size_t size = tcp_read_prefix(prefix);
    if (!tcp->stream && size > HELLO_MAX)
        refuse_first_frame(tcp, prefix);
    else if (tcp->stream && size > limits_of(tcp)->body_bytes)
        fail(tcp, 0, false,
             alloc_format("a message of %zu bytes is larger than limits.body (%" PRIu64 " bytes)",
                          size, limits_of(tcp)->body_bytes));
    else if (2 * size > budget_reservation_max(tcp->connection.reservation.budget))
        fail_for_memory(tcp, 0, true); /* it would be held as a frame and as an entry */
    else
        return true;
    return false;
}

static void set_timed(struct tcp *tcp, bool is_timed)
{
    if (is_timed != tcp->is_timed)
        connection_set_deadline(&tcp->connection,
                                is_timed ? limits_of(tcp)->request_time_ms : CONNECTION_NEVER_MS);
    tcp->is_timed = is_timed;
}

/* False if the frame is not all there. */
static bool take_frame(struct tcp *tcp, struct slice *input)
{
    tcp->connection.expected_bytes = 0;
    if (input->size < TCP_PREFIX_BYTES)
        return false;
    if (!check_size(tcp, input->data))
        return true;
    struct slice message = slice_of(input->data + TCP_PREFIX_BYTES, tcp_read_prefix(input->data));
    size_t size = TCP_PREFIX_BYTES + message.size;
    bool waits = connection_request_should_wait(&tcp->connection, message.size);
    if (!waits && input->size < size) {
        tcp->connection.expected_bytes = size;
        return false;
    }
    set_timed(tcp, false); /* the time for which we keep a sender waiting is not its fault */
    if (!waits && take_request(tcp, message))
        *input = slice_of(input->data + size, input->size - size);
    else
        connection_pause(&tcp->connection);
    return true;
}

static void receive(struct connection *connection, struct slice *input)
{
    struct tcp *tcp = tcp_of(connection);
    while (connection_is_ready(connection)) {
        if (!take_frame(tcp, input)) {
            set_timed(tcp, !tcp->stream || input->size > 0);
            return;
        }
    }
}

static void expire(struct connection *connection)
{
    struct tcp *tcp = tcp_of(connection);
    fail(tcp, 0, true,
         alloc_format("%s did not arrive within limits.request_time (%" PRIu64 "ms)",
                      tcp->stream ? "the rest of a message" : "the Hello",
                      limits_of(tcp)->request_time_ms));
}

static void cut_short(struct connection *connection)
{
    fail(tcp_of(connection), 0, true,
         alloc_text("the connection ended in the middle of a message"));
}

static void starve(struct connection *connection)
{
    fail_for_memory(tcp_of(connection), 0, false);
}

static void release(struct connection *connection)
{
    free(tcp_of(connection)->failure);
}

static void start(struct connection *connection)
{
    set_timed(tcp_of(connection), true);
}

static void add_busy_reply(struct buffer *to)
{
    tcp_add_failure(to, 0, "there are too many connections", true);
}

const struct protocol tcp_protocol = {
    .size = sizeof(struct tcp),
    .in_flight_max = IN_FLIGHT_MAX,
    .start = start,
    .receive = receive,
    .expire = expire,
    .starve = starve,
    .cut_short = cut_short,
    .release = release,
    .add_busy_reply = add_busy_reply,
    .add_tls_required_reply = http_add_tls_required,
};
