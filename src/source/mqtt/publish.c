#include "source/mqtt/publish.h"

#include <stdio.h>

#include "ingest/decode_unmatched.h"
#include "net/connection_request.h"
#include "net/tokens.h"
#include "schema/topic.h"
#include "source/mqtt/connect.h"
#include "util/alloc.h"
#include "util/clock.h"

/* How often a connection rests for want of memory before it is closed. It must give up in the end,
 * since others may be waiting for the memory that its input holds. */
#define MEMORY_WAITS_MAX 3
#define SHOWN_TOPIC_MAX 200

_Static_assert(TOPIC_NAMES_MAX + 1 <= GIVEN_FIELDS_MAX, "the topic itself is a field too");

struct pending_message {
    struct connection_request request;
    uint16_t id; /* 0 with QoS 0 */
    bool is_unmatched;
};

static struct pending_message *new_message(struct mqtt_peer *peer, uint16_t id)
{
    if (!reservation_take(&peer->connection.reservation, sizeof(struct pending_message)))
        return NULL;
    struct pending_message *message = alloc_bytes(sizeof *message);
    *message = (struct pending_message){.id = id};
    return message;
}

static void free_message(struct mqtt_peer *peer, struct pending_message *message)
{
    struct reservation *reservation = &peer->connection.reservation;
    if (message->is_unmatched)
        budget_buffer_free(reservation, &message->request.ingest.submission.rejected_lines);
    ingest_request_release(&message->request.ingest);
    reservation_give(reservation, sizeof *message);
    free(message);
}

/* Outcomes */

static enum mqtt_reason reason_of(const struct pending_message *message)
{
    const struct batch_counts *counts = &message->request.ingest.counts;
    if (message->is_unmatched)
        return MQTT_NO_SUBSCRIBERS;
    if (counts->rejected == 0)
        return MQTT_SUCCESS;
    return counts->rejected == counts->rejected_by[REJECT_RATE] ? MQTT_QUOTA_EXCEEDED
                                                                : MQTT_BAD_PAYLOAD;
}

static void count_unmatched(struct metrics *metrics, const struct batch_counts *counts)
{
    metrics->mqtt_unmatched++;
    if (counts->rejected_unkept > 0)
        metrics_of_stream(metrics, TOPIC_UNMATCHED_FOLDER)->rejected_unkept +=
            counts->rejected_unkept;
}

static void acknowledge(struct mqtt_peer *peer, const struct pending_message *message)
{
    const struct ingest_request *ingest = &message->request.ingest;
    if (message->is_unmatched)
        count_unmatched(mqtt_peer_metrics(peer), &ingest->counts);
    else if (ingest->stream_decoders)
        (message->id > 0 ? ingest_request_acknowledge : ingest_request_count)(ingest);
    if (message->id > 0)
        mqtt_add_puback(mqtt_peer_output(peer), &peer->dialect, message->id, reason_of(message),
                        buffer_slice(&ingest->remarks));
}

static void keep_refused(struct mqtt_peer *peer, struct pending_message *message)
{
    /* If there is nothing to store, the backend has kept the rejected lines in spite of its
     * refusal (backend/rejected.c). They must not be kept twice. */
    struct submission *submission = &message->request.ingest.submission;
    if (submission->entry.size == 0)
        submission->rejected_lines.size = 0;
    queue_push(&peer->refused, submission);
}

static void answer(struct connection_request *request)
{
    struct pending_message *message = CONTAINER_OF(request, struct pending_message, request);
    struct connection *connection = request->connection;
    struct mqtt_peer *peer = mqtt_peer_of(connection);
    bool is_followed = connection_request_is_followed(request);
    if (request->ingest.submission.outcome == OUTCOME_STORED) {
        acknowledge(peer, message);
        free_message(peer, message);
    } else {
        keep_refused(peer, message);
    }
    /* The PUBACKs of one sync go out in one write. */
    if (!is_followed)
        mqtt_peer_send(peer);
    /* The time for which we keep a client waiting is not its fault. */
    if (!peer->is_within_packet)
        mqtt_peer_restart_deadline(peer);
    if (connection->in_flight > 0)
        return;
    peer->is_broken = false;
    if (peer->refused.first)
        connection_rest(connection);
}

static void submit(struct mqtt_peer *peer, struct pending_message *message)
{
    message->request.ingest.submission.is_broken = &peer->is_broken;
    connection_request_submit(&message->request, &peer->connection, answer);
}

/* Refused messages */

static struct pending_message *take_refused(struct mqtt_peer *peer)
{
    return CONTAINER_OF(queue_pop(&peer->refused), struct pending_message,
                        request.ingest.submission);
}

bool mqtt_retry_refused(struct mqtt_peer *peer)
{
    struct connection *connection = &peer->connection;
    struct intake *intake = connection->worker->intake;
    if (!peer->refused.first)
        return true;
    /* The local log keeps nothing that it has not confirmed. Kafka may, and only the client may
     * decide to repeat a message. One that was too large for a limit that had just been lowered
     * comes again too, and ingest then rejects it. */
    if (mqtt_peer_config(peer)->kafka.brokers)
        return mqtt_peer_fail(peer, MQTT_SERVER_BUSY, "%s", peer->refused.first->refusal);
    if (connection->in_flight > 0) {
        connection_pause(connection);
    } else if (intake->refusal(intake)) {
        connection_rest(connection);
    } else {
        while (peer->refused.first)
            submit(peer, take_refused(peer));
        connection_pause(connection);
    }
    return false;
}

void mqtt_drop_refused(struct mqtt_peer *peer)
{
    size_t lost = 0;
    while (peer->refused.first) {
        struct pending_message *message = take_refused(peer);
        lost += message->id == 0 ? message->request.ingest.counts.logged : 0;
        free_message(peer, message);
    }
    if (lost > 0)
        mqtt_peer_warn(peer, MQTT_UNSPECIFIED_ERROR,
                       "its connection ended before %zu events that it sent at QoS 0 were stored",
                       lost);
}

/* Preparing */

/* Keeps the first rejection for the PUBACK. */
static bool explain_rejection(struct ingest_request *request, const struct ingest_body *body,
                              struct batch *batch)
{
    const struct remark *first = batch->rejections;
    char text[sizeof *first + 64];
    if (batch->counts.rejected == 0)
        return true;
    snprintf(text, sizeof text, "%zu of %zu events rejected, the first for: %s%s%s",
             batch->counts.rejected,
             batch->counts.rejected + batch_counts_acknowledged(&batch->counts), first->field,
             first->field[0] ? ": " : "", first->message);
    return budget_buffer_add(body->decode.reservation, &request->remarks, slice_of_text(text), 0);
}

static enum ingest_status prepare_for_stream(struct mqtt_peer *peer,
                                             struct pending_message *message,
                                             const struct stream *stream,
                                             const struct decode_request *decode)
{
    struct worker *worker = peer->connection.worker;
    struct ingest_body body = {
        .stream_decoders = decoder_set_find(worker->decoders, slice_of_text(stream->name)),
        .format = BODY_JSON,
        .memory_policy = peer->connection.in_flight > 0 ? MEMORY_WAIT : MEMORY_REFUSE,
        .decode = *decode,
        .on_decoded = peer->dialect.version == MQTT_5 ? explain_rejection : NULL,
    };
    struct error ignored;
    return ingest_request_prepare(&message->request.ingest, worker->intake, &body, &ignored);
}

static void report_unmatched(struct mqtt_peer *peer, struct slice topic)
{
    char shown[SHOWN_TOPIC_MAX + sizeof "..."];
    snprintf(shown, sizeof shown, "%.*s%s", (int)MIN(topic.size, SHOWN_TOPIC_MAX),
             (const char *)topic.data, topic.size > SHOWN_TOPIC_MAX ? "..." : "");
    mqtt_peer_hide_tokens(peer, shown);
    recent_add_about_client(&mqtt_peer_metrics(peer)->latest_unmatched, clock_wall_us(),
                            peer->name.text, "topic", shown);
    mqtt_peer_warn(peer, MQTT_NO_SUBSCRIBERS,
                   "no stream's mqtt.topic matches %s, so its messages go to "
                   "rejected/" TOPIC_UNMATCHED_FOLDER,
                   shown);
}

static void prepare_unmatched(struct mqtt_peer *peer, struct pending_message *message,
                              struct decode_request decode)
{
    struct batch batch;
    decode.received_us = clock_wall_us();
    decode_unmatched(mqtt_peer_config(peer), decode, &batch);
    message->is_unmatched = true;
    message->request.ingest.counts = batch.counts;
    message->request.ingest.submission = (struct submission){
        .stream = TOPIC_UNMATCHED_FOLDER,
        .rejected_lines = batch.rejected_lines,
        .order = decode.received_us,
    };
}

/* A message and where it goes. */
struct routed_message {
    struct mqtt_publish publish;
    bool is_too_large;
    bool is_for_broker;          /* its topic starts with $ */
    const struct stream *stream; /* NULL if there is none, as is the next */
    const char *pattern;
};

static enum ingest_status prepare(struct mqtt_peer *peer, struct pending_message *message,
                                  const struct routed_message *routed)
{
    struct worker *worker = peer->connection.worker;
    worker->given_fields.size = 0;
    topic_add_fields(&worker->given_fields, routed->pattern, routed->publish.topic);
    struct decode_request decode = {
        .body = routed->publish.payload,
        .given_fields = buffer_slice(&worker->given_fields),
        .rejects_unreadable = true,
        .is_too_large = routed->is_too_large,
        .reservation = &peer->connection.reservation,
    };
    if (routed->stream)
        return prepare_for_stream(peer, message, routed->stream, &decode);
    if (worker->intake->refusal(worker->intake))
        return INGEST_REFUSED;
    if (!routed->is_for_broker) {
        prepare_unmatched(peer, message, decode);
        report_unmatched(peer, routed->publish.topic);
    }
    return INGEST_READY;
}

/* Taking a PUBLISH */

/* Finds the stream and checks the token, by the config that is in force now. */
static bool route(struct mqtt_peer *peer, struct routed_message *routed)
{
    routed->is_for_broker = routed->publish.topic.data[0] == '$';
    if (!routed->is_for_broker)
        routed->stream =
            config_find_topic(mqtt_peer_config(peer), routed->publish.topic, &routed->pattern);
    if (!routed->stream)
        return mqtt_check_admission(peer);
    return tokens_admit(&routed->stream->access.tokens, mqtt_peer_token(peer)) ||
           mqtt_peer_fail(peer, MQTT_NOT_AUTHORIZED,
                          peer->token_size > 0 ? "the token is not one for stream %s"
                                               : "stream %s needs a token, as the password",
                          routed->stream->name);
}

static void wait_for_turn(struct mqtt_peer *peer, enum ingest_status status)
{
    if (peer->connection.in_flight > 0)
        connection_pause(&peer->connection);
    else if (status == INGEST_REFUSED || peer->memory_waits++ < MEMORY_WAITS_MAX)
        connection_rest(&peer->connection);
    else
        mqtt_peer_fail(peer, MQTT_SERVER_BUSY, MEMORY_REFUSAL);
}

bool mqtt_take_publish(struct mqtt_peer *peer, unsigned flags, struct slice body, bool is_too_large)
{
    struct routed_message routed = {.is_too_large = is_too_large};
    struct mqtt_fault fault =
        mqtt_read_publish(peer->dialect.version, flags, body, &routed.publish);
    if (!fault.reason && routed.publish.alias > 0)
        fault = mqtt_aliases_apply(&peer->aliases, &peer->connection, &routed.publish);
    if (fault.reason)
        return mqtt_peer_fail_for(peer, fault);
    if (routed.publish.qos > 1)
        return mqtt_peer_fail(peer, MQTT_BAD_QOS,
                              "QoS 2 is not supported; use QoS 1, and dedupe_by for its repeats");
    if (!route(peer, &routed))
        return false;

    struct pending_message *message = new_message(peer, routed.publish.id);
    enum ingest_status status = message ? prepare(peer, message, &routed) : INGEST_WAIT;
    if (status != INGEST_READY) {
        if (message)
            free_message(peer, message);
        wait_for_turn(peer, status);
        return false;
    }
    peer->memory_waits = 0;
    submit(peer, message);
    return true;
}
