#include "backend/kafka/client.h"

#include <inttypes.h>
#include <stdlib.h>
#include <syslog.h>

#include "entry/entry.h"
#include "util/files.h"
#include "util/log.h"

/* A member's client.id ends with this and the version of entries that it knows. */
#define VERSION_MARK "+entries"

struct property {
    const char *name;
    const char *value;
};

bool client_fail(struct error *error, rd_kafka_resp_err_t code, const char *action)
{
    return error_of_kind(error, ERROR_SYSTEM, "cannot %s: %s", action, rd_kafka_err2str(code));
}

bool client_fail_with(struct error *error, rd_kafka_resp_err_t code, const char *reason,
                      const char *action)
{
    client_fail(error, code, action);
    return reason && *reason && strcmp(reason, rd_kafka_err2str(code)) != 0 &&
           error_append(error, ": %s", reason);
}

/* Lost connections are reported once, as a refusal, and not at each try. */
static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
    (void)client;
    if (level == LOG_DEBUG || (level <= LOG_WARNING && strcmp(facility, "CONFWARN") != 0 &&
                               !strstr(text, "Connection refused")))
        log_message(level == LOG_DEBUG ? LEVEL_INFO : LEVEL_WARNING, "librdkafka: %s", text);
}

/* A consumer's errors are the producer's too, and would otherwise be logged twice more. */
static void ignore_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client, (void)code, (void)reason, (void)context;
}

/* The message is librdkafka's, which names the option but may quote its value. */
static bool set(rd_kafka_conf_t *conf, const struct property *properties, size_t count,
                struct error *error)
{
    char reason[256];
    for (size_t i = 0; i < count; i++)
        if (rd_kafka_conf_set(conf, properties[i].name, properties[i].value, reason,
                              sizeof reason) != RD_KAFKA_CONF_OK)
            return error_set(error, "kafka.options: %s", reason);
    return true;
}

static bool set_options(rd_kafka_conf_t *conf, const struct kafka_settings *kafka,
                        struct error *error)
{
    for (size_t i = 0; i < kafka->option_names.count; i++)
        if (!set(conf,
                 &(struct property){kafka->option_names.items[i], kafka->option_values.items[i]}, 1,
                 error))
            return false;
    return true;
}

bool client_check_options(const struct config *config, struct error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool are_good = set_options(conf, &config->kafka, error);
    rd_kafka_conf_destroy(conf);
    return are_good;
}

static bool configure_producer(rd_kafka_conf_t *conf, const struct config *config,
                               struct error *error)
{
    const struct property defaults[] = {{"message.timeout.ms", "5000"}, {"linger.ms", "0"}};
    /* The sender has one round in flight, which bounds the queue, and it knows the topic's limit.
     */
    const struct property fixed[] = {
        {"enable.idempotence", "true"},
        {"acks", "all"},
        {"message.max.bytes", "1000000000"},
        {"batch.num.messages", "1"},
    };
    return set(conf, defaults, COUNT_OF(defaults), error) &&
           set_options(conf, &config->kafka, error) && set(conf, fixed, COUNT_OF(fixed), error);
}

uint64_t client_queue_bytes(const struct config *config)
{
    return MIN(config->limits.memory_bytes / 32, 64 * MIB) / KIB * KIB;
}

/* The group shows each member's client.id to the others, and releases that came before this ignore
 * it. The mark is appended to the config's client.id, if it has one. */
static bool announce_version(rd_kafka_conf_t *conf, struct error *error)
{
    char id[256] = {0};
    size_t size = sizeof id - 1;
    rd_kafka_conf_get(conf, "client.id", id, &size);
    struct path marked = path_format("%s" VERSION_MARK "%d", id, ENTRY_VERSION);
    return set(conf, &(struct property){"client.id", marked.text}, 1, error);
}

unsigned client_announced_version(const char *client_id)
{
    const char *mark = strrchr(client_id, VERSION_MARK[0]);
    if (!mark || strncmp(mark, VERSION_MARK, strlen(VERSION_MARK)) != 0)
        return 1;
    return (unsigned)strtoul(mark + strlen(VERSION_MARK), NULL, 10);
}

static bool configure_consumer(rd_kafka_conf_t *conf, const struct config *config,
                               enum client_role role, struct error *error)
{
    uint64_t queue_bytes = client_queue_bytes(config);
    struct path queue_kib = path_format("%" PRIu64, queue_bytes / KIB);
    struct path fetch_bytes = path_format("%" PRIu64, MAX(queue_bytes, MIB));
    struct path group =
        path_format("%s%s", config->kafka.topic_prefix, role == CLIENT_READER ? "-reader" : "");
    const struct property defaults[] = {
        {"session.timeout.ms", "10000"},
        {"heartbeat.interval.ms", "1000"},
        {"fetch.wait.max.ms", "100"},
    };
    const struct property fixed[] = {
        {"group.id", group.text},
        {"partition.assignment.strategy", "cooperative-sticky"},
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"auto.offset.reset", "error"},
        {"isolation.level", "read_committed"},
        {"check.crcs", "true"},
        {"enable.partition.eof", "true"},
        {"queued.max.messages.kbytes", queue_kib.text},
        {"fetch.max.bytes", fetch_bytes.text},
        {"receive.message.max.bytes", "2000000000"},
    };
    rd_kafka_conf_set_error_cb(conf, ignore_error);
    /* Newer releases of librdkafka wait a second once the queue is full, unless told otherwise. */
    rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", NULL, 0);
    return set(conf, defaults, COUNT_OF(defaults), error) &&
           set_options(conf, &config->kafka, error) && set(conf, fixed, COUNT_OF(fixed), error) &&
           (role != CLIENT_MEMBER || announce_version(conf, error));
}

rd_kafka_t *client_open(enum client_role role, rd_kafka_conf_t *conf, const struct config *config,
                        struct error *error)
{
    const struct property common[] = {
        {"bootstrap.servers", config->kafka.brokers},
        {"client.id", config->node ? config->node : "seqd"},
        {"reconnect.backoff.max.ms", "1000"},
        {"allow.auto.create.topics", "false"},
        {"socket.nagle.disable", "true"},
    };
    rd_kafka_conf_set_log_cb(conf, on_log);
    char reason[256];
    rd_kafka_t *client = NULL;
    if (set(conf, common, COUNT_OF(common), error) &&
        (role == CLIENT_PRODUCER ? configure_producer(conf, config, error)
                                 : configure_consumer(conf, config, role, error))) {
        client = rd_kafka_new(role == CLIENT_PRODUCER ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, conf,
                              reason, sizeof reason);
        if (!client)
            error_set(error, "kafka.options: %s", reason);
    }
    if (!client)
        rd_kafka_conf_destroy(conf);
    else if (role != CLIENT_PRODUCER)
        rd_kafka_poll_set_consumer(client);
    return client;
}
