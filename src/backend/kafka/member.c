#include "backend/kafka/member.h"

#include <inttypes.h>

#include "backend/kafka/group.h"
#include "backend/kafka/pending_flush.h"
#include "backend/kafka/roles.h"
#include "entry/control.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/log.h"

#define POLL_MS 20
#define WAIT_MS 2000
#define COMMIT_US 1000000
#define RECHECK_US 2000000
#define REPORT_US 60000000

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *list, void *context)
{
    struct kafka *kafka = context;
    bool assigns = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    kafka->has_joined |= assigns;
    for (int i = 0; i < list->cnt; i++) {
        list->elems[i].offset = RD_KAFKA_OFFSET_END;
        if ((size_t)list->elems[i].partition < kafka->partition_count)
            kafka->statuses[list->elems[i].partition].is_assigned = assigns;
    }
    rd_kafka_error_t *failure =
        (assigns ? rd_kafka_incremental_assign : rd_kafka_incremental_unassign)(client, list);
    if (failure)
        rd_kafka_error_destroy(failure);
    else if (assigns)
        rd_kafka_pause_partitions(client, list);
}

bool member_open_client(struct kafka *kafka, struct error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, kafka);
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
    kafka->member = role_open_client(ROLE_MEMBER, conf, kafka->setting.config, error);
    return kafka->member != NULL;
}

/* How far this node's owner had come a second ago. */
struct activity {
    uint64_t applied; /* the sum over its partitions */
    uint64_t output_progress;
};

/* The owner is one thread, so a long publish holds up the offsets of all its partitions. */
static void count_busy_second(struct kafka *kafka, struct activity *last)
{
    struct activity now = {.output_progress = kafka->setting.metrics->output_progress};
    for (size_t i = 0; i < kafka->partition_count; i++)
        now.applied += kafka->statuses[i].applied;
    if (now.applied == last->applied && now.output_progress != last->output_progress)
        for (size_t i = 0; i < kafka->partition_count; i++)
            kafka->statuses[i].busy_s += kafka->statuses[i].applied > 0;
    *last = now;
}

/* A commit that fails needs no retry, since the next one covers it. */
static void commit(struct kafka *kafka, bool commits_all)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);
    for (size_t i = 0; i < kafka->partition_count; i++) {
        struct partition_status *status = &kafka->statuses[i];
        bool is_due = atomic_exchange(&status->has_flushed, false) || commits_all;
        uint64_t applied = status->applied;
        if (!is_due || applied == 0 || !status->is_assigned)
            continue;
        rd_kafka_topic_partition_t *each =
            rd_kafka_topic_partition_list_add(list, kafka->setting.config->kafka.topic, (int32_t)i);
        each->offset = (int64_t)applied;
        each->metadata = alloc_format("%" PRIu64, status->busy_s); /* the list frees it */
        each->metadata_size = strlen(each->metadata);
    }
    if (list->cnt > 0)
        rd_kafka_commit(kafka->reader, list, true);
    rd_kafka_topic_partition_list_destroy(list);
}

static struct flush_progress progress_of(const rd_kafka_topic_partition_t *committed)
{
    struct path busy_s = path_format("%.*s", (int)MIN(committed->metadata_size, 20),
                                     committed->metadata ? (const char *)committed->metadata : "");
    return (struct flush_progress){(uint64_t)MAX(committed->offset, 0),
                                   strtoull(busy_s.text, NULL, 10)};
}

/* Returns whether every partition has passed the flush. */
static bool note_commits(struct pending_flush *flush,
                         const rd_kafka_topic_partition_list_t *committed)
{
    bool is_done = true;
    uint64_t now_us = clock_steady_us();
    for (int i = 0; i < committed->cnt; i++) {
        const rd_kafka_topic_partition_t *each = &committed->elems[i];
        is_done &= pending_flush_note(flush, (size_t)each->partition, progress_of(each), now_us);
    }
    return is_done;
}

static void answer_flushes(struct kafka *kafka, bool gives_up)
{
    pthread_mutex_lock(&kafka->mutex);
    bool has_any = kafka->flushes != NULL;
    pthread_mutex_unlock(&kafka->mutex);
    if (!has_any)
        return;
    rd_kafka_topic_partition_list_t *committed = rd_kafka_topic_partition_list_new(0);
    rd_kafka_topic_partition_list_add_range(committed, kafka->setting.config->kafka.topic, 0,
                                            (int32_t)kafka->partition_count - 1);
    bool is_known = !rd_kafka_committed(kafka->reader, committed, WAIT_MS);

    struct queue answered = {0};
    pthread_mutex_lock(&kafka->mutex);
    for (struct pending_flush **at = &kafka->flushes, *flush; (flush = *at);) {
        bool has_passed = is_known && note_commits(flush, committed);
        if (!has_passed && !gives_up && clock_steady_us() < flush->until_us) {
            at = &flush->next;
            continue;
        }
        flush->submission->outcome = has_passed ? OUTCOME_STORED : OUTCOME_REFUSED;
        flush->submission->refusal =
            entry_is_erase(buffer_slice(&flush->submission->entry))
                ? "a partition has no working owner; erase again once it has"
                : "a partition has no working owner; the flush will take effect once it has";
        queue_push(&answered, flush->submission);
        *at = flush->next;
        free(flush);
    }
    pthread_mutex_unlock(&kafka->mutex);
    queue_answer(&answered);
    rd_kafka_topic_partition_list_destroy(committed);
}

static void subscribe(struct kafka *kafka)
{
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, kafka->setting.config->kafka.topic,
                                      RD_KAFKA_PARTITION_UA);
    rd_kafka_subscribe(kafka->member, topics);
    rd_kafka_topic_partition_list_destroy(topics);
}

/* If the group's leader asks a broker that has not heard of a new topic yet, it assigns nothing,
 * and librdkafka does not try again. Joining anew starts another rebalance. */
static void rejoin_if_unassigned(struct kafka *kafka)
{
    const struct config *config = kafka->setting.config;
    for (size_t i = 0; i < kafka->partition_count; i++)
        if (kafka->statuses[i].is_assigned)
            return;
    if (!group_is_unassigned(kafka->member, config))
        return;
    log_message(LEVEL_WARNING,
                "the consumer group %s gave no partition to any node; joining it again",
                config->kafka.topic_prefix);
    rd_kafka_unsubscribe(kafka->member);
    subscribe(kafka);
}

static bool check_replicas(const char *name, const struct topic *topic, struct error *error)
{
    return topic->in_sync_count >= MAX(topic->in_sync_min, 1) ||
           error_of_kind(
               error, ERROR_SYSTEM,
               "a partition of the topic %s has no leader, or fewer in-sync replicas than "
               "min.insync.replicas",
               name);
}

static void recheck_topic(struct kafka *kafka)
{
    const struct config *config = kafka->setting.config;
    struct topic topic;
    struct error error;
    if (topic_describe(kafka->member, config, false, &topic, &error) &&
        kafka_accept_topic(kafka, &topic, kafka->partition_count, &error) &&
        check_replicas(config->kafka.topic, &topic, &error))
        rejoin_if_unassigned(kafka);
    else if (error.kind == ERROR_SYSTEM)
        kafka_request_probe(kafka, &error);
    else
        kafka_give_up(kafka, &error);
}

/* A node that the group does not let in would otherwise take events and say nothing. */
static void report_group_error(struct kafka *kafka, const rd_kafka_message_t *message,
                               uint64_t *quiet_until_us)
{
    struct error error;
    char cause[512];
    if (rd_kafka_fatal_error(kafka->member, cause, sizeof cause)) {
        error_of_kind(&error, ERROR_SYSTEM, "this node is out of the consumer group: %s", cause);
        kafka_give_up(kafka, &error);
    } else if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF &&
               clock_steady_us() >= *quiet_until_us) {
        log_message(LEVEL_ERROR, "the consumer group %s: %s",
                    kafka->setting.config->kafka.topic_prefix, rd_kafka_message_errstr(message));
        *quiet_until_us = clock_steady_us() + REPORT_US;
    }
}

void *member_run(void *argument)
{
    struct kafka *kafka = argument;
    subscribe(kafka);

    struct activity activity = {0};
    uint64_t commit_us = 0;
    uint64_t quiet_until_us = 0;
    uint64_t recheck_us = clock_steady_us() + RECHECK_US;
    while (!kafka->stops_member) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(kafka->member, POLL_MS);
        if (message) {
            report_group_error(kafka, message, &quiet_until_us);
            rd_kafka_message_destroy(message);
        }
        uint64_t now_us = clock_steady_us();
        if (!kafka->is_refusing)
            commit(kafka, now_us >= commit_us);
        if (now_us >= commit_us) {
            count_busy_second(kafka, &activity);
            commit_us = now_us + COMMIT_US;
        }
        answer_flushes(kafka, kafka->is_failing);
        if (now_us >= recheck_us && !kafka->is_refusing) {
            recheck_topic(kafka);
            recheck_us = clock_steady_us() + RECHECK_US;
        }
    }
    return NULL;
}
