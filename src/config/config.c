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

static int compare_name(const void *name, const void *stream)
{
    return slice_compare(*(const struct slice *)name,
                         slice_of_text((*(struct stream *const *)stream)->name));
}

bool config_find_index(const struct config *config, struct slice name, size_t *index)
{
    if (name.size == 0 || config->stream_count == 0)
        return false;
    struct stream **found = bsearch(&name, config->streams, config->stream_count,
                                    sizeof(struct stream *), compare_name);
    if (found)
        *index = (size_t)(found - config->streams);
    return found != NULL;
}

const struct stream *config_find_stream(const struct config *config, struct slice name)
{
    size_t index;
    return config_find_index(config, name, &index) ? config->streams[index] : NULL;
}

const struct stream *config_find_topic(const struct config *config, struct slice topic,
                                       const char **pattern)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if ((*pattern = access_find_topic(&config->streams[i]->access, topic)))
            return config->streams[i];
    return NULL;
}
