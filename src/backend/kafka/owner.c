#include "backend/kafka/owner.h"

#include <inttypes.h>

#include "backend/kafka/gap.h"
#include "backend/kafka/messages.h"
#include "backend/kafka/node_settings.h"
#include "backend/kafka/roles.h"
#include "output/temp_file.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/quota.h"

#define STEP_US 50000
#define TICK_US 100000
#define TICK_MAX_MS 1000
/* More would queue up while a broker is paused, and then end sessions whose senders were
 * waiting. */
#define UNCONFIRMED_TICKS_MAX 3
/* The wait after a failure. It is longer than the group needs to tell a node that has woken up what
 * it has lost, so that node does not take the lease back. */
#define RETAKE_US UINT64_C(2000000)
#define LOG_SPACING_US 60000000
#define COMPACT_US UINT64_C(10000000)
#define MEASURE_US 1000000
/* A shorter silence prompts no check. Brokers take longer to replace a leader that has died. */
#define SILENCE_MS 1000
#define GAP_SCAN_US 10000000

/* How far the owner is in comparing the last applied message with the topic's. */
enum fingerprint_comparison {
    COMPARISON_NONE,
    COMPARISON_AWAITED, /* the reader has been sent back for the last message */
    COMPARISON_FRESH,   /* it was the same, and the reader has given nothing since */
};

/* There is one for each of the topic's partitions, in use while the group assigns it here. */
struct owned_partition {
    struct follower follower;
    size_t index;
    struct partition_metrics *metrics;
    uint64_t ticked_us;
    uint64_t applied_us;
    bool has_waited; /* for SILENCE_MS, between any two messages since the last comparison */
    enum fingerprint_comparison comparison;
    uint64_t quiet_until_us; /* a failure has been logged, and repeats are not */
    bool is_taken;   /* the follower has been opened, and the reader asked for its messages */
    bool is_current; /* it has been seen at the end of its partition, and nothing came since */
    bool is_behind;  /* it has had a message since it was taken, and not seen the end since */
};

struct owner {
    struct kafka *kafka;
    const struct config *config;
    struct owned_partition *partitions;
    struct file_writer *file_writer;
    struct metrics **gauges; /* scratch, for those that are taken */
    uint64_t measure_us;
    uint64_t run_bytes;         /* read since the reader's queue was last empty */
    struct error damage;        /* the first that was found */
    uint64_t gap_scan_until_us; /* 0 until damage is found */
};

/* Taking and giving up */

static void set_reading(const struct owner *owner, const struct owned_partition *owned, bool reads)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    const struct follower *follower = &owned->follower;
    rd_kafka_topic_partition_list_add(list, owner->config->kafka.topic, (int32_t)owned->index)
        ->offset = (int64_t)(owned->comparison == COMPARISON_AWAITED ? follower->last.offset
                                                                     : follower->tail.next.offset);
    rd_kafka_error_t *failure = (reads ? rd_kafka_incremental_assign
                                       : rd_kafka_incremental_unassign)(owner->kafka->reader, list);
    if (failure) {
        struct error error;
        client_fail(&error, rd_kafka_error_code(failure), "choose the partitions to read");
        kafka_give_up(owner->kafka, &error);
        rd_kafka_error_destroy(failure);
    }
    rd_kafka_topic_partition_list_destroy(list);
}

static void restart_reading(const struct owner *owner, struct owned_partition *owned)
{
    set_reading(owner, owned, false);
    set_reading(owner, owned, true);
    owned->is_current = owned->is_behind = false;
}

static void release(struct owner *owner, struct owned_partition *owned)
{
    if (owned->is_taken)
        set_reading(owner, owned, false);
    owned->is_taken = false;
    follower_close(&owned->follower);
    owner->kafka->statuses[owned->index].applied = 0;
    owned->is_current = owned->is_behind = false;
}

static struct gap_search search_in(const struct owner *owner, struct owned_partition *owned)
{
    return (struct gap_search){owner->kafka->reader, owner->config->kafka.topic,
                               (int32_t)owned->index, &owned->follower};
}

static bool is_gone(const struct path *folder)
{
    struct error ignored;
    bool exists;
    return file_exists(folder->text, &exists, &ignored) && !exists;
}

/* If the folder has gone, any failure may look like damage, so that is checked first. */
static void explain_failure(const struct lease *lease, struct error *error)
{
    struct path parent = path_parent(lease->folder.text);
    if (is_gone(&parent))
        error_of_kind(error, ERROR_SYSTEM,
                      "%s is gone (if output_dir was moved or is not mounted, put it back)",
                      parent.text);
    else if (error->kind != ERROR_SYSTEM && is_gone(&lease->folder))
        error_of_kind(error, ERROR_SYSTEM, "%s is gone", lease->folder.text);
    else if (error->kind == ERROR_DAMAGE)
        error_append(error, "; to go on, stop all nodes and run `seqd salvage`");
}

/* A salvage mends only the gaps that have been noted, and a topic that was made anew has one in
 * every partition. So before the owner stops for one, it checks all the others. */
static void begin_gap_scan(struct owner *owner, const struct error *damage)
{
    owner->damage = *damage;
    owner->gap_scan_until_us = clock_steady_us() + GAP_SCAN_US;
    for (size_t i = 0; i < owner->kafka->partition_count; i++) {
        struct owned_partition *owned = &owner->partitions[i];
        if (owned->is_taken && owned->follower.last.position > 0) {
            owned->comparison = COMPARISON_AWAITED;
            restart_reading(owner, owned);
        }
    }
}

static bool is_gap_scan_over(const struct owner *owner)
{
    bool has_heard_all = true;
    for (size_t i = 0; i < owner->kafka->partition_count; i++) {
        const struct owned_partition *owned = &owner->partitions[i];
        has_heard_all &= !owned->is_taken || owned->is_current || owned->is_behind;
    }
    return has_heard_all || clock_steady_us() >= owner->gap_scan_until_us;
}

static void fail(struct owner *owner, struct owned_partition *owned, struct error *error)
{
    release(owner, owned);
    uint64_t now_us = clock_steady_us();
    struct runner *runner = &owned->follower.runner;
    const struct lease *lease = &owned->follower.lease;
    explain_failure(lease, error);
    error_prefix(error, "partition %zu", owned->index);
    bool is_lost = lease_is_lost(lease);
    if (is_lost)
        error->kind = ERROR_SYSTEM;
    runner_fail(runner, error);
    runner->retry_us = MAX(runner->retry_us, now_us + RETAKE_US);
    if (is_lost) {
        log_message(LEVEL_INFO, "another node has taken partition %zu", owned->index);
    } else if (error->kind == ERROR_DAMAGE) {
        gap_withdraw_commit(search_in(owner, owned));
        if (owner->gap_scan_until_us == 0)
            begin_gap_scan(owner, error);
    } else if (runner->is_broken) {
        kafka_give_up(owner->kafka, error);
    } else if (now_us >= owned->quiet_until_us) {
        log_message(LEVEL_ERROR, "%s; its events wait in Kafka", error->message);
        owned->quiet_until_us = now_us + LOG_SPACING_US;
    }
}

static void take(struct owner *owner, struct owned_partition *owned)
{
    struct follower *follower = &owned->follower;
    struct error error;
    if (!lease_take(&follower->lease, owner->config, owned->index, owner->kafka->partition_count,
                    &error) ||
        !gap_check_note(&follower->lease, &error) ||
        !follower_open(follower, owner->file_writer, owner->kafka->setting.metrics, &error)) {
        fail(owner, owned, &error);
        return;
    }
    owned->is_taken = true;
    owned->ticked_us = clock_steady_us();
    owned->comparison = follower->last.position > 0 ? COMPARISON_AWAITED : COMPARISON_NONE;
    set_reading(owner, owned, true);
    if (owned->ticked_us >= owned->quiet_until_us)
        log_message(LEVEL_INFO, "took partition %zu at offset %" PRIu64, owned->index,
                    follower->tail.next.offset);
}

/* Following */

static bool compare(struct owner *owner, struct owned_partition *owned,
                    const rd_kafka_message_t *message, struct error *error)
{
    if (!gap_check_last(search_in(owner, owned), message, error))
        return false;
    uint64_t next_offset = owned->follower.tail.next.offset;
    owned->comparison = COMPARISON_FRESH;
    owned->has_waited = false;
    owned->applied_us = clock_steady_us();
    owner->kafka->statuses[owned->index].applied = next_offset;
    if (message->err || (uint64_t)message->offset + 1 != next_offset)
        restart_reading(owner, owned);
    return true;
}

/* Whether the message comes after a silence, in which the topic may have been replaced. Both clocks
 * must say so, since neither a busy owner nor a backlog of rare messages is a silence. They need
 * not say so at the same message: what was on its way when the owner paused comes after the wait.
 */
static bool ends_silence(const struct owned_partition *owned, const rd_kafka_message_t *message)
{
    const struct fingerprint *last = &owned->follower.last;
    return !message->err && last->position > 0 && owned->comparison != COMPARISON_FRESH &&
           owned->has_waited &&
           rd_kafka_message_timestamp(message, NULL) >= last->time_ms + SILENCE_MS;
}

static bool apply(struct owner *owner, struct owned_partition *owned,
                  const rd_kafka_message_t *message, struct error *error)
{
    struct follower *follower = &owned->follower;
    owned->comparison = COMPARISON_NONE;
    owned->is_current = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    owned->is_behind = !message->err;
    /* The last owner's ledger says how far it read, so the partition cannot end before that. */
    if (owned->is_current)
        return follower->tail.next.position >= follower->lease.reached_position ||
               gap_fail_for_absence(search_in(owner, owned), message, error);
    if (message->err || (uint64_t)message->offset < follower->tail.next.offset)
        return gap_fail_for_absence(search_in(owner, owned), message, error);

    bool has_flushed;
    struct slice bytes = slice_of(message->payload ? message->payload : "", message->len);
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
    if (!follower_apply(follower, (struct topic_message){bytes, (uint64_t)message->offset, time_ms},
                        &has_flushed, error)) {
        if (error->kind == ERROR_DAMAGE && follower->runner.partition &&
            (uint64_t)message->offset == follower->tail.next.offset)
            return gap_fail_for_foreign_message(follower, error);
        return error->kind != ERROR_SYSTEM &&
               error_prefix(error, "offset %" PRId64, message->offset);
    }
    struct partition_status *status = &owner->kafka->statuses[owned->index];
    status->applied = follower->tail.next.offset;
    if (has_flushed)
        status->has_flushed = true;
    struct moment now = clock_now();
    owned->applied_us = now.steady_us;
    uint64_t age_us = (uint64_t)MAX(now.wall_us - 1000 * time_ms, 0);
    owned->metrics->current_us = now.steady_us - MIN(age_us, now.steady_us - 1);
    return true;
}

static bool follow(struct owner *owner, struct owned_partition *owned,
                   const rd_kafka_message_t *message, struct error *error)
{
    if (owned->comparison == COMPARISON_AWAITED)
        return compare(owner, owned, message, error);
    owned->has_waited |= clock_steady_us() >= owned->applied_us + UINT64_C(1000) * SILENCE_MS;
    if (!ends_silence(owned, message))
        return apply(owner, owned, message, error);
    owned->comparison = COMPARISON_AWAITED;
    restart_reading(owner, owned);
    return true;
}

static void receive(struct owner *owner, const rd_kafka_message_t *message)
{
    rd_kafka_resp_err_t code = message->err;
    if (!message->rkt || message->partition < 0 ||
        (size_t)message->partition >= owner->kafka->partition_count)
        return; /* the sender reports brokers that are gone */
    struct owned_partition *owned = &owner->partitions[message->partition];
    if (!owned->is_taken)
        return;
    struct error error;
    bool is_understood = !code || code == RD_KAFKA_RESP_ERR__PARTITION_EOF ||
                         code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
                         code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE;
    if (!(is_understood ? follow(owner, owned, message, &error)
                        : client_fail(&error, code, "read it")))
        fail(owner, owned, &error);
}

/* Before 2.2, librdkafka sleeps for a second once its queue is full, however soon that empties. A
 * backlog would thus be read at one queue a second. A seek, even to the same place, wakes it.
 * It must not race with the start of a partition's reading, so it is for those that have begun. */
static void wake_reader(const struct owner *owner)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < owner->kafka->partition_count; i++) {
        const struct owned_partition *owned = &owner->partitions[i];
        if (owned->is_behind)
            rd_kafka_topic_partition_list_add(list, owner->config->kafka.topic, (int32_t)i)
                ->offset = (int64_t)owned->follower.tail.next.offset;
    }
    if (list->cnt > 0)
        rd_kafka_error_destroy(rd_kafka_seek_partitions(owner->kafka->reader, list, 0));
    rd_kafka_topic_partition_list_destroy(list);
}

static rd_kafka_message_t *next_message(struct owner *owner)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(owner->kafka->reader, 0);
    if (!message) {
        if (owner->run_bytes >= role_queue_bytes(owner->config))
            wake_reader(owner);
        owner->run_bytes = 0;
        message = rd_kafka_consumer_poll(owner->kafka->reader, STEP_US / 1000);
    }
    owner->run_bytes += message ? message->len : 0;
    return message;
}

static void tick(struct owner *owner, struct owned_partition *owned, struct moment now)
{
    struct kafka *kafka = owner->kafka;
    struct partition_status *status = &kafka->statuses[owned->index];
    if (partition_tick_due_us(owned->follower.runner.partition) == UINT64_MAX ||
        kafka->is_refusing || status->unconfirmed_ticks >= UNCONFIRMED_TICKS_MAX)
        owned->ticked_us = now.steady_us;
    if (now.steady_us < owned->ticked_us + TICK_US)
        return;
    struct buffer message = {0};
    uint64_t elapsed_ms = (now.steady_us - owned->ticked_us) / 1000;
    owned->ticked_us += 1000 * elapsed_ms;
    message_begin(&message, MIN(elapsed_ms, TICK_MAX_MS), now.wall_us / 1000);
    status->unconfirmed_ticks++;
    if (rd_kafka_producev(kafka->producer, RD_KAFKA_V_TOPIC(owner->config->kafka.topic),
                          RD_KAFKA_V_PARTITION((int32_t)owned->index),
                          RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                          RD_KAFKA_V_VALUE(message.data, message.size), RD_KAFKA_V_OPAQUE(status),
                          RD_KAFKA_V_END))
        status->unconfirmed_ticks--;
    buffer_free(&message);
}

static void save_and_release(struct owner *owner, struct owned_partition *owned)
{
    struct error error;
    if (owned->is_taken && !runner_save(&owned->follower.runner, &error))
        fail(owner, owned, &error);
    release(owner, owned);
}

static void step(struct owner *owner, struct owned_partition *owned)
{
    struct error error;
    struct runner *runner = &owned->follower.runner;
    if (!owner->kafka->statuses[owned->index].is_assigned) {
        if (owned->is_taken)
            log_message(LEVEL_INFO, "gave up partition %zu", owned->index);
        release(owner, owned);
        *runner = (struct runner){.counted_from = runner->counted_from};
    } else if (!owned->is_taken) {
        if (!runner->is_broken && clock_steady_us() >= runner->retry_us &&
            !owner->kafka->stops_owner)
            take(owner, owned);
    } else if (runner_step(runner, partition_position(runner->partition), true, &error)) {
        tick(owner, owned, clock_now());
    } else {
        fail(owner, owned, &error);
    }
}

/* Metrics */

static void update_partition_metrics(const struct owner *owner, const struct owned_partition *owned)
{
    const struct follower *follower = &owned->follower;
    struct partition_metrics *metrics = owned->metrics;
    bool is_assigned = owner->kafka->statuses[owned->index].is_assigned;
    if (!is_assigned || owned->is_current || !metrics->is_assigned)
        metrics->current_us = is_assigned ? clock_steady_us() : 0;
    metrics->is_assigned = is_assigned;
    metrics->is_owned = owned->is_taken;
    int64_t low;
    int64_t high = 0;
    if (owned->is_taken) {
        rd_kafka_get_watermark_offsets(owner->kafka->reader, owner->config->kafka.topic,
                                       (int32_t)owned->index, &low, &high);
        struct partition_report report = partition_report(follower->runner.partition);
        follower->gauges->log_bytes = report.applied - report.checkpointed;
    }
    metrics->lag_messages = (uint64_t)MAX(high - (int64_t)follower->tail.next.offset, 0);
}

static void update_metrics(struct owner *owner)
{
    size_t count = owner->kafka->partition_count;
    struct metrics *metrics = owner->kafka->setting.metrics;
    size_t taken_count = 0;
    for (const struct owned_partition *owned = owner->partitions; owned < owner->partitions + count;
         owned++) {
        update_partition_metrics(owner, owned);
        if (owned->is_taken)
            owner->gauges[taken_count++] = owned->follower.gauges;
    }
    metrics_sum_gauges(metrics, owner->gauges, taken_count);
    metrics->session_memory_limit_bytes =
        taken_count * quota_for_state(node_settings_memory_bytes(owner->config, count));

    struct error ignored;
    struct disk_space space;
    if (clock_steady_us() < owner->measure_us)
        return;
    owner->measure_us = clock_steady_us() + MEASURE_US;
    if (!folder_measure(owner->config->state_dir, &space, &ignored))
        return;
    metrics->disk_free_bytes = space.free_bytes;
    metrics->disk_size_bytes = space.size_bytes;
}

void *owner_run(void *argument)
{
    struct kafka *kafka = argument;
    size_t count = kafka->partition_count;
    struct owner owner = {
        .kafka = kafka,
        .config = kafka->setting.config,
        .partitions = alloc_zeroed(count, sizeof(struct owned_partition)),
        .file_writer = file_writer_new(),
        .gauges = alloc_zeroed(count, sizeof(struct metrics *)),
    };
    for (size_t i = 0; i < count; i++) {
        owner.partitions[i].index = i;
        owner.partitions[i].metrics = &kafka->setting.metrics->partitions[i];
    }

    for (uint64_t step_us = 0, compact_us = 0; !kafka->stops_owner;) {
        rd_kafka_message_t *message = next_message(&owner);
        if (message) {
            receive(&owner, message);
            rd_kafka_message_destroy(message);
        }
        uint64_t now_us = clock_steady_us();
        if (now_us < step_us)
            continue;
        /* Each runner limits its own compactions, but there may be many runners. */
        bool compacts = now_us >= compact_us && atomic_exchange(&kafka->wants_compaction, false);
        for (size_t i = 0; i < count; i++) {
            owner.partitions[i].follower.runner.wants_compaction |= compacts;
            step(&owner, &owner.partitions[i]);
        }
        if (compacts)
            compact_us = clock_steady_us() + MAX(10 * (clock_steady_us() - now_us), COMPACT_US);
        update_metrics(&owner);
        if (owner.gap_scan_until_us > 0 && !kafka->is_failing && is_gap_scan_over(&owner))
            kafka_give_up(kafka, &owner.damage);
        step_us = clock_steady_us() + STEP_US;
    }
    /* What cannot be published now is still in Kafka for the next owner. */
    for (size_t i = 0; i < count; i++)
        save_and_release(&owner, &owner.partitions[i]);
    file_writer_free(owner.file_writer);
    free(owner.partitions);
    free(owner.gauges);
    return NULL;
}
