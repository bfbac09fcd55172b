/* The settings that a source's two clients, the fetcher's and the probe's, have in common. */
#pragma once

#include "kafka/client.h"

/* All that it points to must outlive the client. */
struct source_client {
    const struct kafka_source *source;
    const char *stream;
    const char *node; /* or NULL */
};

/* What a client has lately reported of its brokers. */
struct broker_trouble {
    bool is_new;
    char reason[256];
};

/* A consumer in the group `seqd-<stream>`, which it never joins. Polling it fills `trouble`. */
rd_kafka_t *source_client_open(struct source_client client, const struct property *fixed,
                               struct broker_trouble *trouble, struct error *error);
