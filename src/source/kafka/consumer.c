#include "source/kafka/consumer.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "ingest/bundle.h"
#include "source/kafka/fetcher.h"
#include "source/kafka/gap.h"
#include "source/kafka/lag.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/log.h"
#include "util/log_limit.h"

/* No sender waits for a round, so it may last long enough to make its check and its sync cheap. */
#define ROUND_US 100000
#define MEASURE_US 1000000
#define RETRY_US 500000
#define MEMORY_RETRY_US 10000

/* The budget for requests is divided by this to get what all sources take for their queues. */
#define QUEUES_DIVISOR 4
/* More would not make one source faster. */
#define QUEUE_BYTES_MAX (48 * MIB)
#define BUNDLE_BYTES_MAX MIB
/* A rejected line shows less than this of a message that is too large. */
#define SHOWN_BYTES KIB

struct consumer {
    struct consumer_setting *setting;
    const struct config *config;
    const struct kafka_source *source;
    struct decoder_set *decoders;
    struct stream_decoders *stream;

    size_t queue_bytes;
    struct reservation for_queue;
    struct reservation for_rounds;
    size_t bundle_max_bytes; /* lower than usual while the disk is tight */

    struct probe *probe;          /* NULL until there is memory for it */
    struct fetcher *fetcher;      /* NULL while it is not reading */
    struct topic_offsets *stored; /* in the setting's table; NULL until the backend has told */
    struct lag lag;
    uint64_t measure_us; /* when to look at the topic again */

    /* The round. */
    struct ingest_bundle bundle;
    struct topic_offsets read;
    size_t tombstones;
    struct buffer value; /* copies of a message's, with the padding that decoding needs */
    struct buffer key;

    int32_t witness; /* the partition of the last message that was stored, or -1 */
    bool has_warned;
    _Atomic uint64_t quiet_until_us;
};

static size_t usual_bundle_bytes(const struct consumer *consumer)
{
    return MIN(consumer->queue_bytes / 8, BUNDLE_BYTES_MAX);
}

static void share_memory(struct consumer *consumer)
{
    size_t count = 0;
    for (size_t i = 0; i < consumer->config->stream_count; i++)
        count += consumer->config->streams[i]->access.source.topic != NULL;
    struct budget *budget = &consumer->setting->memory->budget;
    consumer->queue_bytes = MIN(budget->limit / QUEUES_DIVISOR / MAX(count, 1), QUEUE_BYTES_MAX);
    consumer->bundle_max_bytes = usual_bundle_bytes(consumer);
    consumer->for_queue = (struct reservation){.budget = budget};
    /* The queues' memory never comes back. Counting it as held makes a message that would need it
     * too large, and not one to wait for. */
    consumer->for_rounds = (struct reservation){budget, .held = count * consumer->queue_bytes};
}

struct consumer *consumer_new(struct consumer_setting *setting, const struct config *config)
{
    const struct stream *stream = config_find_stream(config, slice_of_text(setting->stream));
    struct stream_metrics *metrics = metrics_of_stream(setting->metrics, setting->stream);
    if (!stream || !stream->access.source.topic) {
        source_metrics_clear(&metrics->source);
        return NULL;
    }
    struct consumer *consumer = alloc_bytes(sizeof *consumer);
    *consumer = (struct consumer){setting, config, &stream->access.source, .witness = -1};
    consumer->decoders = decoder_set_new(config, setting->metrics, 1);
    consumer->stream = decoder_set_find(consumer->decoders, slice_of_text(stream->name));
    share_memory(consumer);
    lag_init(&consumer->lag, &metrics->source);
    return consumer;
}

static void stop_reading(struct consumer *consumer)
{
    if (consumer->fetcher)
        fetcher_close(consumer->fetcher, consumer->stored);
    consumer->fetcher = NULL;
}

void consumer_free(struct consumer *consumer)
{
    if (!consumer)
        return;
    stop_reading(consumer);
    probe_close(consumer->probe);
    consumer->setting->memory->connection_bytes -= consumer->for_queue.held;
    reservation_give(&consumer->for_queue, consumer->for_queue.held);
    lag_release(&consumer->lag);
    offsets_resize(&consumer->read, 0);
    decoder_set_release(consumer->decoders);
    free(consumer);
}

/* Storing */

static bool pause_for(const char *refusal, struct error *error)
{
    return error_of_kind(error, ERROR_SYSTEM, "events are refused: %s", refusal);
}

static void on_answered(struct submission *submission)
{
    sem_post(submission->done_context);
}

static void submit_and_wait(struct intake *intake, struct submission *submission)
{
    sem_t answered;
    sem_init(&answered, 0, 0);
    submission->done = on_answered;
    submission->done_context = &answered;
    intake->submit(intake, submission);
    while (sem_wait(&answered) != 0)
        assert(errno == EINTR);
    sem_destroy(&answered);
}

static void drop_round(struct consumer *consumer)
{
    ingest_bundle_release(&consumer->bundle);
    budget_buffer_free(&consumer->for_rounds, &consumer->value);
    budget_buffer_free(&consumer->for_rounds, &consumer->key);
    consumer->tombstones = 0;
}

/* Stores the bundle, which may be empty, and makes `read` the stored offsets. */
static bool store(struct consumer *consumer, struct error *error)
{
    struct submission *submission =
        ingest_bundle_finish(&consumer->bundle, consumer->stream, &consumer->for_rounds);
    offsets_add(&submission->entry, consumer->setting->stream, consumer->source->topic,
                &consumer->read, consumer->stored);
    submit_and_wait(&consumer->setting->backend->intake, submission);
    size_t *most = &consumer->bundle_max_bytes;
    if (submission->was_too_much)
        *most = MIN(*most, submission->entry.size) / 2;
    bool is_stored = submission->outcome == OUTCOME_STORED || pause_for(submission->refusal, error);
    if (is_stored) {
        *most = MIN(*most + *most / 8 + 1, usual_bundle_bytes(consumer));
        ingest_request_count(&consumer->bundle.sum);
        consumer->stream->metrics->source.tombstones += consumer->tombstones;
        offsets_copy(consumer->stored, &consumer->read);
        lag_update(&consumer->lag, consumer->stored);
    }
    drop_round(consumer);
    return is_stored;
}

/* Before reading */

/* The backend knows what earlier runs stored, and the setting what this one has. */
static bool find_offsets(struct consumer *consumer, struct error *error)
{
    struct consumer_setting *setting = consumer->setting;
    const struct offset_table *at_start = setting->backend->offsets_at_start(setting->backend);
    if (!at_start)
        return error_of_kind(error, ERROR_SYSTEM,
                             "the log, which has its offsets, is not replayed");
    if (!setting->offsets.first)
        offset_table_copy(&setting->offsets, at_start);
    consumer->stored = offset_table_get(&setting->offsets, slice_of_text(setting->stream),
                                        slice_of_text(consumer->source->topic));
    return true;
}

static struct source_client client_of(const struct consumer *consumer)
{
    return (struct source_client){consumer->source, consumer->setting->stream,
                                  consumer->config->node};
}

static bool open_probe(struct consumer *consumer, struct error *error)
{
    if (consumer->for_queue.held == 0) {
        if (!reservation_take(&consumer->for_queue, consumer->queue_bytes))
            return error_of_kind(error, ERROR_SYSTEM, "requests hold all of their limits.memory");
        consumer->setting->memory->connection_bytes += consumer->queue_bytes;
    }
    consumer->probe = probe_open(client_of(consumer), consumer->setting->is_interrupted, error);
    return consumer->probe != NULL;
}

static bool measure(struct consumer *consumer, struct error *error)
{
    uint64_t now_us = clock_steady_us();
    consumer->measure_us = now_us + MEASURE_US;
    if (!probe_measure(consumer->probe, error))
        return false;
    lag_measure(&consumer->lag, probe_extent(consumer->probe), now_us);
    lag_update(&consumer->lag, consumer->stored);
    return true;
}

static struct gap_place gap_place_of(const struct consumer *consumer)
{
    return (struct gap_place){consumer->config->data_dir, consumer->setting->stream,
                              consumer->source};
}

/* Nothing is read before the note is gone, so after a crash it is harmless to do this again. */
static bool pass_accepted_gap(struct consumer *consumer, struct error *error)
{
    bool is_accepted;
    if (!gap_note_check(gap_place_of(consumer), &is_accepted, &consumer->read, error))
        return false;
    if (!is_accepted)
        return true;
    if (!store(consumer, error) || !gap_note_remove(gap_place_of(consumer), error))
        return false;
    log_message(LEVEL_INFO, "stream %s: a salvage has accepted the gap in the topic %s",
                consumer->setting->stream, consumer->source->topic);
    return true;
}

/* Has `read` say where a topic that is new to the stream starts. */
static bool choose_start(struct consumer *consumer, struct error *error)
{
    const struct topic_extent *extent = probe_extent(consumer->probe);
    offsets_resize(&consumer->read, extent->count);
    for (size_t i = 0; i < extent->count; i++) {
        struct partition_offsets *partition = &consumer->read.partitions[i];
        partition->next =
            (uint64_t)(consumer->source->starts_at_latest ? extent->highs : extent->lows)[i];
        if (partition->next == (uint64_t)extent->lows[i])
            continue;
        /* Until a message is read, the one before the start has to tell this topic from another. */
        if (!probe_mark(consumer->probe, i, partition->next - 1, &partition->last, error))
            return false;
        partition->first = partition->last;
    }
    return true;
}

/* The start is stored at once, or `latest` would mean another place after a restart. A partition
 * that was added starts at 0. */
static bool start_reading(struct consumer *consumer, struct error *error)
{
    const struct topic_extent *extent = probe_extent(consumer->probe);
    struct intake *intake = &consumer->setting->backend->intake;
    const char *refusal = intake->refusal(intake);
    if (refusal)
        return pause_for(refusal, error);
    offsets_copy(&consumer->read, consumer->stored);
    if (consumer->stored->count == 0 && !choose_start(consumer, error))
        return false;
    offsets_resize(&consumer->read, MAX(consumer->read.count, extent->count));
    if (!gap_check(consumer->probe, &consumer->read, gap_place_of(consumer), error) ||
        (!offsets_equal(&consumer->read, consumer->stored) && !store(consumer, error)))
        return false;
    consumer->fetcher = fetcher_open(client_of(consumer), consumer->stored, consumer->queue_bytes,
                                     extent->leader_count, error);
    return consumer->fetcher != NULL;
}

static bool get_ready(struct consumer *consumer, struct error *error)
{
    if ((!consumer->stored && !find_offsets(consumer, error)) ||
        (!consumer->fetcher && !pass_accepted_gap(consumer, error)) ||
        (!consumer->probe && !open_probe(consumer, error)))
        return false;
    if (consumer->fetcher && clock_steady_us() < consumer->measure_us)
        return true;
    if (!measure(consumer, error))
        return false;
    if (probe_extent(consumer->probe)->count != consumer->stored->count)
        stop_reading(consumer);
    if (!consumer->fetcher)
        return start_reading(consumer, error);
    fetcher_commit(consumer->fetcher, consumer->stored);
    return true;
}

/* Reading */

static bool copy_key(struct consumer *consumer, struct slice key)
{
    consumer->key.size = 0;
    if (!key.data)
        return true;
    if (!budget_buffer_make_room(&consumer->for_rounds, &consumer->key, key.size + 4 * VARINT_MAX))
        return false;
    buffer_add_sized(&consumer->key, slice_of_text("_key"));
    buffer_add_sized(&consumer->key, key);
    return true;
}

static bool copy_value(struct consumer *consumer, struct slice value)
{
    consumer->value.size = 0;
    if (!budget_buffer_make_room(&consumer->for_rounds, &consumer->value, value.size))
        return false;
    buffer_add_slice(&consumer->value, value);
    return true;
}

static struct slice start_of(struct slice bytes)
{
    return slice_of(bytes.data, MIN(bytes.size, SHOWN_BYTES));
}

static enum ingest_status add_message(struct consumer *consumer,
                                      const struct source_message *message, struct error *error)
{
    bool is_copied = copy_key(consumer, message->key) && copy_value(consumer, message->value);
    bool is_too_large = !is_copied && consumer->for_rounds.never_fits;
    if (is_too_large)
        is_copied = copy_key(consumer, start_of(message->key)) &&
                    copy_value(consumer, start_of(message->value));
    if (!is_copied)
        return INGEST_NO_MEMORY;
    struct ingest_body body = {
        .stream_decoders = consumer->stream,
        .format = BODY_JSON,
        .has_received_us = message->has_time,
        .decode.body = buffer_slice(&consumer->value),
        .decode.given_fields = buffer_slice(&consumer->key),
        .decode.received_us = (int64_t)message->time_ms * 1000,
        .decode.rejects_unreadable = true,
        .decode.is_too_large = is_too_large,
        .decode.reservation = &consumer->for_rounds,
    };
    return ingest_bundle_add(&consumer->bundle, &consumer->setting->backend->intake, &body, error);
}

static void note_message(struct partition_offsets *partition, const struct source_message *message)
{
    partition->last = source_message_mark(message);
    partition->next = partition->last.end;
    partition->latest_ms = MAX(partition->latest_ms, message->time_ms);
    if (partition->first.end == 0)
        partition->first = partition->last;
}

static bool has_room_for(const struct consumer *consumer, const struct source_message *message)
{
    size_t bytes = ingest_bundle_bytes(&consumer->bundle);
    return bytes == 0 || bytes + message->value.size <= consumer->bundle_max_bytes;
}

/* Fills the bundle, and moves `read` on. A message that is not taken stays with the fetcher. */
static bool read_round(struct consumer *consumer, int32_t *witness, struct error *error)
{
    uint64_t until_us = clock_steady_us() + ROUND_US;
    for (;; fetcher_pop(consumer->fetcher)) {
        struct source_message message;
        enum fetcher_status status = fetcher_peek(consumer->fetcher, until_us, &message, error);
        if (status == FETCHER_NOTHING || status == FETCHER_FAILED)
            return status == FETCHER_NOTHING;
        if (*consumer->setting->is_interrupted)
            return true;
        struct partition_offsets *partition = &consumer->read.partitions[message.partition];
        if (status == FETCHER_AT_END) { /* which may lie beyond markers and aborted messages */
            partition->next = MAX(partition->next, message.offset);
            continue;
        }
        if (!has_room_for(consumer, &message))
            return true;
        enum ingest_status added =
            message.value.data ? add_message(consumer, &message, error) : INGEST_READY;
        if (added == INGEST_REFUSED)
            return error_prefix(error, "events are refused");
        if (added != INGEST_READY) {
            usleep(MEMORY_RETRY_US);
            return true;
        }
        consumer->tombstones += !message.value.data;
        note_message(partition, &message);
        *witness = message.partition;
    }
}

/* One message that is still there shows that the topic is the same. A partition can also lose its
 * end alone, but only along with a broker, so then all are checked. */
static bool check_round(struct consumer *consumer, struct error *error)
{
    if (!fetcher_has_lost_broker(consumer->fetcher) && consumer->witness >= 0 &&
        gap_has_witness(consumer->probe, consumer->stored, (size_t)consumer->witness))
        return true;
    return measure(consumer, error) &&
           gap_check(consumer->probe, consumer->stored, gap_place_of(consumer), error);
}

static bool do_round(struct consumer *consumer, struct error *error)
{
    int32_t witness = consumer->witness;
    if (!read_round(consumer, &witness, error))
        return false;
    if (*consumer->setting->is_interrupted || offsets_equal(&consumer->read, consumer->stored))
        return true;
    if (!check_round(consumer, error) || !store(consumer, error))
        return false;
    consumer->witness = witness;
    return true;
}

/* Reporting */

static void report_reading(struct consumer *consumer)
{
    if (source_metrics_set(&consumer->stream->metrics->source, SOURCE_READING, NULL) &&
        consumer->has_warned)
        log_message(LEVEL_INFO, "stream %s: reading the topic %s again", consumer->setting->stream,
                    consumer->source->topic);
    consumer->has_warned = false;
}

static void report_failure(struct consumer *consumer, const struct error *error)
{
    bool is_gap = error->kind == ERROR_DAMAGE;
    bool is_news = source_metrics_set(&consumer->stream->metrics->source,
                                      is_gap ? SOURCE_STOPPED : SOURCE_WAITING, error->message);
    if (is_gap ? is_news : !consumer->has_warned && log_limit_allows(&consumer->quiet_until_us)) {
        log_message(is_gap ? LEVEL_ERROR : LEVEL_WARNING, "stream %s: %s the topic %s: %s",
                    consumer->setting->stream, is_gap ? "stopped reading" : "waiting to read",
                    consumer->source->topic, error->message);
        consumer->has_warned = true;
    }
}

uint64_t consumer_step(struct consumer *consumer)
{
    struct error error;
    bool is_done = get_ready(consumer, &error) && do_round(consumer, &error);
    drop_round(consumer);
    if (is_done) {
        report_reading(consumer);
        return 0;
    }
    if (!*consumer->setting->is_interrupted)
        report_failure(consumer, &error);
    stop_reading(consumer);
    consumer->witness = -1;
    return clock_steady_us() + RETRY_US;
}
