#include "backend/kafka/roles.h"

#include <inttypes.h>
#include <stdlib.h>

#include "entry/entry.h"

/* A member's client.id ends with this and the version of entries that it knows. */
#define VERSION_MARK "+entries"

static const char *default_id(const struct config *config)
{
    return config->node ? config->node : "seqd";
}

static rd_kafka_t *open_client(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                               const struct config *config, const struct property *defaults,
                               const struct property *fixed, struct error *error)
{
    struct client_settings settings = {
        .type = type,
        .brokers = config->kafka.brokers,
        .id = default_id(config),
        .defaults = defaults,
        .options = &config->kafka.options,
        .fixed = fixed,
    };
    rd_kafka_t *client = client_new(conf, &settings, error);
    if (!client)
        error_prefix(error, "kafka.options");
    return client;
}

static rd_kafka_t *open_producer(rd_kafka_conf_t *conf, const struct config *config,
                                 struct error *error)
{
    const struct property defaults[] = {{"message.timeout.ms", "5000"}, {"linger.ms", "0"}, {0}};
    /* The sender has one round in flight, which bounds the queue, and it knows the topic's limit.
     */
    const struct property fixed[] = {
        {"enable.idempotence", "true"},
        {"acks", "all"},
        {"message.max.bytes", "1000000000"},
        {"batch.num.messages", "1"},
        {0},
    };
    return open_client(RD_KAFKA_PRODUCER, conf, config, defaults, fixed, error);
}

uint64_t role_queue_bytes(const struct config *config)
{
    return MIN(config->limits.memory_bytes / 32, 64 * MIB) / KIB * KIB;
}

/* The group shows each member's client.id to the others, and releases that came before this ignore
 * it. The mark is appended to the config's client.id, if it has one. */
static struct path member_id(const struct config *config)
{
    const struct kafka_options *options = &config->kafka.options;
    const char *id = default_id(config);
    for (size_t i = 0; i < options->names.count; i++)
        if (strcmp(options->names.items[i], "client.id") == 0)
            id = options->values.items[i];
    return path_format("%.254s" VERSION_MARK "%d", id, ENTRY_VERSION);
}

unsigned role_announced_version(const char *client_id)
{
    const char *mark = strrchr(client_id, VERSION_MARK[0]);
    if (!mark || strncmp(mark, VERSION_MARK, strlen(VERSION_MARK)) != 0)
        return 1;
    return (unsigned)strtoul(mark + strlen(VERSION_MARK), NULL, 10);
}

/* A consumer's errors are the producer's too, and would otherwise be logged twice more. */
static void ignore_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client, (void)code, (void)reason, (void)context;
}

static rd_kafka_t *open_consumer(enum client_role role, rd_kafka_conf_t *conf,
                                 const struct config *config, struct error *error)
{
    uint64_t queue_bytes = role_queue_bytes(config);
    struct path queue_kib = path_format("%" PRIu64, queue_bytes / KIB);
    struct path fetch_bytes = path_format("%" PRIu64, MAX(queue_bytes, MIB));
    struct path group =
        path_format("%s%s", config->kafka.topic_prefix, role == ROLE_READER ? "-reader" : "");
    struct path id = member_id(config);
    const struct property defaults[] = {
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "1000"},
        {"fetch.wait.max.ms", "100"},
        {0},
    };
    const struct property fixed[] = {
        {"group.id", group.text},
        {"partition.assignment.strategy", "cooperative-sticky"},
        {"queued.max.messages.kbytes", queue_kib.text},
        {"fetch.max.bytes", fetch_bytes.text},
        {role == ROLE_MEMBER ? "client.id" : NULL, id.text},
        {0},
    };
    rd_kafka_conf_set_error_cb(conf, ignore_error);
    return open_client(RD_KAFKA_CONSUMER, conf, config, defaults, fixed, error);
}

rd_kafka_t *role_open_client(enum client_role role, rd_kafka_conf_t *conf,
                             const struct config *config, struct error *error)
{
    return role == ROLE_PRODUCER ? open_producer(conf, config, error)
                                 : open_consumer(role, conf, config, error);
}
