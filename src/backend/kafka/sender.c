#include "backend/kafka/sender.h"

#include "backend/kafka/group.h"
#include "backend/kafka/lease.h"
#include "backend/kafka/member.h"
#include "backend/kafka/messages.h"
#include "backend/kafka/node_settings.h"
#include "backend/kafka/owner.h"
#include "backend/kafka/pending_flush.h"
#include "backend/kafka/roles.h"
#include "entry/entry.h"
#include "session/session_rules.h"
#include "util/alloc.h"
#include "util/log.h"

#define GROUP_BYTES_MAX (8 * MIB)
/* librdkafka must be polled, for the reports on the owner's ticks and for its errors. */
#define POLL_US 100000
#define RETRY_US 500000
#define RULES_RETRY_US 2000000
/* A write that takes longer has events refused, however long message.timeout.ms lets it go on. */
#define STALL_US 10000000

struct sender {
    struct kafka *kafka;
    const struct config *config; /* the latest; it holds a reference */
    bool has_reported;           /* that events are being refused */
    struct outgoing outgoing;
    struct rejected *rejected;

    /* Changing over to later rules for the sessions. */
    uint8_t rules_sent; /* their version */
    uint64_t rules_due_us;
    bool has_named_older_node;

    /* Of the round in flight. */
    size_t unconfirmed;
    rd_kafka_resp_err_t failure;
    uint64_t *ends; /* for each partition, the offset after our last message */
};

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *context)
{
    (void)producer;
    struct sender *sender = context;
    /* A tick, which may be lost. */
    if (message->_private != sender) {
        ((struct partition_status *)message->_private)->unconfirmed_ticks--;
        if (message->err) {
            struct error cause;
            client_fail(&cause, message->err, "write a tick to the topic");
            kafka_request_probe(sender->kafka, &cause);
        }
        return;
    }
    sender->unconfirmed--;
    if (message->err)
        sender->failure = message->err;
    else if (message->offset >= 0)
        sender->ends[message->partition] = (uint64_t)message->offset + 1;
    else
        sender->ends[message->partition] = UNKNOWN_OFFSET;
}

static void refuse(struct sender *sender, const char *cause)
{
    sender->kafka->is_refusing = true;
    sender->kafka->setting.metrics->ready = 0;
    if (!sender->has_reported)
        log_message(LEVEL_ERROR, "refusing events, because Kafka does not take them: %s", cause);
    sender->has_reported = true;
}

static void on_error(rd_kafka_t *producer, int code, const char *reason, void *context)
{
    struct sender *sender = context;
    struct error error;
    char cause[512];
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        refuse(sender, reason);
    if (code == RD_KAFKA_RESP_ERR__FATAL && rd_kafka_fatal_error(producer, cause, sizeof cause)) {
        error_of_kind(&error, ERROR_SYSTEM, "Kafka's producer cannot go on, so start again: %s",
                      cause);
        kafka_give_up(sender->kafka, &error);
    }
}

bool sender_open(struct kafka *kafka, struct error *error)
{
    const struct config *config = kafka->setting.config;
    struct sender *sender = alloc_zeroed(1, sizeof *sender);
    kafka->sender = sender;
    sender->kafka = kafka;
    sender->config = config_hold(config);
    sender->rejected = rejected_open(config);
    sender->rules_sent = session_rules_table[0].version;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(conf, sender);
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_conf_set_error_cb(conf, on_error);
    kafka->producer = role_open_client(ROLE_PRODUCER, conf, config, error);
    return kafka->producer != NULL;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    outgoing_release(&sender->outgoing);
    rejected_close(sender->rejected);
    config_free(sender->config);
    free(sender->ends);
    free(sender);
}

/* The message is not copied, so it must last until await_round() returns. */
static void produce(struct sender *sender, size_t partition, const struct buffer *message)
{
    if (sender->failure)
        return;
    sender->failure = rd_kafka_producev(
        sender->kafka->producer, RD_KAFKA_V_TOPIC(sender->config->kafka.topic),
        RD_KAFKA_V_PARTITION((int32_t)partition), RD_KAFKA_V_VALUE(message->data, message->size),
        RD_KAFKA_V_OPAQUE(sender), RD_KAFKA_V_END);
    sender->unconfirmed += !sender->failure;
}

static void await_round(struct sender *sender)
{
    uint64_t stalled_us = clock_steady_us() + STALL_US;
    while (sender->unconfirmed > 0) {
        if (clock_steady_us() >= stalled_us)
            refuse(sender, "a write to the topic hangs");
        rd_kafka_poll(sender->kafka->producer, POLL_US / 1000);
    }
}

/* Sends each partition's message with this index. False if none has one. */
static bool send_round(struct sender *sender, size_t round)
{
    bool has_any = false;
    for (size_t i = 0; i < sender->outgoing.count; i++) {
        if (round >= sender->outgoing.partitions[i].count)
            continue;
        has_any = true;
        produce(sender, i, &sender->outgoing.partitions[i].messages[round]);
    }
    await_round(sender);
    return has_any;
}

static bool send_outgoing(struct sender *sender, struct error *error)
{
    uint64_t started_us = clock_steady_us();
    size_t round = 0;
    sender->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    while (!sender->failure && send_round(sender, round))
        round++;
    if (round > 0 && !sender->failure)
        histogram_observe(&sender->kafka->setting.metrics->sync_duration,
                          clock_steady_us() - started_us);
    outgoing_begin(&sender->outgoing, 0, 0);
    return !sender->failure || client_fail(error, sender->failure, "write to the topic");
}

/* Sends every partition a message with the entry, or with only a tick if that is empty. All are
 * sent the same bytes, so a large config is in memory only once. */
static bool send_to_all(struct sender *sender, struct slice entry, struct error *error)
{
    struct buffer message = {0};
    message_begin(&message, 0, clock_wall_us() / 1000);
    if (entry.size > 0)
        message_add(&message, entry);
    bool fits = message.size <= sender->kafka->message_max_bytes;
    sender->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; fits && i < sender->outgoing.count; i++)
        produce(sender, i, &message);
    await_round(sender);
    buffer_free(&message);
    if (!fits)
        return error_set(error,
                         "the streams' settings are larger than the topic's max.message.bytes");
    return !sender->failure || client_fail(error, sender->failure, "write to the topic");
}

/* Sends the config to every partition. If they all have it, this sends only a tick, which changes
 * nothing and so serves to test the brokers. */
static bool send_settings(struct sender *sender, struct error *error)
{
    struct buffer entry = {0};
    bool is_sent = (sender->kafka->sent_config == sender->config ||
                    node_settings_make(sender->config, sender->outgoing.count, &entry, error)) &&
                   send_to_all(sender, buffer_slice(&entry), error);
    buffer_free(&entry);
    if (is_sent)
        sender->kafka->sent_config = sender->config;
    return is_sent;
}

/* Has every partition change over to the rules for this config, once all members of the group know
 * them. Until then the partitions go on under their old rules. Sending it again does no harm. */
static void send_rules(struct sender *sender)
{
    uint8_t version = session_rules_version_for(sender->config);
    if (version <= sender->rules_sent || clock_steady_us() < sender->rules_due_us)
        return;
    struct error error;
    struct buffer entry = {0};
    entry_add_rules(&entry, version);
    if (group_check_settled_readers(sender->kafka->producer, sender->config, version, &error) &&
        send_to_all(sender, buffer_slice(&entry), &error)) {
        log_message(LEVEL_INFO, "sessions are cut by version %u of the rules", version);
        sender->rules_sent = version;
    } else if (error.kind == ERROR_VERSION && !sender->has_named_older_node) {
        log_message(LEVEL_INFO, "sessions are cut by the earlier rules for now: %s", error.message);
        sender->has_named_older_node = true;
    }
    sender->rules_due_us = clock_steady_us() + RULES_RETRY_US;
    buffer_free(&entry);
}

/* Only a write decides: brokers that are slow to describe the topic may still take events. */
static void probe(struct sender *sender)
{
    struct kafka *kafka = sender->kafka;
    struct error error;
    pthread_mutex_lock(&kafka->mutex);
    struct error cause = kafka->probe_cause;
    kafka->wants_probe = false;
    pthread_mutex_unlock(&kafka->mutex);
    if (!kafka->is_refusing && !send_settings(sender, &error))
        refuse(sender, cause.message);
}

static void start_threads(struct sender *sender, size_t partition_count)
{
    struct kafka *kafka = sender->kafka;
    kafka->partition_count = partition_count;
    if (kafka->partition_count != sender->config->kafka.partitions)
        log_message(LEVEL_WARNING, "kafka.partitions: ignored, since the topic was made with %zu",
                    kafka->partition_count);
    metrics_add_topic(kafka->setting.metrics, kafka->setting.config->kafka.topic,
                      kafka->partition_count);
    kafka->statuses = alloc_zeroed(kafka->partition_count, sizeof *kafka->statuses);
    sender->ends = alloc_zeroed(kafka->partition_count, sizeof *sender->ends);
    outgoing_init(&sender->outgoing, kafka->partition_count);
    thread_start(&kafka->owner_thread, "seqd-owner", owner_run, kafka);
    thread_start(&kafka->member_thread, "seqd-member", member_run, kafka);
}

/* A node that does not see the others' files would write every record again. A node sets up the
 * shared folder before it sends anything, so checking the topic first and the folder last leaves no
 * race. */
static bool set_up(struct sender *sender, size_t found, size_t *partition_count,
                   struct error *error)
{
    const struct config *config = sender->config;
    bool is_used;
    if (!topic_is_used(sender->kafka->producer, config->kafka.topic, found, &is_used, error) ||
        (!is_used && !lease_set_up(config, found, error)) ||
        !lease_load_count(config, partition_count, error))
        return false;
    return *partition_count > 0 ||
           error_set(error,
                     "the topic %s is in use, but %s has none of its state: mount the output_dir "
                     "that the other nodes use, or choose a new topic_prefix",
                     config->kafka.topic, config->state_dir);
}

/* The topic is created only if output_dir has no state for it yet, since the offsets of a new topic
 * would not continue those of the old. */
static bool find_topic(struct sender *sender, size_t *partition_count, struct error *error)
{
    const struct config *config = sender->config;
    struct topic topic;
    if (!lease_load_count(config, partition_count, error) ||
        !topic_describe(sender->kafka->producer, config, *partition_count == 0, &topic, error))
        return false;
    if (*partition_count == 0 && !set_up(sender, topic.partition_count, partition_count, error))
        return false;
    return kafka_accept_topic(sender->kafka, &topic, *partition_count, error);
}

bool sender_connect(struct sender *sender, struct error *error)
{
    struct kafka *kafka = sender->kafka;
    size_t partition_count;
    bool is_found = find_topic(sender, &partition_count, error);
    if (is_found && !kafka->statuses)
        start_threads(sender, partition_count);
    /* Errors from before the brokers came back must not be taken for new ones. */
    rd_kafka_poll(kafka->producer, 0);
    if (!is_found || !send_settings(sender, error)) {
        kafka->is_refusing = true;
        if (error->kind == ERROR_SYSTEM)
            refuse(sender, error->message);
        return false;
    }
    if (sender->has_reported)
        log_message(LEVEL_INFO, "accepting events again");
    sender->has_reported = false;
    kafka->is_refusing = false;
    kafka->setting.metrics->ready = 1;
    return true;
}

static uint64_t group_bytes_max(const struct config *config)
{
    return MIN(config->limits.memory_bytes / 32, GROUP_BYTES_MAX);
}

/* NULL, or why the entry can never be sent. */
static const char *add_entry(struct sender *sender, struct slice entry, bool is_flush)
{
    if (!is_flush && outgoing_cost_of_rejected(&sender->outgoing, entry) >
                         sender->config->limits.memory_bytes / 16)
        return "too many of the events were rejected for Kafka's partitions to keep their places "
               "for a retry: send fewer at a time, and the reply says what is wrong with them";
    if (!(is_flush ? outgoing_add_to_all : outgoing_add_batch)(&sender->outgoing, entry))
        return "the events are larger than Kafka takes in one message: send fewer at a time, or "
               "raise the topic's max.message.bytes";
    return NULL;
}

/* NULL, or why the entry cannot be sent yet. Nodes are upgraded one at a time, and an owner stops
 * at an entry that it does not know. The group is asked each time, since such entries are rare. */
static const char *check_readers(struct sender *sender, struct slice entry)
{
    struct error error;
    if (entry_version(entry) == 1 ||
        group_check_readers(sender->kafka->producer, sender->config, entry_version(entry), &error))
        return NULL;
    log_message(LEVEL_WARNING, "refused a request: %s", error.message);
    return error.kind == ERROR_VERSION
               ? "a node of the Kafka group runs an older seqd, which cannot do this: upgrade "
                 "every node first; this node's log names it"
               : "Kafka did not say whether every node of the group can do this: try again";
}

static void add_submission(struct sender *sender, struct submission *submission)
{
    struct slice entry = buffer_slice(&submission->entry);
    struct intake *intake = &sender->kafka->backend.intake;
    const char *refusal = intake->refusal(intake);
    submission_admit(submission,
                     refusal || entry.size == 0 ? refusal : check_readers(sender, entry));
    if (!submission->refusal && entry.size > 0 &&
        (refusal = add_entry(sender, entry, submission->is_flush)))
        submission_fail(submission, OUTCOME_TOO_LARGE, refusal);
}

static void await_owners(struct sender *sender, struct submission *submission)
{
    struct kafka *kafka = sender->kafka;
    struct pending_flush *flush =
        pending_flush_new(submission, sender->ends, kafka->partition_count, clock_steady_us());
    pthread_mutex_lock(&kafka->mutex);
    flush->next = kafka->flushes;
    kafka->flushes = flush;
    pthread_mutex_unlock(&kafka->mutex);
}

/* Sends and answers as many of `waiting` as fit in one group. Entries grow when they are divided
 * among partitions, so it is the size of the messages that counts. */
static void send_some(struct sender *sender, struct queue *waiting)
{
    struct error error;
    struct queue group = {0};
    outgoing_begin(&sender->outgoing, sender->kafka->message_max_bytes, clock_wall_us() / 1000);
    while (waiting->first && sender->outgoing.bytes < group_bytes_max(sender->config)) {
        struct submission *submission = queue_pop(waiting);
        add_submission(sender, submission);
        queue_push(&group, submission);
    }
    bool is_sent = send_outgoing(sender, &error);
    if (!is_sent)
        refuse(sender, error.message);

    struct queue answered = {0};
    for (struct submission *submission; (submission = queue_pop(&group));) {
        if (!is_sent && !submission->refusal)
            submission_fail(
                submission, OUTCOME_REFUSED,
                "Kafka did not confirm the events, and may have some: retry with the same ids");
        rejected_keep(sender->rejected, submission, sender->kafka->setting.metrics);
        if (submission->is_flush && submission->outcome == OUTCOME_STORED)
            await_owners(sender, submission);
        else
            queue_push(&answered, submission);
    }
    queue_answer(&answered);
}

/* Waits a little for work. */
static void take_group(struct sender *sender, struct commit_group *group)
{
    struct commit_queue *queue = &sender->kafka->queue;
    commit_queue_wait(queue, 0, 0, clock_steady_us() + POLL_US);
    commit_queue_take(queue, group_bytes_max(sender->config), group);
    if (group->new_config) {
        config_free(sender->config);
        sender->config = group->new_config;
    }
}

void *sender_run(void *argument)
{
    struct sender *sender = argument;
    struct kafka *kafka = sender->kafka;
    uint64_t retry_us = 0;
    for (;;) {
        struct commit_group group;
        struct error error;
        take_group(sender, &group);
        rd_kafka_poll(kafka->producer, 0);
        if (!kafka->is_refusing && kafka->sent_config != sender->config &&
            !send_settings(sender, &error))
            refuse(sender, error.message);
        while (group.submissions.first)
            send_some(sender, &group.submissions);
        if (group.is_last)
            return NULL;
        if (!kafka->is_refusing)
            send_rules(sender);
        if (kafka->wants_probe)
            probe(sender);
        if (kafka->is_refusing && clock_steady_us() >= retry_us) {
            if (!sender_connect(sender, &error) && error.kind != ERROR_SYSTEM)
                kafka_give_up(kafka, &error);
            retry_us = clock_steady_us() + RETRY_US;
        }
    }
}
