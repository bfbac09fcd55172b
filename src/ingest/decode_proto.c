#include "ingest/decode_proto.h"

#include "codec/scratch.h"
#include "ingest/batch_writer.h"
#include "ingest/proto_builder.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"

struct proto_decoder {
    struct proto_builder *builder;
    struct batch_writer writer;
    struct refusal refusal;
    struct scratch *scratch;

    /* Of the current Batch. */
    struct cell_setting setting;
    struct buffer *rejections;
};

struct proto_decoder *proto_decoder_new(const struct stream *stream, struct scratch *scratch)
{
    struct proto_decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->scratch = scratch;
    decoder->builder = proto_builder_new(stream, scratch);
    batch_writer_init(&decoder->writer, stream);
    return decoder;
}

void proto_decoder_free(struct proto_decoder *decoder)
{
    if (!decoder)
        return;
    proto_builder_free(decoder->builder);
    batch_writer_release(&decoder->writer);
    free(decoder);
}

/* These fail only for lack of memory. */

/* Adds a Rejection message to the Reply's field `list`. */
static bool list_remark(struct proto_decoder *decoder, unsigned list, size_t index,
                        struct slice field, const char *message, bool is_over_rate)
{
    field.size = MIN(field.size, sizeof decoder->writer.batch->rejections->field);
    struct buffer remark = {0};
    proto_add_number(&remark, REJECTION_INDEX, index);
    proto_add_text(&remark, REJECTION_FIELD, field);
    proto_add_text(&remark, REJECTION_MESSAGE, slice_of_text(message));
    proto_add_number(&remark, REJECTION_OVER_RATE, is_over_rate);
    bool has_room = budget_buffer_make_room(decoder->setting.reservation, decoder->rejections,
                                            1 + VARINT_MAX + remark.size);
    if (has_room)
        proto_add_bytes(decoder->rejections, list, buffer_slice(&remark));
    buffer_free(&remark);
    return has_room;
}

static bool list_warnings(struct proto_decoder *decoder)
{
    const struct batch *batch = decoder->writer.batch;
    for (size_t i = 0; i < MIN(batch->counts.warned, BATCH_REMARKS_MAX); i++) {
        const struct remark *warning = &batch->warnings[i];
        if (!list_remark(decoder, REPLY_WARNINGS, warning->index, slice_of_text(warning->field),
                         warning->message, false))
            return false;
    }
    return true;
}

/* A Chunk that is skipped or rejected. */
static struct sent_event describe(struct proto_decoder *decoder, const struct chunk *chunk)
{
    return (struct sent_event){
        .format = SENT_CHUNK,
        .bytes = chunk->message,
        .key = proto_builder_find_key(decoder->builder, chunk),
    };
}

static bool reject_chunk(struct proto_decoder *decoder, const struct chunk *chunk, size_t index)
{
    const struct refusal *refusal = &decoder->refusal;
    struct sent_event sent = describe(decoder, chunk);
    return list_remark(decoder, REPLY_REJECTED, index, refusal->field, refusal->error.message,
                       refusal->reason == REJECT_RATE) &&
           batch_writer_reject(&decoder->writer, refusal, &sent);
}

static bool skip_chunk(struct proto_decoder *decoder, const struct chunk *chunk)
{
    struct sent_event sent = describe(decoder, chunk);
    return batch_writer_skip(&decoder->writer, &sent);
}

static bool accept_chunk(struct proto_decoder *decoder, const struct chunk *chunk,
                         const struct checked_event *built)
{
    struct sent_event sent = {.format = SENT_CHUNK, .bytes = chunk->message};
    if (!batch_writer_accept(&decoder->writer, built, &sent))
        return false;
    proto_builder_put_steps(decoder->builder,
                            entry_last_steps(&decoder->writer.batch->entry, &built->event));
    return true;
}

static bool enter_chunk(struct proto_decoder *decoder, const struct chunk *chunk, size_t index)
{
    const struct stream *stream = decoder->writer.stream;
    struct step_mask mask = {.sent_count = chunk->steps};
    if (stream->skip.count > 0 &&
        !proto_skip_mark(stream, chunk, decoder->setting.reservation, decoder->scratch, &mask))
        return false;
    if (mask.skips_chunk)
        return skip_chunk(decoder, chunk);
    const struct checked_event *built =
        proto_builder_take(decoder->builder, &decoder->setting, chunk, &mask);
    if (!batch_writer_admit(&decoder->writer, built, &decoder->refusal))
        return !decoder->refusal.is_out_of_memory && reject_chunk(decoder, chunk, index);
    decoder->writer.batch->counts.skipped_steps += mask.skipped_count;
    return accept_chunk(decoder, chunk, built);
}

static enum decode_status read_chunks(struct proto_decoder *decoder, struct slice batch,
                                      struct error *error)
{
    struct cursor from = cursor_of(batch);
    struct slice message;
    for (size_t index = 0; proto_find(&from, BATCH_CHUNKS, &message); index++) {
        struct chunk chunk;
        if (!chunk_read(message, &chunk)) {
            error_set(error, "Chunk %zu is not valid protobuf for ingest.proto", index);
            return DECODE_UNREADABLE;
        }
        if (!enter_chunk(decoder, &chunk, index))
            return DECODE_NO_MEMORY;
    }
    return list_warnings(decoder) ? DECODE_DONE : DECODE_NO_MEMORY;
}

enum decode_status decode_proto(struct proto_decoder *decoder, const struct decode_request *request,
                                struct batch *batch, struct buffer *rejections, struct error *error)
{
    struct reservation *reservation = request->reservation;
    decoder->setting =
        (struct cell_setting){reservation, NULL, &decoder->refusal, request->received_us, NULL};
    decoder->rejections = rejections;
    batch_writer_begin(&decoder->writer, request, batch);
    /* Rows are about the size of their Columns, so this saves moving the entry as it grows. The
     * archive's base64 is four thirds of that again. */
    batch_writer_expect(&decoder->writer,
                        request->body.size * (decoder->writer.archives ? 7 : 3) / 3 +
                            request->body.size / 64);

    enum decode_status status = read_chunks(decoder, request->body, error);
    batch_writer_end(&decoder->writer, decoder->scratch, status);
    if (status != DECODE_DONE)
        budget_buffer_free(reservation, rejections);
    return status;
}
