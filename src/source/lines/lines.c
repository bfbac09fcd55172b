#include "source/lines/lines.h"

#include "net/connection_request.h"
#include "util/log.h"

struct lines {
    struct connection connection;
    size_t searched_bytes;   /* the input is known to have no newline before this */
    size_t left_bytes;       /* of the input, after it was last offered */
    uint64_t stuck_since_ms; /* 0 unless the next line lacks memory that time will not free */
    bool has_begun;          /* some input has been taken */
    bool is_skipping;        /* the rest of a line that was rejected for its length */
    struct connection_request request; /* the one batch, from its decoding until it is stored */
};

static struct lines *lines_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct lines, connection);
}

static const char *stream_name(const struct connection *connection)
{
    return connection->group->context;
}

/* An eighth of the memory that a lossless connection can count on, which leaves enough to decode
 * the line. */
static size_t line_max_bytes(const struct connection *connection)
{
    return MIN(connection->worker->decoders->config->limits.body_bytes,
               request_memory_headroom_bytes(connection->group->memory) / 8);
}

/* The batch */

/* A batch that was not stored is kept, and receive() submits it again. Even after a failed sync
 * that repeats nothing: the log takes no further frame until it has been cut back to before the
 * doubtful one. */
static void answer(struct connection_request *request)
{
    struct ingest_request *ingest = &request->ingest;
    const struct submission *submission = &ingest->submission;
    if (submission->outcome == OUTCOME_TOO_LARGE) {
        log_message(LEVEL_ERROR, "stream %s: closing a `lines` connection, because %s",
                    submission->stream, submission->refusal);
        connection_close(request->connection);
    } else if (submission->outcome != OUTCOME_STORED && ingest->counts.logged > 0) {
        if (!submission->was_too_much || !ingest_request_hold_back_half(ingest))
            connection_rest(request->connection);
    } else if (!ingest_request_take_held_back(ingest)) {
        ingest_request_count(ingest);
        ingest_request_release(ingest);
    }
}

static bool has_batch(const struct lines *lines)
{
    return lines->request.ingest.stream_decoders != NULL;
}

/* Decodes as many of the lines as there is memory for, and returns their size. */
static size_t prepare_batch(struct lines *lines, struct slice text, size_t line_max)
{
    struct connection *connection = &lines->connection;
    struct ingest_body body = {
        .stream_decoders =
            decoder_set_find(connection->worker->decoders, slice_of_text(stream_name(connection))),
        .format = BODY_JSON,
        .memory_policy = MEMORY_TAKE_FEWER_LINES,
        .decode = {.body = text,
                   .line_max_bytes = line_max,
                   .reservation = &connection->reservation},
    };
    assert(body.stream_decoders); /* no reload may remove a stream that has a listener */
    struct ingest_request *ingest = &lines->request.ingest;
    struct error error;
    enum ingest_status status =
        ingest_request_prepare(ingest, connection->worker->intake, &body, &error);
    return status == INGEST_READY ? ingest->body_bytes : 0;
}

/* The input */

/* The size of the text up to its last newline, which is looked for only after `from`. */
static size_t whole_lines_size(struct slice text, size_t from)
{
    const uint8_t *newline = memrchr(text.data + from, '\n', text.size - from);
    return newline ? (size_t)(newline + 1 - text.data) : 0;
}

static size_t first_line_size(struct slice text)
{
    const uint8_t *newline = memchr(text.data, '\n', text.size);
    return newline ? (size_t)(newline + 1 - text.data) : text.size;
}

/* Called when there was no memory for even one line. Lines that each need what the others hold
 * would wait for ever, and so would one that needs what idle connections hold. So the wait ends
 * after limits.request_time in which no other memory was about to be freed. */
static bool is_waiting_in_vain(struct lines *lines)
{
    struct connection *connection = &lines->connection;
    uint64_t now_ms = uv_now(connection->worker->loop);
    if (!request_memory_is_static(connection->group->memory)) {
        lines->stuck_since_ms = 0;
        return false;
    }
    if (lines->stuck_since_ms == 0)
        lines->stuck_since_ms = now_ms;
    return now_ms - lines->stuck_since_ms >
           connection->worker->decoders->config->limits.request_time_ms;
}

/* How much of the input can be decoded without waiting for more. */
static size_t decodable_size(struct lines *lines, struct slice input)
{
    size_t size = whole_lines_size(input, lines->searched_bytes);
    if (size > 0)
        return size;
    lines->searched_bytes = input.size;
    bool is_too_long = input.size > line_max_bytes(&lines->connection);
    return is_too_long || lines->connection.peer_is_done ? input.size : 0;
}

/* Takes `size` bytes off the input. If they end within a line, the rest of that line is skipped. */
static void take(struct lines *lines, struct slice *input, size_t size)
{
    lines->is_skipping = input->data[size - 1] != '\n';
    lines->searched_bytes = 0;
    lines->stuck_since_ms = 0;
    lines->has_begun = true;
    *input = slice_of(input->data + size, input->size - size);
}

/* Looks for a method and a path. HTTP is refused because any web page can have its visitor's
 * browser post lines to loopback. */
static bool starts_like_http(struct slice input)
{
    size_t at = 0;
    while (at < input.size && input.data[at] >= 'A' && input.data[at] <= 'Z')
        at++;
    return at > 0 && at + 1 < input.size && input.data[at] == ' ' && input.data[at + 1] == '/';
}

static void take_batch(struct lines *lines, struct slice *input)
{
    if (lines->is_skipping && input->size > 0)
        take(lines, input, first_line_size(*input));
    size_t size = decodable_size(lines, *input);
    if (size == 0)
        return;
    if (!lines->has_begun && starts_like_http(*input)) {
        take(lines, input, input->size);
        connection_close(&lines->connection);
        return;
    }
    size = prepare_batch(lines, slice_of(input->data, size), line_max_bytes(&lines->connection));
    /* With a limit of one byte the line is rejected as too long, which takes little memory. */
    if (size == 0 && is_waiting_in_vain(lines))
        size = prepare_batch(lines, slice_of(input->data, first_line_size(*input)), 1);
    if (size > 0)
        take(lines, input, size);
    else
        connection_rest(&lines->connection);
}

/* The protocol */

/* After a crash it is the kernel that closes the socket, so the reset must be set up in advance. */
static void set_resets_on_close(struct connection *connection, bool resets)
{
    struct linger linger = {.l_onoff = resets};
    setsockopt(connection->descriptor, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
}

static void receive(struct connection *connection, struct slice *input)
{
    struct lines *lines = lines_of(connection);
    struct intake *intake = connection->worker->intake;
    if (!has_batch(lines))
        take_batch(lines, input);
    lines->left_bytes = input->size;
    if (has_batch(lines) && intake->refusal(intake))
        connection_rest(connection);
    else if (has_batch(lines))
        connection_request_submit(&lines->request, connection, answer);
    else if (connection->peer_is_done && input->size == 0)
        set_resets_on_close(connection, false);
}

static size_t finishing_size(struct connection *connection, struct slice waiting)
{
    struct lines *lines = lines_of(connection);
    size_t size = whole_lines_size(waiting, 0);
    bool is_too_long =
        lines->is_skipping || lines->left_bytes + waiting.size > line_max_bytes(connection);
    return size == 0 && is_too_long ? waiting.size : size;
}

static void start(struct connection *connection)
{
    set_resets_on_close(connection, true);
    /* A log may be quiet for days. The listener's keepalive finds the senders that are gone. */
    connection_set_deadline(connection, CONNECTION_NEVER_MS);
}

static void release(struct connection *connection)
{
    struct lines *lines = lines_of(connection);
    if (lines->left_bytes > 0)
        log_message(
            LEVEL_WARNING,
            "stream %s: a `lines` connection was cut off, and the last %zu bytes that were read "
            "from it were not stored",
            stream_name(connection), lines->left_bytes);
    struct ingest_request *ingest = &lines->request.ingest;
    if (has_batch(lines) && ingest->counts.logged > 0)
        log_message(LEVEL_ERROR,
                    "stream %s: %s%zu events that were read from `lines` were not stored",
                    stream_name(connection), ingest->is_partly_stored ? "some of " : "",
                    ingest->counts.logged);
    ingest_request_release(ingest);
}

const struct protocol lines_protocol = {
    .size = sizeof(struct lines),
    .in_flight_max = 1,
    .is_lossless = true,
    .finishing_size = finishing_size,
    .start = start,
    .receive = receive,
    .expire = connection_close,
    .starve = connection_close,
    .release = release,
};
