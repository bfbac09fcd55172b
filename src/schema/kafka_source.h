/* A stream's `source`: the Kafka topic that it reads. Its options may hold passwords, so none of it
 * is stored with the stream, and only the topic and the brokers are ever shown. */
#pragma once

#include "util/files.h"

/* librdkafka's, as the config has them. */
struct kafka_options {
    struct names names;
    struct names values;
};

struct kafka_source {
    char *topic;   /* NULL if the stream has no source */
    char *brokers; /* joined by commas */
    bool starts_at_latest;
    struct kafka_options options;
};

static inline void kafka_options_release(struct kafka_options *options)
{
    names_free(&options->names);
    names_free(&options->values);
}
