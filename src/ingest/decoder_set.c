#include "ingest/decoder_set.h"

#include "util/alloc.h"
#include "util/shares.h"

struct catalog *catalog_new(const struct config *config, struct metrics *metrics, size_t loop_count)
{
    struct catalog *catalog =
        alloc_zeroed(1, sizeof *catalog + config->stream_count * sizeof(struct feed));
    catalog->config = config_hold(config);
    catalog->metrics = metrics;
    catalog->decoder_max_bytes = share_for_decoders(config->limits.memory_bytes) / loop_count;
    return catalog_hold(catalog);
}

struct catalog *catalog_hold(struct catalog *catalog)
{
    catalog->holders++;
    return catalog;
}

static void drop_decoders(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->config->stream_count; i++) {
        struct feed *feed = &catalog->feeds[i];
        decoder_free(feed->decoder);
        audio_decoder_free(feed->audio_decoder);
        chunk_decoder_free(feed->chunk_decoder);
        feed->decoder = NULL;
        feed->audio_decoder = NULL;
        feed->chunk_decoder = NULL;
    }
    catalog->decoder_bytes = 0;
}

void catalog_release(struct catalog *catalog)
{
    if (--catalog->holders > 0)
        return;
    drop_decoders(catalog);
    scratch_release(&catalog->scratch);
    for (size_t i = 0; i < catalog->config->stream_count; i++)
        free(catalog->feeds[i].defaults);
    config_free(catalog->config);
    free(catalog);
}

void catalog_retire(struct catalog *catalog)
{
    drop_decoders(catalog);
    scratch_release(&catalog->scratch);
    catalog_release(catalog);
}

static void fill_feed(struct catalog *catalog, size_t index)
{
    const struct stream *stream = catalog->config->streams[index];
    struct feed *feed = &catalog->feeds[index];
    *feed = (struct feed){
        .stream = stream,
        .catalog = catalog,
        .metrics = metrics_of_stream(catalog->metrics, stream->name),
        .defaults = alloc_zeroed(stream->step_count, sizeof(struct default_metrics *)),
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

static void make_room_for_decoder(const struct feed *feed)
{
    struct catalog *catalog = feed->catalog;
    size_t bytes = decoder_memory_bytes(feed->stream);
    if (catalog->decoder_bytes + bytes > catalog->decoder_max_bytes)
        drop_decoders(catalog);
    catalog->decoder_bytes += bytes;
}

struct decoder *feed_decoder(struct feed *feed)
{
    if (!feed->decoder) {
        make_room_for_decoder(feed);
        feed->decoder = decoder_new(feed->stream, &feed->catalog->scratch);
    }
    return feed->decoder;
}

struct chunk_decoder *feed_chunk_decoder(struct feed *feed)
{
    if (!feed->chunk_decoder) {
        make_room_for_decoder(feed);
        feed->chunk_decoder = chunk_decoder_new(feed->stream, &feed->catalog->scratch);
    }
    return feed->chunk_decoder;
}

struct audio_decoder *feed_audio_decoder(struct feed *feed)
{
    if (!feed->audio_decoder) {
        make_room_for_decoder(feed);
        feed->audio_decoder = audio_decoder_new(feed->stream, &feed->catalog->scratch);
    }
    return feed->audio_decoder;
}
