#include "decode/chunk.h"

#include "decode/chunk_event.h"
#include "decode/chunk_print.h"
#include "decode/room.h"
#include "decode/tally.h"
#include "util/alloc.h"

/* Printing is slow and swells a Chunk, so a larger one is kept as its bytes. */
#define PRINTED_CHUNK_MAX (64 * KIB)

struct chunk_decoder {
    struct chunk_builder *builder;
    struct tally tally;
    struct refusal refusal;
    struct buffer text;

    /* Of the current Batch. */
    struct cell_setting setting;
    struct buffer *rejections;
};

struct chunk_decoder *chunk_decoder_new(const struct stream *stream)
{
    struct chunk_decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->builder = chunk_builder_new(stream);
    tally_init(&decoder->tally, stream);
    return decoder;
}

void chunk_decoder_free(struct chunk_decoder *decoder)
{
    chunk_builder_free(decoder->builder);
    tally_release(&decoder->tally);
    buffer_free(&decoder->text);
    free(decoder);
}

/* These fail only for want of memory. */

static bool list_rejection(struct chunk_decoder *decoder, size_t index)
{
    struct slice field = decoder->refusal.field;
    field.size = LESSER(field.size, sizeof decoder->tally.batch->rejections->field);
    struct buffer rejection = {0};
    proto_add_number(&rejection, REJECTION_INDEX, index);
    proto_add_text(&rejection, REJECTION_FIELD, field);
    proto_add_text(&rejection, REJECTION_MESSAGE, slice_of_text(decoder->refusal.error.message));
    bool has_room =
        room_in_batch(decoder->rejections, 1 + VARINT_MAX + rejection.size, decoder->setting.claim);
    if (has_room)
        proto_add_bytes(decoder->rejections, REPLY_REJECTED, buffer_slice(&rejection));
    buffer_free(&rejection);
    return has_room;
}

static bool reject_chunk(struct chunk_decoder *decoder, const struct chunk *chunk, size_t index)
{
    struct slice raw = chunk->message;
    decoder->text.size = 0;
    if (decoder->tally.keeps_lines && raw.size <= PRINTED_CHUNK_MAX &&
        room_in_scratch(&decoder->text, chunk_print_bound(chunk), decoder->setting.claim)) {
        chunk_print(&decoder->text, chunk);
        raw = buffer_slice(&decoder->text);
    }
    return list_rejection(decoder, index) && tally_reject(&decoder->tally, &decoder->refusal, raw);
}

static bool accept_chunk(struct chunk_decoder *decoder, const struct chunk_event *built)
{
    if (!tally_accept(&decoder->tally, &built->event, built->defaulted, built->unknown_columns))
        return false;
    chunk_builder_put_steps(decoder->builder,
                            entry_last_steps(&decoder->tally.batch->entry, &built->event));
    return true;
}

static enum decode_status read_chunks(struct chunk_decoder *decoder, struct slice batch,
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
        const struct chunk_event *built =
            chunk_builder_take(decoder->builder, &decoder->setting, &chunk);
        if (built ? !accept_chunk(decoder, built)
                  : decoder->refusal.is_out_of_memory || !reject_chunk(decoder, &chunk, index))
            return DECODE_NO_MEMORY;
    }
    return DECODE_DONE;
}

enum decode_status decode_chunks(struct chunk_decoder *decoder,
                                 const struct decode_request *request, struct batch *batch,
                                 struct buffer *rejections, struct error *error)
{
    struct claim *claim = request->claim;
    decoder->setting = (struct cell_setting){claim, NULL, &decoder->refusal, request->received_us};
    decoder->rejections = rejections;
    tally_begin(&decoder->tally, request, batch);
    /* Rows are about the size of their Columns, so this saves moving the entry as it grows. */
    room_in_batch(&batch->entry, request->body.size + request->body.size / 64, claim);
    claim->never_fits = false;

    enum decode_status status = read_chunks(decoder, request->body, error);
    chunk_builder_end(decoder->builder, claim);
    room_release_scratch(&decoder->text, claim);
    if (status != DECODE_DONE) {
        tally_discard(&decoder->tally);
        room_release_batch(rejections, claim);
    }
    if (status != DECODE_NO_MEMORY)
        claim->never_fits = false; /* a refusal that we got round is no verdict */
    return status;
}
