#include "net/catalog.h"

#include "util/alloc.h"

struct catalog *catalog_new(const struct config *config, struct metrics *metrics,
                            _Atomic uint64_t *quiet_until_us)
{
    struct catalog *catalog =
        alloc_zeroed(1, sizeof *catalog + config->stream_count * sizeof(struct feed));
    catalog->config = config_hold(config);
    catalog->metrics = metrics;
    catalog->quiet_until_us = quiet_until_us;
    return catalog_hold(catalog);
}

struct catalog *catalog_hold(struct catalog *catalog)
{
    catalog->holders++;
    return catalog;
}

void catalog_release(struct catalog *catalog)
{
    if (--catalog->holders > 0)
        return;
    for (size_t i = 0; i < catalog->config->stream_count; i++) {
        if (catalog->feeds[i].stream) {
            decoder_free(catalog->feeds[i].decoder);
            audio_decoder_free(catalog->feeds[i].audio_decoder);
            chunk_decoder_free(catalog->feeds[i].chunk_decoder);
            free(catalog->feeds[i].defaults);
        }
    }
    config_free(catalog->config);
    free(catalog);
}

static void fill_feed(struct catalog *catalog, size_t index)
{
    const struct stream *stream = catalog->config->streams[index];
    struct feed *feed = &catalog->feeds[index];
    *feed = (struct feed){
        .stream = stream,
        .decoder = decoder_new(stream),
        .audio_decoder = audio_decoder_new(stream),
        .chunk_decoder = chunk_decoder_new(stream),
        .metrics = metrics_of_stream(catalog->metrics, stream->name),
        .defaults = alloc_zeroed(stream->step_count, sizeof(struct default_metrics *)),
        .quiet_until_us = &catalog->quiet_until_us[index],
    };
    for (size_t i = 0; i < stream->step_count; i++)
        feed->defaults[i] = metrics_of_default(catalog->metrics, stream, &stream->steps[i]);
}

struct feed *catalog_find(struct catalog *catalog, struct slice name)
{
    const struct stream *stream = config_find_stream(catalog->config, name);
    if (!stream)
        return NULL;
    size_t index = 0;
    while (catalog->config->streams[index] != stream)
        index++;
    if (!catalog->feeds[index].stream)
        fill_feed(catalog, index);
    return &catalog->feeds[index];
}
