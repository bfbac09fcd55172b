#include "backend/kafka/kafka.h"

#include <errno.h>
#include <unistd.h>

#include "backend/kafka/member.h"
#include "backend/kafka/messages.h"
#include "backend/kafka/roles.h"
#include "backend/kafka/sender.h"
#include "config/schemas.h"
#include "util/alloc.h"
#include "util/files.h"

#define LOCK_TRIES 500
#define LOCK_RETRY_US 20000

static struct kafka *kafka_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct kafka, backend);
}

static void submit(struct intake *intake, struct submission *first)
{
    commit_queue_submit(&CONTAINER_OF(intake, struct kafka, backend.intake)->queue, first);
}

static const char *refusal(struct intake *intake)
{
    return CONTAINER_OF(intake, struct kafka, backend.intake)->is_refusing
               ? "Kafka's brokers cannot be written to"
               : NULL;
}

static size_t batch_max_bytes(struct intake *intake)
{
    return message_entry_max_bytes(
        CONTAINER_OF(intake, struct kafka, backend.intake)->message_max_bytes);
}

static bool await_lock(const struct file *lock, struct error *error)
{
    int result;
    for (int tries = 0;
         (result = disk_lock(lock->descriptor)) == -EWOULDBLOCK && tries < LOCK_TRIES; tries++)
        usleep(LOCK_RETRY_US);
    return result == 0 || error_system(error, -result, "cannot lock %s", lock->path);
}

/* The history of schemas is the cluster's, so one node at a time adds to it. */
static bool record_schemas(const struct config *config, struct error *error)
{
    struct file lock = {0};
    bool is_recorded =
        folder_make(config->state_dir, error) &&
        file_open(&lock, path_format("%s/lock", config->state_dir).text, DISK_CREATE, error) &&
        await_lock(&lock, error) && schemas_record(config, error);
    file_close(&lock);
    return is_recorded;
}

/* A reload must wait until the last config has been sent. If that one were skipped, a request in
 * flight could use a stream that no partition knows. */
static bool prepare(struct backend *backend, const struct config *config, struct error *error)
{
    struct kafka *kafka = kafka_of(backend);
    if (kafka->sent_config != kafka->latest_config)
        return error_of_kind(
            error, ERROR_SYSTEM,
            "Kafka does not have the last config yet; reload again once events are accepted");
    return record_schemas(config, error);
}

static void configure(struct backend *backend, const struct config *config)
{
    struct kafka *kafka = kafka_of(backend);
    kafka->latest_config = config;
    commit_queue_request(&kafka->queue, COMMIT_TICK, config);
}

static void compact(struct backend *backend)
{
    kafka_of(backend)->wants_compaction = true;
}

/* Leaving the group spares the others the wait for a time-out. */
static void *close_clients(void *argument)
{
    struct kafka *kafka = argument;
    bool has_subscribed = kafka->statuses != NULL;
    if (has_subscribed && !kafka->is_refusing)
        rd_kafka_consumer_close(kafka->member);
    /* Before 2.3, librdkafka can crash in destroying a member that was never assigned anything. */
    rd_kafka_t *member = has_subscribed && !kafka->has_joined ? NULL : kafka->member;
    rd_kafka_t *clients[] = {member, kafka->reader, kafka->producer};
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        if (clients[i])
            rd_kafka_destroy_flags(clients[i], RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

/* The partitions are published and checkpointed before the group hears that they are free. */
static void kafka_free(struct kafka *kafka)
{
    if (kafka->statuses) {
        kafka->stops_owner = true;
        pthread_join(kafka->owner_thread, NULL);
        kafka->stops_member = true;
        pthread_join(kafka->member_thread, NULL);
    }
    /* Only ticks can be left, which may be lost. */
    if (kafka->producer) {
        rd_kafka_purge(kafka->producer, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(kafka->producer, 0);
    }
    /* Nothing depends on it, and the process is about to end. */
    if (!client_end_in_time(close_clients, kafka))
        return;
    sender_free(kafka->sender);
    free(kafka->statuses);
    free(kafka);
}

static bool close_kafka(struct backend *backend, struct error *error)
{
    struct kafka *kafka = kafka_of(backend);
    pthread_mutex_lock(&kafka->mutex);
    bool is_clean = !kafka->is_failing;
    *error = kafka->failure;
    pthread_mutex_unlock(&kafka->mutex);
    commit_queue_request(&kafka->queue, COMMIT_STOP, NULL);
    pthread_join(kafka->sender_thread, NULL);
    kafka_free(kafka);
    return is_clean;
}

/* The open sessions in a single server's log would be abandoned without anyone noticing. */
static bool check_no_local_log(const struct config *config, struct error *error)
{
    bool exists;
    return file_exists(path_format("%s/identity", config->data_dir).text, &exists, error) &&
           (!exists || error_set(error,
                                 "data_dir %s holds the log of a single server: flush that with "
                                 "?close=all, stop it, and give this node a new data_dir",
                                 config->data_dir));
}

bool kafka_check(const struct config *config, struct error *error)
{
    return !config->kafka.brokers || client_check_options(&config->kafka.options, error) ||
           error_prefix(error, "kafka.options");
}

struct backend *kafka_open(struct backend_setting setting, struct error *error)
{
    struct kafka *kafka = alloc_zeroed(1, sizeof *kafka);
    kafka->backend = (struct backend){
        {submit, refusal, batch_max_bytes, NULL}, prepare, configure, compact, close_kafka, NULL};
    kafka->setting = setting;
    kafka->latest_config = setting.config;
    kafka->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    kafka->queue = COMMIT_QUEUE_EMPTY;
    if (check_no_local_log(setting.config, error) && sender_open(kafka, error) &&
        (kafka->reader =
             role_open_client(ROLE_READER, rd_kafka_conf_new(), setting.config, error)) &&
        member_open_client(kafka, error) && record_schemas(setting.config, error) &&
        (sender_connect(kafka->sender, error) || error->kind == ERROR_SYSTEM)) {
        thread_start(&kafka->sender_thread, "seqd-sender", sender_run, kafka->sender);
        return &kafka->backend;
    }
    kafka_free(kafka);
    return NULL;
}
