#include "source/kafka/round.h"

#include "util/budget_buffer.h"
#include "util/clock.h"

/* No sender waits for a round, so it may last long enough to make its check and its sync cheap. */
#define ROUND_US 100000
/* A rejected line shows less than this of a message that is too large. */
#define SHOWN_BYTES KIB

#define REFUSED "events are refused"

/* Reading */

/* What a large message has needed must not make a later one too large. */
static void empty_copy(struct round *round, struct buffer *copy)
{
    if (copy->capacity > round->usual_bytes)
        budget_buffer_free(&round->reservation, copy);
    copy->size = 0;
}

static bool copy_key(struct round *round, struct slice key)
{
    empty_copy(round, &round->key);
    if (!key.data)
        return true;
    if (!budget_buffer_make_room(&round->reservation, &round->key, key.size + 4 * VARINT_MAX))
        return false;
    buffer_add_sized(&round->key, slice_of_text("_key"));
    buffer_add_sized(&round->key, key);
    return true;
}

static bool copy_value(struct round *round, struct slice value)
{
    empty_copy(round, &round->value);
    if (!budget_buffer_make_room(&round->reservation, &round->value, value.size))
        return false;
    buffer_add_slice(&round->value, value);
    return true;
}

static struct slice start_of(struct slice bytes)
{
    return slice_of(bytes.data, MIN(bytes.size, SHOWN_BYTES));
}

static enum ingest_status add_message(struct round *round, const struct source_message *message,
                                      struct error *error)
{
    bool is_copied = copy_key(round, message->key) && copy_value(round, message->value);
    bool is_too_large = !is_copied && round->reservation.never_fits;
    if (is_too_large)
        is_copied =
            copy_key(round, start_of(message->key)) && copy_value(round, start_of(message->value));
    if (!is_copied)
        return INGEST_NO_MEMORY;
    struct ingest_body body = {
        .stream_decoders = round->stream,
        .format = BODY_JSON,
        .has_received_us = message->has_time,
        .decode.body = buffer_slice(&round->value),
        .decode.given_fields = buffer_slice(&round->key),
        .decode.received_us = (int64_t)message->time_ms * 1000,
        .decode.rejects_unreadable = true,
        .decode.is_too_large = is_too_large,
        .decode.reservation = &round->reservation,
    };
    return ingest_bundle_add(&round->bundle, round->intake, &body, error);
}

static void note_message(struct partition_offsets *partition, const struct source_message *message)
{
    partition->last = source_message_mark(message);
    partition->next = partition->last.end;
    partition->latest_ms = MAX(partition->latest_ms, message->time_ms);
    if (partition->first.end == 0)
        partition->first = partition->last;
}

static size_t most_bytes(const struct round *round)
{
    return round->usual_bytes - round->spared_bytes;
}

static bool has_room_for(const struct round *round, const struct source_message *message)
{
    size_t bytes = ingest_bundle_bytes(&round->bundle);
    return bytes == 0 || bytes + message->key.size + message->value.size <= most_bytes(round);
}

bool round_read(struct round *round, struct fetcher *fetcher, struct error *error)
{
    uint64_t until_us = clock_steady_us() + ROUND_US;
    round->lacks_memory = false;
    for (;; fetcher_pop(fetcher)) {
        struct source_message message;
        enum fetcher_status status = fetcher_peek(fetcher, until_us, &message, error);
        if (status == FETCHER_NOTHING || status == FETCHER_FAILED)
            return status == FETCHER_NOTHING;
        if (*round->is_interrupted)
            return true;
        struct partition_offsets *partition = &round->offsets.partitions[message.partition];
        if (status == FETCHER_AT_END) { /* which may lie beyond markers and aborted messages */
            partition->next = MAX(partition->next, message.offset);
            continue;
        }
        if (!has_room_for(round, &message))
            return true;
        enum ingest_status added =
            message.value.data ? add_message(round, &message, error) : INGEST_READY;
        if (added == INGEST_REFUSED)
            return error_prefix(error, REFUSED);
        if (added != INGEST_READY) {
            round->lacks_memory = ingest_bundle_bytes(&round->bundle) == 0;
            return true;
        }
        round->tombstones += !message.value.data;
        note_message(partition, &message);
        round->last_partition = message.partition;
    }
}

/* Storing */

bool round_check_intake(const struct round *round, struct error *error)
{
    const char *refusal = round->intake->refusal(round->intake);
    return !refusal || error_of_kind(error, ERROR_SYSTEM, REFUSED ": %s", refusal);
}

/* Bundles are halved when the disk has no room for one, and grow back slowly. */
static void adjust_size(struct round *round, const struct submission *submission)
{
    size_t bytes = most_bytes(round);
    if (submission->was_too_much)
        bytes = MIN(bytes, submission->entry.size) / 2;
    else if (submission->outcome == OUTCOME_STORED)
        bytes = MIN(bytes + bytes / 8 + 1, round->usual_bytes);
    round->spared_bytes = round->usual_bytes - bytes;
}

bool round_store(struct round *round, struct topic_offsets *stored, struct error *error)
{
    const struct stream *stream = round->stream->stream;
    struct submission *submission =
        ingest_bundle_finish(&round->bundle, round->stream, &round->reservation);
    offsets_add(&submission->entry, stream->name, stream->access.source.topic, &round->offsets,
                stored);
    intake_submit_and_wait(round->intake, submission);
    adjust_size(round, submission);
    bool is_stored = submission->outcome == OUTCOME_STORED ||
                     error_of_kind(error, ERROR_SYSTEM, REFUSED ": %s", submission->refusal);
    if (is_stored) {
        ingest_request_count(&round->bundle.sum);
        round->stream->metrics->source.tombstones += round->tombstones;
        offsets_copy(stored, &round->offsets);
    }
    round_drop(round);
    return is_stored;
}

void round_drop(struct round *round)
{
    ingest_bundle_release(&round->bundle);
    budget_buffer_free(&round->reservation, &round->value);
    budget_buffer_free(&round->reservation, &round->key);
    round->tombstones = 0;
}

void round_release(struct round *round)
{
    round_drop(round);
    offsets_resize(&round->offsets, 0);
}
