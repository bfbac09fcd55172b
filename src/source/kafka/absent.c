/* In place of the files that need librdkafka, in a build without it. */
#include "source/kafka/sources.h"

bool kafka_sources_check(const struct config *config, struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (config->streams[i]->access.source.topic)
            return error_set(error,
                             "streams.%s.source: this seqd was built without Kafka; install "
                             "librdkafka-dev, and build again",
                             config->streams[i]->name);
    return true;
}

struct kafka_sources *kafka_sources_new(struct backend *backend, struct request_memory *memory,
                                        struct metrics *metrics)
{
    (void)backend, (void)memory, (void)metrics;
    return NULL;
}

void kafka_sources_configure(struct kafka_sources *sources, const struct config *config)
{
    (void)sources, (void)config;
}

void kafka_sources_free(struct kafka_sources *sources)
{
    (void)sources;
}
