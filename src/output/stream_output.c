#include "output/stream_output.h"

#include "schema/row.h"
#include "util/alloc.h"

struct stream_output *stream_output_new(const struct stream *stream, struct metrics *metrics)
{
    struct stream_output *out = alloc_zeroed(1, sizeof *out + stream_output_slot_count(stream) *
                                                                  sizeof(struct temp_file *));
    out->stream = stream;
    out->encoder = encoder_new(stream);
    out->metrics = metrics_of_stream(metrics, stream->name);
    out->defaults = alloc_zeroed(stream->context_count, sizeof(struct default_metrics *));
    for (size_t i = 0; i < stream->context_count; i++)
        out->defaults[i] = metrics_of_default(metrics, stream, &stream->context[i]);
    return out;
}

void stream_output_free(struct stream_output *out)
{
    encoder_free(out->encoder);
    free(out->defaults);
    free(out);
}

void stream_output_count(const struct stream_output *out, struct slice context)
{
    out->metrics->records_written++;
    const uint8_t *at = context.data;
    for (size_t i = 0; i < out->stream->context_count; i++)
        if (!row_take_context_cell(&at, context.data + context.size).data && out->defaults[i])
            out->defaults[i]->defaulted++;
}
