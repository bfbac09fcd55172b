/* The config: checked settings and streams. It never changes after config/load.h has made it. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"

struct limits {
    uint64_t memory_bytes; /* at least 16 MiB */
    uint64_t body_bytes;   /* at most 1 GiB */
    uint64_t connections;
    uint64_t request_time_ms;
    uint64_t rejected_bytes;
};

struct kafka_settings {
    char *brokers; /* joined by commas; NULL if the config has no `kafka` */
    char *topic_prefix;
    char *topic;
    uint64_t partitions;
    struct kafka_options options;
};

struct config {
    struct address http;
    struct address tcp;
    struct address admin;
    struct address mqtt;
    char *tls_cert; /* paths; both or neither are NULL */
    char *tls_key;
    struct names admin_tokens;
    struct names sender_tokens; /* of all streams */
    char *data_dir;
    char *output_dir;
    /* What must outlive the node: data_dir or, with Kafka, a folder in output_dir. */
    char *state_dir;
    char *node;       /* or NULL */
    uint64_t threads; /* or 0, for one on each core */
    struct limits limits;
    struct kafka_settings kafka;
    struct stream **streams; /* sorted by name */
    size_t stream_count;
    _Atomic size_t holders;
};

/* A config is counted, since a request may outlast any number of reloads. Whoever loads one holds
 * it, and config_free() gives up one hold. Any thread may call these. */
const struct config *config_hold(const struct config *config);
void config_free(const struct config *held);

/* Fails with the first doubt (doubts.h) that a stream has. */
bool config_check_doubts(const struct config *config, struct error *error);

/* Where the stream is in `streams`. False if there is none. */
bool config_find_index(const struct config *config, struct slice name, size_t *index);
/* NULL if there is none. */
const struct stream *config_find_stream(const struct config *config, struct slice name);
/* The stream that takes an MQTT topic, and its pattern that matches; NULL if there is none. */
const struct stream *config_find_topic(const struct config *config, struct slice topic,
                                       const char **pattern);
