#include "schema/access.h"

#include <stdlib.h>

#include "schema/topic.h"

const struct sender_route *access_find_route(const struct access *access, struct slice path)
{
    for (size_t i = 0; i < access->route_count; i++)
        if (slice_is(path, access->routes[i].path))
            return &access->routes[i];
    return NULL;
}

const char *access_find_topic(const struct access *access, struct slice topic)
{
    for (size_t i = 0; i < access->topics.count; i++)
        if (topic_matches(access->topics.items[i], topic))
            return access->topics.items[i];
    return NULL;
}

void access_release(struct access *access)
{
    names_free(&access->tokens);
    names_free(&access->read_tokens);
    names_free(&access->origins);
    names_free(&access->topics);
    for (size_t i = 0; i < access->route_count; i++) {
        free(access->routes[i].path);
        free(access->routes[i].events_at);
        free(access->routes[i].token_at);
    }
    free(access->routes);
    free(access->lines.text);
    free(access->source.topic);
    free(access->source.brokers);
    kafka_options_release(&access->source.options);
}
