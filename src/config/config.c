#include "config/config.h"

#include <stdlib.h>

const struct config *config_hold(const struct config *config)
{
    ((struct config *)config)->holders++;
    return config;
}

void config_free(const struct config *held)
{
    struct config *config = (struct config *)held;
    if (!config || --config->holders > 0)
        return;
    for (size_t i = 0; i < config->stream_count; i++)
        stream_free(config->streams[i]);
    free(config->streams);
    free(config->http.text);
    free(config->tcp.text);
    free(config->admin.text);
    free(config->mqtt.text);
    free(config->tls_cert);
    free(config->tls_key);
    names_free(&config->admin_tokens);
    names_free(&config->sender_tokens);
    free(config->data_dir);
    free(config->output_dir);
    free(config->state_dir);
    free(config->node);
    free(config->kafka.brokers);
    free(config->kafka.topic_prefix);
    free(config->kafka.topic);
    kafka_options_release(&config->kafka.options);
    free(config);
}

bool config_check_doubts(const struct config *config, struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (config->streams[i]->doubt)
            return error_set(error, "%s", config->streams[i]->doubt);
    return true;
}

const struct stream *config_find_stream(const struct config *config, struct slice name)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (slice_is(name, config->streams[i]->name))
            return config->streams[i];
    return NULL;
}

const struct stream *config_find_topic(const struct config *config, struct slice topic,
                                       const char **pattern)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if ((*pattern = access_find_topic(&config->streams[i]->access, topic)))
            return config->streams[i];
    return NULL;
}
