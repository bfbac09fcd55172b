#include "ingest/decoder_set.h"

#include "util/alloc.h"
#include "util/quota.h"

struct decoder_set *decoder_set_new(const struct config *config, struct metrics *metrics,
                                    size_t loop_count)
{
    struct decoder_set *decoders =
        alloc_zeroed(1, sizeof *decoders + config->stream_count * sizeof(struct stream_decoders));
    decoders->config = config_hold(config);
    decoders->metrics = metrics;
    decoders->decoder_max_bytes = quota_for_decoders(config->limits.memory_bytes) / loop_count;
    return decoder_set_hold(decoders);
}

/* Among the first so many streams. */
static size_t count_rates(const struct config *config, size_t stream_count)
{
    size_t count = 0;
    for (size_t i = 0; i < stream_count; i++)
        count += stream_has_rate(config->streams[i]);
    return count;
}

struct decoder_set *decoder_set_new_with_rates(const struct config *config, struct metrics *metrics,
                                               size_t loop_count, struct rate_table **rate_table)
{
    struct decoder_set *decoders = decoder_set_new(config, metrics, loop_count);
    size_t table_bytes = quota_for_rates(config->limits.memory_bytes);
    if (!*rate_table && count_rates(config, config->stream_count) > 0)
        *rate_table = rate_table_new(table_bytes);
    decoders->rate_table = *rate_table;
    if (decoders->rate_table)
        decoders->decoder_max_bytes -= table_bytes / loop_count;
    return decoders;
}

struct decoder_set *decoder_set_hold(struct decoder_set *decoders)
{
    decoders->holders++;
    return decoders;
}

static void drop_decoders(struct decoder_set *decoders)
{
    for (size_t i = 0; i < decoders->config->stream_count; i++) {
        struct stream_decoders *stream_decoders = &decoders->streams[i];
        decoder_free(stream_decoders->decoder);
        proto_decoder_free(stream_decoders->proto_decoder);
        stream_decoders->decoder = NULL;
        stream_decoders->proto_decoder = NULL;
    }
    decoders->decoder_bytes = 0;
}

void decoder_set_release(struct decoder_set *decoders)
{
    if (--decoders->holders > 0)
        return;
    drop_decoders(decoders);
    scratch_release(&decoders->scratch);
    for (size_t i = 0; i < decoders->config->stream_count; i++) {
        free(decoders->streams[i].defaults);
        free(decoders->streams[i].rate_limit);
    }
    config_free(decoders->config);
    free(decoders);
}

void decoder_set_retire(struct decoder_set *decoders)
{
    drop_decoders(decoders);
    scratch_release(&decoders->scratch);
    decoder_set_release(decoders);
}

static struct rate_limit *new_rate_limit(const struct decoder_set *decoders, size_t index)
{
    const struct config *config = decoders->config;
    if (!decoders->rate_table || !stream_has_rate(config->streams[index]))
        return NULL;
    struct rate_limit *limit = alloc_bytes(sizeof *limit);
    *limit = rate_limit_of(decoders->rate_table, config->streams[index], count_rates(config, index),
                           count_rates(config, config->stream_count));
    return limit;
}

static void init_stream(struct decoder_set *decoders, size_t index)
{
    const struct stream *stream = decoders->config->streams[index];
    struct stream_decoders *stream_decoders = &decoders->streams[index];
    *stream_decoders = (struct stream_decoders){
        .stream = stream,
        .decoders = decoders,
        .metrics = metrics_of_stream(decoders->metrics, stream->name),
        .defaults = alloc_zeroed(stream->step_count, sizeof(struct default_metrics *)),
        .rate_limit = new_rate_limit(decoders, index),
    };
    for (size_t i = 0; i < stream->step_count; i++)
        stream_decoders->defaults[i] =
            metrics_of_default(decoders->metrics, stream, &stream->steps[i]);
}

struct stream_decoders *decoder_set_find(struct decoder_set *decoders, struct slice name)
{
    size_t index;
    if (!config_find_index(decoders->config, name, &index))
        return NULL;
    if (!decoders->streams[index].stream)
        init_stream(decoders, index);
    return &decoders->streams[index];
}

/* Counts one more decoder for the stream. If that is one too many, drops all the others. */
static void make_room(struct decoder_set *decoders, const struct stream *stream)
{
    size_t bytes = decoder_memory_bytes(stream);
    if (decoders->decoder_bytes + bytes > decoders->decoder_max_bytes)
        drop_decoders(decoders);
    decoders->decoder_bytes += bytes;
}

void decoder_set_build(struct stream_decoders *stream_decoders, enum body_format format)
{
    struct decoder_set *decoders = stream_decoders->decoders;
    const struct stream *stream = stream_decoders->stream;
    if (format == BODY_PROTO && !stream_decoders->proto_decoder) {
        make_room(decoders, stream);
        stream_decoders->proto_decoder = proto_decoder_new(stream, &decoders->scratch);
    } else if (format != BODY_PROTO && !stream_decoders->decoder) {
        make_room(decoders, stream);
        stream_decoders->decoder = decoder_new(stream, &decoders->scratch);
    }
}
