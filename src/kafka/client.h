/* librdkafka, as both Kafka's backend and the Kafka source use it: making and ending clients, a few
 * questions to the brokers, and its errors as ours. Only a build with librdkafka has this folder.
 *
 * A client's properties are set in layers, each overriding the last: those for all clients, the
 * caller's defaults, the config's options, and those that the user must not change. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "schema/kafka_source.h"
#include "util/error.h"

/* How long a question waits for its answer. */
#define CLIENT_WAIT_MS 3000

/* A list of these ends with a zeroed one. */
struct property {
    const char *name;
    const char *value;
};

struct client_settings {
    rd_kafka_type_t type;
    const char *brokers;
    const char *id;
    const struct property *defaults;
    const struct kafka_options *options;
    const struct property *fixed;
};

/* `conf` has the caller's callbacks, and is taken over. A consumer commits nothing by itself, reads
 * only committed messages unless `fixed` says otherwise, reports the end of each partition, and
 * fails for an offset that is out of range. The error is librdkafka's, about an option. */
rd_kafka_t *client_new(rd_kafka_conf_t *conf, const struct client_settings *settings,
                       struct error *error);
/* Whether librdkafka knows these options, and takes their values. */
bool client_check_options(const struct kafka_options *options, struct error *error);

/* Runs `end`, which destroys clients, on a thread of its own. librdkafka waits minutes for a broker
 * that is paused, and before 2.4 for ever if partitions are assigned just then. So after a few
 * seconds this returns false, and leaves the thread to go on using `argument`. */
bool client_end_in_time(void *(*end)(void *argument), void *argument);
/* Destroys one client in that way, without a word to its group. */
void client_destroy(rd_kafka_t *client);

/* Asks for `count` partitions, from `first` on, where their first message at or after a time is:
 * RD_KAFKA_OFFSET_END if there is none. The time may also be RD_KAFKA_OFFSET_BEGINNING or
 * RD_KAFKA_OFFSET_END, to get that end of each partition. */
rd_kafka_resp_err_t client_query_offsets(rd_kafka_t *client, const char *topic, size_t first,
                                         size_t count, int64_t time_ms, int64_t *offsets);

/* Before 2.2, a consumer's threads sleep for up to a second when they have nothing to fetch, and
 * may miss that its queue has room again or that a partition was assigned. Any request wakes them,
 * so this sends one to the leaders of those partitions, and waits for the answers. */
rd_kafka_resp_err_t client_wake(rd_kafka_t *client, const char *topic, size_t first, size_t count);

/* Sets an ERROR_SYSTEM, "cannot <action>: <cause>", and returns false. */
bool client_fail(struct error *error, rd_kafka_resp_err_t code, const char *action);
/* The same with the broker's own words, which may be NULL. */
bool client_fail_with(struct error *error, rd_kafka_resp_err_t code, const char *reason,
                      const char *action);
