#include "source/kafka/consumer.h"

#include "source/kafka/gap.h"
#include "source/kafka/lag.h"
#include "source/kafka/round.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/log_limit.h"

#define MEASURE_US 1000000
#define RETRY_US 500000
#define MEMORY_RETRY_US 50000

/* The budget for requests is divided by this to get what all sources take for their queues. */
#define QUEUES_DIVISOR 4
/* More would not make one source faster. */
#define QUEUE_BYTES_MAX (48 * MIB)
#define BUNDLE_BYTES_MAX MIB

struct consumer {
    struct consumer_setting *setting;
    const struct config *config;
    const struct kafka_source *source;
    struct decoder_set *decoders;
    struct source_metrics *metrics;

    size_t queue_bytes;
    struct reservation for_queue;
    struct round round;

    struct probe *probe;          /* NULL until there is memory for it */
    struct fetcher *fetcher;      /* NULL while it is not reading */
    struct topic_offsets *stored; /* in the setting's table; NULL until the backend has told */
    struct lag lag;
    uint64_t measure_us; /* when to look at the topic again */

    int32_t witness; /* the partition of the last message that was stored, or -1 */
    bool has_warned;
    bool has_logged_gap; /* the one that now stops it */
    _Atomic uint64_t quiet_until_us;
};

static size_t count_sources(const struct config *config)
{
    size_t count = 0;
    for (size_t i = 0; i < config->stream_count; i++)
        count += config->streams[i]->access.source.topic != NULL;
    return MAX(count, 1);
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
    consumer->metrics = &metrics->source;

    struct budget *budget = &setting->memory->budget;
    size_t source_count = count_sources(config);
    consumer->queue_bytes = MIN(budget->limit / QUEUES_DIVISOR / source_count, QUEUE_BYTES_MAX);
    consumer->for_queue.budget = budget;
    consumer->round = (struct round){
        .intake = &setting->backend->intake,
        .stream = decoder_set_find(consumer->decoders, slice_of_text(stream->name)),
        /* The queues' memory never comes back. Counting it as held makes a message that would need
         * it too large, and not one to wait for. */
        .reservation = {budget, .held = source_count * consumer->queue_bytes},
        .is_interrupted = setting->is_interrupted,
        .usual_bytes = MIN(consumer->queue_bytes / 8, BUNDLE_BYTES_MAX),
        .last_partition = -1,
    };
    lag_init(&consumer->lag, consumer->metrics);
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
    round_release(&consumer->round);
    decoder_set_release(consumer->decoders);
    free(consumer);
}

static bool store(struct consumer *consumer, struct error *error)
{
    if (!round_store(&consumer->round, consumer->stored, error))
        return false;
    lag_update(&consumer->lag, consumer->stored);
    return true;
}

/* Before reading */

/* The backend knows what earlier runs stored, and the setting what this one has. */
static bool find_offsets(struct consumer *consumer, struct error *error)
{
    struct consumer_setting *setting = consumer->setting;
    const struct offset_table *at_start = setting->backend->offsets_at_start(setting->backend);
    if (!at_start)
        return error_of_kind(error, ERROR_SYSTEM,
                             "its offsets are in a part of the log that cannot be replayed yet");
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

static bool fail_for_memory(struct error *error)
{
    return error_of_kind(error, ERROR_SYSTEM, "requests have used up their share of limits.memory");
}

static bool open_probe(struct consumer *consumer, struct error *error)
{
    if (consumer->for_queue.held == 0) {
        if (!reservation_take(&consumer->for_queue, consumer->queue_bytes))
            return fail_for_memory(error);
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
    if (!gap_note_check(gap_place_of(consumer), &is_accepted, &consumer->round.offsets, error))
        return false;
    if (!is_accepted)
        return true;
    if (!store(consumer, error) || !gap_note_remove(gap_place_of(consumer), error))
        return false;
    log_message(LEVEL_INFO, "stream %s: a salvage has accepted the gap in the topic %s",
                consumer->setting->stream, consumer->source->topic);
    consumer->has_logged_gap = false;
    return true;
}

/* Sets where a topic that is new to the stream starts. */
static bool choose_start(struct consumer *consumer, struct topic_offsets *start,
                         struct error *error)
{
    const struct topic_extent *extent = probe_extent(consumer->probe);
    offsets_resize(start, extent->count);
    for (size_t i = 0; i < extent->count; i++) {
        struct partition_offsets *partition = &start->partitions[i];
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
    struct topic_offsets *start = &consumer->round.offsets;
    if (!round_check_intake(&consumer->round, error))
        return false;
    offsets_copy(start, consumer->stored);
    if (consumer->stored->count == 0 && !choose_start(consumer, start, error))
        return false;
    offsets_resize(start, MAX(start->count, extent->count));
    if (!gap_check(consumer->probe, start, gap_place_of(consumer), error) ||
        (!offsets_equal(start, consumer->stored) && !store(consumer, error)))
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
    struct round *round = &consumer->round;
    if (!round_read(round, consumer->fetcher, error))
        return false;
    if (*consumer->setting->is_interrupted || offsets_equal(&round->offsets, consumer->stored))
        return true;
    if (!check_round(consumer, error) || !store(consumer, error))
        return false;
    consumer->witness = round->last_partition;
    return true;
}

/* Reporting */

static void report_reading(struct consumer *consumer)
{
    if (source_metrics_set(consumer->metrics, SOURCE_READING, NULL) && consumer->has_warned)
        log_message(LEVEL_INFO, "stream %s: reading the topic %s again", consumer->setting->stream,
                    consumer->source->topic);
    consumer->has_warned = consumer->has_logged_gap = false;
}

static void report_failure(struct consumer *consumer, const struct error *error)
{
    bool is_gap = error->kind == ERROR_DAMAGE;
    source_metrics_set(consumer->metrics, is_gap ? SOURCE_STOPPED : SOURCE_WAITING, error->message);
    if (is_gap ? !consumer->has_logged_gap
               : !consumer->has_warned && log_limit_allows(&consumer->quiet_until_us)) {
        log_message(is_gap ? LEVEL_ERROR : LEVEL_WARNING, "stream %s: %s the topic %s: %s",
                    consumer->setting->stream, is_gap ? "stopped reading" : "waiting to read",
                    consumer->source->topic, error->message);
        consumer->has_warned = true;
    }
    consumer->has_logged_gap = is_gap;
}

uint64_t consumer_step(struct consumer *consumer)
{
    struct error error;
    bool is_done = get_ready(consumer, &error) && do_round(consumer, &error);
    round_drop(&consumer->round);
    if (is_done && consumer->round.lacks_memory) { /* the fetcher keeps the message meanwhile */
        fail_for_memory(&error);
        report_failure(consumer, &error);
        return clock_steady_us() + MEMORY_RETRY_US;
    }
    if (is_done) {
        report_reading(consumer);
        return 0;
    }
    if (!*consumer->setting->is_interrupted)
        report_failure(consumer, &error);
    stop_reading(consumer);
    consumer->witness = consumer->round.last_partition = -1;
    return clock_steady_us() + RETRY_US;
}
