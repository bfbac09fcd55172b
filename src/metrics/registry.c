#include "metrics/registry.h"

#include "util/alloc.h"

struct stream_series *registry_stream(struct registry *registry, const char *name)
{
    struct stream_series **place = &registry->streams;
    while (*place && strcmp((*place)->name, name) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->name = alloc_text(name);
    }
    return *place;
}

struct default_series *registry_default(struct stream_series *stream, const char *feature)
{
    struct default_series **place = &stream->defaults;
    while (*place && strcmp((*place)->feature, feature) != 0)
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->feature = alloc_text(feature);
    }
    return *place;
}

static void free_stream(struct stream_series *stream)
{
    for (struct default_series *series = stream->defaults, *next; series; series = next) {
        next = series->next;
        free(series->feature);
        free(series);
    }
    recent_release(&stream->values.latest_files);
    recent_release(&stream->values.rejections.latest);
    recent_release(&stream->values.warnings.latest);
    free(stream->name);
    free(stream);
}

void registry_release(struct registry *registry)
{
    for (struct stream_series *stream = registry->streams, *next; stream; stream = next) {
        next = stream->next;
        free_stream(stream);
    }
    pthread_mutex_destroy(&registry->lock);
}
