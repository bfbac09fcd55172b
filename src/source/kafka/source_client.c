#include "source/kafka/source_client.h"

#include <stdio.h>

/* "All brokers are down" follows the error that says why. */
static void on_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client;
    struct broker_trouble *trouble = context;
    trouble->is_new = true;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        snprintf(trouble->reason, sizeof trouble->reason, "%s", reason);
}

rd_kafka_t *source_client_open(struct source_client client, const struct property *fixed,
                               struct broker_trouble *trouble, struct error *error)
{
    struct path group = path_format("seqd-%s", client.stream);
    const struct property defaults[] = {
        {"group.id", group.text},
        {"fetch.wait.max.ms", "100"},
        /* It bounds only what a client sends, but no fetch may be smaller. */
        {"message.max.bytes", "1000"},
        {0},
    };
    struct client_settings settings = {
        .type = RD_KAFKA_CONSUMER,
        .brokers = client.source->brokers,
        .id = client.node ? client.node : "seqd",
        .defaults = defaults,
        .options = &client.source->options,
        .fixed = fixed,
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_error_cb(conf, on_error);
    rd_kafka_conf_set_opaque(conf, trouble);
    rd_kafka_t *made = client_new(conf, &settings, error);
    if (!made)
        error_prefix(error, "source.options");
    return made;
}
