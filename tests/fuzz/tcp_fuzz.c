/* The input is a choice of stream, a choice of memory, and a Request. What decode accepts has sound
 * rows, and every Chunk keeps its place in the entry. A Chunk's text stays within its bound. */
#include "codec/proto/chunk_print.h"
#include "fuzz.h"
#include "ingest/decode_proto.h"
#include "source/tcp/messages.h"
#include "util/text.h"

static void check_entry(const struct stream *stream, const struct batch *batch)
{
    struct batch_head head;
    struct cursor from = entry_open_batch(buffer_slice(&batch->entry), &head);
    for (size_t i = 0; i < batch->counts.accepted + batch->counts.rejected; i++) {
        struct event event;
        entry_take_event(&from, &event);
        assert(!from.failed && (event.key.size == 0) == event.is_rejected);
        assert(event.key.size <= STREAM_KEY_MAX && text_is_utf8(event.key));
        assert(context_is_sound(stream, event.context));
        assert(steps_are_sound(stream, event.steps, event.step_count));
        assert(event.samples.size == 0 || (stream->audio.feature && event.step_count == 0));
    }
    assert(cursor_left(&from) == 0);
}

static void check_printing(struct slice batch)
{
    struct cursor from = cursor_of(batch);
    struct chunk chunk;
    for (struct slice bytes;
         proto_find(&from, BATCH_CHUNKS, &bytes) && chunk_read(bytes, &chunk);) {
        struct buffer text = {0};
        buffer_set_capacity(&text, chunk_print_bound(&chunk));
        chunk_print(&text, &chunk);
        assert(text.capacity == chunk_print_bound(&chunk) && text_is_utf8(buffer_slice(&text)));
        buffer_free(&text);
    }
}

static void check_batch(const struct stream *stream, struct slice body, size_t memory_bytes)
{
    struct budget budget = {.limit = memory_bytes};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = {.body = body,
                                     .producer = {&(struct id){{1}}, UINT64_MAX},
                                     .received_us = 1766650000123456,
                                     .reservation = &reservation};
    struct scratch scratch = {0};
    struct proto_decoder *decoder = proto_decoder_new(stream, &scratch);
    struct batch batch;
    struct buffer rejections = {0};
    struct error error;
    enum decode_status status = decode_proto(decoder, &request, &batch, &rejections, &error);
    assert(reservation.held ==
           batch.entry.capacity + batch.rejected_lines.capacity + rejections.capacity);
    assert(status == DECODE_DONE ||
           reservation.held + batch.counts.accepted + batch.counts.rejected == 0);
    assert((batch.entry.size > 0) == (batch.counts.accepted > 0));
    assert(text_is_utf8(buffer_slice(&batch.rejected_lines)));
    if (batch.counts.accepted > 0)
        check_entry(stream, &batch);

    size_t listed = 0;
    struct cursor from = cursor_of(buffer_slice(&rejections));
    for (struct slice rejection; proto_find(&from, REPLY_REJECTED, &rejection);)
        listed++;
    assert(listed == batch.counts.rejected && !from.failed);

    proto_decoder_free(decoder);
    scratch_release(&scratch);
    buffer_free(&batch.entry);
    buffer_free(&batch.rejected_lines);
    buffer_free(&rejections);
}

void fuzz(struct slice input)
{
    struct stream *stream = sample_stream(take_choice(&input, SAMPLE_COUNT));
    size_t memory_bytes = take_choice(&input, 2) ? 600 : GIB;
    struct buffer message = padded_copy(input);
    struct tcp_request request;
    struct error error;
    if (tcp_read_request(buffer_slice(&message), &request, &error) && !request.is_hello) {
        check_batch(stream, request.batch, memory_bytes);
        check_printing(request.batch);
    }
    buffer_free(&message);
}
