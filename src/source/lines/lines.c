#include "source/lines/lines.h"

#include "entry/entry.h"
#include "ingest/batch_counts.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/random.h"

#define NEVER_MS (UINT64_MAX / 2)

struct lines {
    struct connection connection;
    size_t searched_bytes;   /* the input is known to have no newline before this */
    size_t left_bytes;       /* of the input, after it was last offered */
    uint64_t stuck_since_ms; /* 0 unless the next line lacks memory that time will not free */
    bool has_begun;          /* some input has been taken */
    bool is_skipping;        /* the rest of a line that was rejected for its length */

    /* The batch, from its decoding until it is stored. */
    struct decoder_set *decoders; /* NULL if there is none */
    struct stream_decoders *stream_decoders;
    struct parcel parcel;
    struct batch_counts counts;
    size_t batch_bytes;     /* claimed for the submission's buffers */
    size_t held_back_bytes; /* of events that follow the entry in its buffer, for a later one */
    bool is_partly_stored;
};

static struct lines *lines_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct lines, connection);
}

/* An eighth of what a lossless connection can count on, which leaves room to decode the line. */
static size_t line_max_bytes(const struct connection *connection)
{
    return MIN(connection->worker->decoders->config->limits.body_bytes,
               shares_headroom_bytes(connection->gate->shares) / 8);
}

/* The batch */

static void release_batch(struct lines *lines)
{
    buffer_free(&lines->parcel.submission.entry);
    buffer_free(&lines->parcel.submission.rejected_lines);
    reservation_give(&lines->connection.reservation, lines->batch_bytes);
    batch_counts_release(&lines->counts, &lines->connection.reservation);
    decoder_set_release(lines->decoders);
    lines->decoders = NULL;
    lines->is_partly_stored = false;
}

static struct cursor events_of(const struct buffer *entry)
{
    struct cursor events = cursor_of(slice_of(entry->data + 1, entry->size - 1));
    struct batch_head head;
    entry_take_batch_head(&events, &head);
    return events;
}

/* The sender cannot be asked for fewer events, so about half of them are held back for it. Returns
 * false if there is only one. */
static bool hold_back_half(struct lines *lines)
{
    struct buffer *entry = &lines->parcel.submission.entry;
    struct cursor events = events_of(entry);
    size_t half_bytes = cursor_left(&events) / 2;
    size_t back_bytes = 0;
    while (cursor_left(&events) > half_bytes) {
        struct event event;
        entry_take_event(&events, &event);
        if (cursor_left(&events) > 0)
            back_bytes = cursor_left(&events);
    }
    entry->size -= back_bytes;
    lines->held_back_bytes += back_bytes;
    return back_bytes > 0;
}

/* Once the entry is stored, the events that were held back take the place of its own. */
static void move_up_held_back(struct lines *lines)
{
    struct buffer *entry = &lines->parcel.submission.entry;
    size_t head_bytes = (size_t)(events_of(entry).at - entry->data);
    memmove(entry->data + head_bytes, entry->data + entry->size, lines->held_back_bytes);
    entry->size = head_bytes + lines->held_back_bytes;
    lines->held_back_bytes = 0;
    lines->is_partly_stored = true;
    lines->parcel.submission.rejected_lines.size = 0;
}

/* Even after a failed sync a second try repeats nothing: the log takes no further frame until it
 * has been cut back to before the doubtful one. */
static void answer(struct parcel *parcel)
{
    struct lines *lines = CONTAINER_OF(parcel, struct lines, parcel);
    if (parcel->submission.outcome == OUTCOME_TOO_LARGE) {
        log_message(LEVEL_ERROR, "stream %s: closing a `lines` connection, because %s",
                    lines->stream_decoders->stream->name, parcel->submission.refusal);
        connection_close(&lines->connection);
        return;
    }
    if (parcel->submission.outcome != OUTCOME_STORED && lines->counts.accepted > 0) {
        if (!parcel->submission.was_too_much || !hold_back_half(lines))
            connection_rest(&lines->connection);
        return;
    }
    if (lines->held_back_bytes > 0) {
        move_up_held_back(lines);
        return;
    }
    batch_counts_count(&lines->counts, lines->stream_decoders);
    release_batch(lines);
}

static void submit(struct lines *lines)
{
    struct intake *intake = lines->connection.worker->intake;
    if (intake->refusal(intake))
        connection_rest(&lines->connection);
    else
        connection_submit(&lines->connection, &lines->parcel);
}

/* Fails only for want of memory. */
static bool decode_batch(struct lines *lines, struct slice text, size_t line_max)
{
    struct connection *connection = &lines->connection;
    struct decoder_set *decoders = connection->worker->decoders;
    struct reservation *reservation = &connection->reservation;
    struct decode_request request = {.body = text,
                                     .line_max_bytes = line_max,
                                     .received_us = clock_wall_us(),
                                     .reservation = reservation};
    /* Kafka may keep part of a batch that it refuses, so our own second try needs an id. */
    uint64_t random[2];
    if (decoders->config->kafka.brokers) {
        random_fill(random, sizeof random);
        request.idempotency_key = slice_of(random, sizeof random);
    }
    /* No reload may remove a stream that has a listener. */
    struct stream_decoders *stream_decoders =
        decoder_set_find(decoders, slice_of_text(connection->gate->stream));
    assert(stream_decoders);

    struct batch batch;
    struct error error;
    size_t held_before = reservation->held;
    if (decode_json(feed_decoder(stream_decoders), &request, &batch, &error) != DECODE_DONE)
        return false;
    lines->decoders = decoder_set_hold(decoders);
    lines->stream_decoders = stream_decoders;
    lines->batch_bytes = reservation->held - held_before;
    lines->parcel = (struct parcel){
        .submission.entry = batch.entry,
        .submission.rejected_lines = batch.rejected_lines,
        .submission.stream = stream_decoders->stream->name,
        .answer = answer,
    };
    if (!batch_counts_take(&lines->counts, &batch, stream_decoders, reservation)) {
        release_batch(lines);
        return false;
    }
    return true;
}

/* The input */

/* The size of the lines that end within the first `size` bytes, searching no lower than `from`. */
static size_t whole_lines_size(struct slice text, size_t from, size_t size)
{
    const uint8_t *newline = memrchr(text.data + from, '\n', size - from);
    return newline ? (size_t)(newline + 1 - text.data) : 0;
}

static size_t first_line_size(struct slice text)
{
    const uint8_t *newline = memchr(text.data, '\n', text.size);
    return newline ? (size_t)(newline + 1 - text.data) : text.size;
}

/* After a line alone found no memory. Lines that each need what the others hold would wait for
 * ever, and so would one that needs what idle connections hold. */
static bool is_waiting_in_vain(struct lines *lines)
{
    struct connection *connection = &lines->connection;
    uint64_t now_ms = uv_now(connection->worker->loop);
    if (!shares_are_settled(connection->gate->shares)) {
        lines->stuck_since_ms = 0;
        return false;
    }
    if (lines->stuck_since_ms == 0)
        lines->stuck_since_ms = now_ms;
    return now_ms - lines->stuck_since_ms >
           connection->worker->decoders->config->limits.request_time_ms;
}

/* Decodes as many of the lines as there is memory for, and returns their size. */
static size_t decode_some(struct lines *lines, struct slice text)
{
    size_t first_size = first_line_size(text);
    while (!decode_batch(lines, text, line_max_bytes(&lines->connection))) {
        if (text.size == first_size) {
            /* Waiting would not help such a line, so it is made one that is too long. */
            bool is_hopeless =
                lines->connection.reservation.never_fits || is_waiting_in_vain(lines);
            return is_hopeless && decode_batch(lines, text, 1) ? text.size : 0;
        }
        size_t half_size = whole_lines_size(text, 0, text.size / 2);
        text.size = MAX(half_size, first_size);
    }
    return text.size;
}

/* How much of the input can be decoded without waiting for more. */
static size_t ripe_size(struct lines *lines, struct slice input)
{
    size_t size = whole_lines_size(input, lines->searched_bytes, input.size);
    if (size > 0)
        return size;
    lines->searched_bytes = input.size;
    bool is_too_long = input.size > line_max_bytes(&lines->connection);
    return is_too_long || lines->connection.peer_is_done ? input.size : 0;
}

/* Takes a line's end too, or else notes that the line goes on. */
static void take(struct lines *lines, struct slice *input, size_t size)
{
    lines->is_skipping = input->data[size - 1] != '\n';
    lines->searched_bytes = 0;
    lines->stuck_since_ms = 0;
    lines->has_begun = true;
    *input = slice_of(input->data + size, input->size - size);
}

/* A method and a path. Any web page can have its visitor's browser post lines to loopback. */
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
    size_t size = ripe_size(lines, *input);
    if (size == 0)
        return;
    if (!lines->has_begun && starts_like_http(*input)) {
        take(lines, input, input->size);
        connection_close(&lines->connection);
        return;
    }
    size = decode_some(lines, slice_of(input->data, size));
    if (size > 0)
        take(lines, input, size);
    else
        connection_rest(&lines->connection);
}

/* The protocol */

/* The kernel does the closing after a crash, so a reset must be the socket's standing order. */
static void set_resets_on_close(struct connection *connection, bool resets)
{
    struct linger linger = {.l_onoff = resets};
    setsockopt(connection->descriptor, SOL_SOCKET, SO_LINGER, &linger, sizeof linger);
}

static void receive(struct connection *connection, struct slice *input)
{
    struct lines *lines = lines_of(connection);
    if (!lines->decoders)
        take_batch(lines, input);
    lines->left_bytes = input->size;
    if (lines->decoders)
        submit(lines);
    else if (connection->peer_is_done && input->size == 0)
        set_resets_on_close(connection, false);
}

static size_t finishing_size(struct connection *connection, struct slice waiting)
{
    struct lines *lines = lines_of(connection);
    size_t size = whole_lines_size(waiting, 0, waiting.size);
    bool is_too_long =
        lines->is_skipping || lines->left_bytes + waiting.size > line_max_bytes(connection);
    return size == 0 && is_too_long ? waiting.size : size;
}

static void start(struct connection *connection)
{
    set_resets_on_close(connection, true);
    /* A log may be quiet for days. The listener's keepalive finds the senders that are gone. */
    connection_set_deadline(connection, NEVER_MS);
}

static void release(struct connection *connection)
{
    struct lines *lines = lines_of(connection);
    if (lines->left_bytes > 0)
        log_message(
            LEVEL_WARNING,
            "stream %s: a `lines` connection was cut off, and the last %zu bytes that were read "
            "from it were not stored",
            connection->gate->stream, lines->left_bytes);
    if (!lines->decoders)
        return;
    if (lines->counts.accepted > 0)
        log_message(LEVEL_ERROR,
                    "stream %s: %s%zu events that were read from `lines` were not stored",
                    lines->stream_decoders->stream->name, lines->is_partly_stored ? "some of " : "",
                    lines->counts.accepted);
    release_batch(lines);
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
