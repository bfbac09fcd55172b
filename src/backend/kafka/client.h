/* Creates librdkafka's clients, with the settings that exactly-once delivery depends on, and
 * turns their errors into ours.
 *
 * The member also announces the newest version of entries that this seqd knows, in its
 * client.id, where the other nodes can read it. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "config/config.h"

enum client_role {
    CLIENT_PRODUCER,
    CLIENT_READER, /* reads the partitions that it is told to, and is in no group */
    CLIENT_MEMBER, /* is in the group, and reads nothing */
};

/* `conf` has the caller's callbacks, and is taken over. The config's options come after our
 * defaults, and before the settings that must not be changed. */
rd_kafka_t *client_open(enum client_role role, rd_kafka_conf_t *conf, const struct config *config,
                        struct error *error);

/* The newest version of entries that the member with this client.id knows. */
unsigned client_announced_version(const char *client_id);

/* How much a reader fetches ahead. */
uint64_t client_queue_bytes(const struct config *config);

bool client_check_options(const struct config *config, struct error *error);

/* Sets an ERROR_SYSTEM, "cannot <action>: <cause>", and returns false. */
bool client_fail(struct error *error, rd_kafka_resp_err_t code, const char *action);
/* The same with the broker's own words, which may be NULL. */
bool client_fail_with(struct error *error, rd_kafka_resp_err_t code, const char *reason,
                      const char *action);
