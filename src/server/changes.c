#include "server/changes.h"

#include "config/versions.h"

static bool same_address(const struct address *a, const struct address *b)
{
    return a->is_on == b->is_on && (!a->is_on || slice_equal(slice_of(&a->socket, a->socket_size),
                                                             slice_of(&b->socket, b->socket_size)));
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_texts(const struct names *a, const struct names *b)
{
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        if (!same_text(a->items[i], b->items[i]))
            return false;
    return a->count == b->count;
}

static bool same_options(const struct kafka_options *a, const struct kafka_options *b)
{
    return same_texts(&a->names, &b->names) && same_texts(&a->values, &b->values);
}

static bool same_source(const struct kafka_source *a, const struct kafka_source *b)
{
    return same_text(a->brokers, b->brokers) && same_text(a->topic, b->topic) &&
           a->starts_at_latest == b->starts_at_latest && same_options(&a->options, &b->options);
}

static bool same_kafka(const struct kafka_settings *a, const struct kafka_settings *b)
{
    return same_text(a->brokers, b->brokers) && same_text(a->topic, b->topic) &&
           a->partitions == b->partitions && same_options(&a->options, &b->options);
}

static bool check_fixed_keys(const struct config *a, const struct config *b, struct error *error)
{
    const struct {
        const char *name;
        bool is_same;
    } keys[] = {
        {"listen.http", same_address(&a->http, &b->http)},
        {"listen.tcp", same_address(&a->tcp, &b->tcp)},
        {"listen.admin", same_address(&a->admin, &b->admin)},
        {"listen.mqtt", same_address(&a->mqtt, &b->mqtt)},
        {"tls", !a->tls_cert == !b->tls_cert},
        {"data_dir", same_text(a->data_dir, b->data_dir)},
        {"output_dir", same_text(a->output_dir, b->output_dir)},
        {"kafka", same_kafka(&a->kafka, &b->kafka)},
        {"node", same_text(a->node, b->node)},
        {"threads", a->threads == b->threads},
        {"limits.memory", a->limits.memory_bytes == b->limits.memory_bytes},
        {"limits.connections", a->limits.connections == b->limits.connections},
        {"limits.rejected", a->limits.rejected_bytes == b->limits.rejected_bytes},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!keys[i].is_same)
            return error_set(error,
                             "%s: this cannot change while seqd runs; change it back, or restart",
                             keys[i].name);
    return true;
}

/* Whether each `lines` listener of `a` is in `b` too. */
static bool check_lines(const struct config *a, const struct config *b, struct error *error)
{
    for (size_t i = 0; i < a->stream_count; i++) {
        const struct stream *stream = a->streams[i];
        const struct stream *other = config_find_stream(b, slice_of_text(stream->name));
        if (stream->access.lines.is_on &&
            !(other && same_address(&stream->access.lines, &other->access.lines)))
            return error_set(error,
                             "streams.%s.lines: a listener cannot be added, moved or removed while "
                             "seqd runs; change it back, or restart",
                             stream->name);
    }
    return true;
}

bool changes_check(const struct config *running, const struct config *next, struct error *error)
{
    if (!check_fixed_keys(running, next, error) || !check_lines(running, next, error) ||
        !check_lines(next, running, error))
        return false;
    /* The history in data_dir has these versions too, unless someone has removed it. */
    for (size_t i = 0; i < next->stream_count; i++) {
        const struct stream *stream = next->streams[i];
        const struct stream *current = config_find_stream(running, slice_of_text(stream->name));
        if (current && !versions_check(stream, &current, 1, error))
            return false;
    }
    return true;
}

static bool same_access(const struct access *a, const struct access *b)
{
    for (size_t i = 0; i < MIN(a->route_count, b->route_count); i++)
        if (!same_text(a->routes[i].path, b->routes[i].path) ||
            !same_text(a->routes[i].events_at, b->routes[i].events_at) ||
            !same_text(a->routes[i].token_at, b->routes[i].token_at) ||
            a->routes[i].is_pixel != b->routes[i].is_pixel)
            return false;
    return a->route_count == b->route_count && same_texts(&a->tokens, &b->tokens) &&
           same_texts(&a->read_tokens, &b->read_tokens) && same_texts(&a->origins, &b->origins) &&
           same_texts(&a->topics, &b->topics) && a->is_public == b->is_public &&
           same_source(&a->source, &b->source);
}

static bool same_rate(const struct rate *a, const struct rate *b)
{
    return a->per_second == b->per_second && a->burst == b->burst;
}

bool changes_concern_backend(const struct config *running, const struct config *next)
{
    if (running->stream_count != next->stream_count)
        return true;
    for (size_t i = 0; i < next->stream_count; i++)
        if (!same_text(running->streams[i]->name, next->streams[i]->name) ||
            !same_text(running->streams[i]->source, next->streams[i]->source) ||
            stream_has_rate(running->streams[i]) != stream_has_rate(next->streams[i]))
            return true;
    return false;
}

bool changes_exist(const struct config *running, const struct config *next)
{
    if (running->limits.body_bytes != next->limits.body_bytes ||
        running->limits.request_time_ms != next->limits.request_time_ms ||
        !same_texts(&running->admin_tokens, &next->admin_tokens) ||
        changes_concern_backend(running, next))
        return true;
    for (size_t i = 0; i < next->stream_count; i++)
        if (!same_access(&running->streams[i]->access, &next->streams[i]->access) ||
            running->streams[i]->audio.converts != next->streams[i]->audio.converts ||
            !same_rate(&running->streams[i]->rate, &next->streams[i]->rate) ||
            running->streams[i]->archive != next->streams[i]->archive ||
            running->streams[i]->stepless != next->streams[i]->stepless)
            return true;
    return false;
}
