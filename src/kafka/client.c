#include "kafka/client.h"

#include <syslog.h>
#include <time.h>

#include "util/alloc.h"
#include "util/log.h"
#include "util/thread.h"

#define END_WAIT_S 3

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

/* A lost connection is reported once by the client's owner, and not at each try. */
static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
    (void)client;
    if (level == LOG_DEBUG || (level <= LOG_WARNING && strcmp(facility, "CONFWARN") != 0 &&
                               !strstr(text, "Connection refused")))
        log_message(level == LOG_DEBUG ? LEVEL_INFO : LEVEL_WARNING, "librdkafka: %s", text);
}

/* The message is librdkafka's. It quotes a value only for an option that takes a number or one of a
 * few words, and so never a password or a key. */
static bool set(rd_kafka_conf_t *conf, const struct property *properties, struct error *error)
{
    char reason[256];
    for (const struct property *each = properties; each && each->name; each++)
        if (rd_kafka_conf_set(conf, each->name, each->value, reason, sizeof reason) !=
            RD_KAFKA_CONF_OK)
            return error_set(error, "%s", reason);
    return true;
}

static bool set_options(rd_kafka_conf_t *conf, const struct kafka_options *options,
                        struct error *error)
{
    for (size_t i = 0; i < options->names.count; i++) {
        const struct property option[] = {{options->names.items[i], options->values.items[i]}, {0}};
        if (!set(conf, option, error))
            return false;
    }
    return true;
}

bool client_check_options(const struct kafka_options *options, struct error *error)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    bool are_good = set_options(conf, options, error);
    rd_kafka_conf_destroy(conf);
    return are_good;
}

static bool configure(rd_kafka_conf_t *conf, const struct client_settings *settings,
                      struct error *error)
{
    const struct property for_all[] = {
        {"bootstrap.servers", settings->brokers}, {"client.id", settings->id},
        {"reconnect.backoff.max.ms", "1000"},     {"allow.auto.create.topics", "false"},
        {"socket.nagle.disable", "true"},         {0},
    };
    static const struct property fixed_for_consumers[] = {
        {"enable.auto.commit", "false"},
        {"enable.auto.offset.store", "false"},
        {"auto.offset.reset", "error"},
        {"isolation.level", "read_committed"},
        {"check.crcs", "true"},
        {"enable.partition.eof", "true"},
        {"receive.message.max.bytes", "2000000000"},
        {0},
    };
    bool is_consumer = settings->type == RD_KAFKA_CONSUMER;
    /* Newer releases of librdkafka wait a second once the queue is full, unless told otherwise. */
    if (is_consumer)
        rd_kafka_conf_set(conf, "fetch.queue.backoff.ms", "10", NULL, 0);
    rd_kafka_conf_set_log_cb(conf, on_log);
    return set(conf, for_all, error) && set(conf, settings->defaults, error) &&
           set_options(conf, settings->options, error) &&
           (!is_consumer || set(conf, fixed_for_consumers, error)) &&
           set(conf, settings->fixed, error);
}

rd_kafka_t *client_new(rd_kafka_conf_t *conf, const struct client_settings *settings,
                       struct error *error)
{
    char reason[256];
    rd_kafka_t *client = NULL;
    if (configure(conf, settings, error) &&
        !(client = rd_kafka_new(settings->type, conf, reason, sizeof reason)))
        error_set(error, "%s", reason);
    if (!client)
        rd_kafka_conf_destroy(conf);
    else if (settings->type == RD_KAFKA_CONSUMER)
        rd_kafka_poll_set_consumer(client);
    return client;
}

bool client_end_in_time(void *(*end)(void *argument), void *argument)
{
    pthread_t thread;
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += END_WAIT_S;
    thread_start(&thread, "seqd-leave", end, argument);
    if (pthread_timedjoin_np(thread, NULL, &until) == 0)
        return true;
    pthread_detach(thread);
    return false;
}

static void *destroy(void *client)
{
    rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    return NULL;
}

void client_destroy(rd_kafka_t *client)
{
    client_end_in_time(destroy, client);
}

rd_kafka_resp_err_t client_query_offsets(rd_kafka_t *client, const char *topic, size_t first,
                                         size_t count, int64_t time_ms, int64_t *offsets)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (size_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, topic, (int32_t)(first + i))->offset = time_ms;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(client, list, CLIENT_WAIT_MS);
    for (const rd_kafka_topic_partition_t *each = list->elems; each < list->elems + count; each++) {
        offsets[(size_t)each->partition - first] = each->offset;
        code = code ? code : each->err;
        /* A partition that has no leader is left as it was, without an error. */
        if (!code && time_ms < 0 && each->offset < 0)
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    }
    rd_kafka_topic_partition_list_destroy(list);
    return code;
}

rd_kafka_resp_err_t client_wake(rd_kafka_t *client, const char *topic, size_t first, size_t count)
{
    int64_t *ignored = alloc_zeroed(count, sizeof *ignored);
    rd_kafka_resp_err_t code =
        client_query_offsets(client, topic, first, count, RD_KAFKA_OFFSET_END, ignored);
    free(ignored);
    return code;
}
