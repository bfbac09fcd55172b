/* Decodes a body for a stream with `archive`, and asserts that each of its lines, read under the
 * same stream, gives the same event again. The fuzzer of lines uses it too. */
#pragma once

#include "codec/json/strict.h"
#include "entry/entry.h"
#include "ingest/decode_audio.h"
#include "ingest/decode_line.h"
#include "ingest/decode_proto.h"
#include "util/text.h"

struct round_trip {
    const struct stream *stream;
    enum sent_format format;
    struct decode_request request; /* all but `received_us` and `reservation` */
    struct audio_request audio;
    size_t memory_bytes; /* for the first decoding; 0 for plenty */

    /* The outcome. round_trip_release() frees the lines. */
    enum decode_status status;
    struct batch_counts counts;
    struct buffer archived;
    struct buffer rejected;

    struct scratch scratch;
    struct reservation reservation;
    struct line_decoder *decoder;
};

#define ROUND_TRIP_RECEIVED_US 1766650000123456

static inline void round_trip_release(struct round_trip *trip)
{
    buffer_free(&trip->archived);
    buffer_free(&trip->rejected);
}

static inline void drop_batch(struct batch *batch, struct reservation *reservation)
{
    budget_buffer_free(reservation, &batch->entry);
    budget_buffer_free(reservation, &batch->rejected_lines);
    assert(reservation->held == 0);
}

static inline struct cursor events_of(const struct batch *batch, struct batch_head *head)
{
    return entry_open_batch(buffer_slice(&batch->entry), head);
}

static inline bool events_are_equal(const struct event *a, const struct event *b)
{
    return slice_equal(a->key, b->key) && slice_equal(a->context, b->context) &&
           slice_equal(a->steps, b->steps) && a->step_count == b->step_count &&
           slice_equal(a->samples, b->samples) && a->samples_are_floats == b->samples_are_floats &&
           a->ends == b->ends &&
           slice_equal(slice_of(a->ids, a->id_count * sizeof *a->ids),
                       slice_of(b->ids, b->id_count * sizeof *b->ids));
}

static inline void check_archived(struct round_trip *trip, struct slice line,
                                  const struct event *first)
{
    assert(memchr(line.data, '\n', line.size) == line.data + line.size - 1);
    struct slice object = slice_of(line.data, line.size - 1);
    assert(first->raw.data[0] == '{' ? json_is_strict_object(first->raw)
                                     : json_is_strict_object(object));
    struct batch batch;
    struct error error;
    assert(decode_line(trip->decoder, line, &trip->reservation, &batch, &error) == DECODE_DONE);
    assert(batch.counts.skipped == first->is_skipped && batch.counts.accepted != first->is_skipped);
    if (!first->is_skipped) {
        struct batch_head head;
        struct cursor from = events_of(&batch, &head);
        struct event event;
        entry_take_event(&from, &event);
        assert(!from.failed && cursor_left(&from) == 0 && !head.is_archived && !head.origin.id);
        assert(events_are_equal(first, &event));
    }
    struct buffer again = {0};
    assert(line_decoder_add_archived(trip->decoder, &trip->reservation, &again));
    assert(slice_equal(buffer_slice(&again), line));
    budget_buffer_free(&trip->reservation, &again);
    drop_batch(&batch, &trip->reservation);
}

static inline void check_entry(struct round_trip *trip, const struct batch *batch)
{
    struct batch_head head;
    struct cursor from = events_of(batch, &head);
    struct line_writer writer = {0};
    size_t index = 0;
    for (struct event event; cursor_left(&from) > 0; index++) {
        entry_take_event(&from, &event);
        assert(!from.failed && head.is_archived && event.is_rejected == (event.raw.size == 0));
        assert(text_is_utf8(event.key));
        if (event.is_rejected)
            continue;
        size_t start = trip->archived.size;
        line_begin(
            &writer, &trip->archived,
            &(struct raw_event){
                .received_us = head.received_us,
                .order = head.order,
                .index = index,
                .request_id = slice_of(head.origin.id, head.origin.id ? sizeof(struct id) : 0),
                .serial = head.origin.serial,
                .key = event.key,
                .shared = head.shared,
                .own = event.raw,
            });
        line_end(&trip->archived);
        check_archived(trip, slice_of(trip->archived.data + start, trip->archived.size - start),
                       &event);
    }
    assert(index == batch->counts.logged + batch->counts.rejected);
}

static inline void check_rejected(struct round_trip *trip, struct slice line)
{
    assert(json_is_strict_object(line));
    struct buffer texts[2] = {0};
    struct line_head first, second;
    struct batch batch;
    struct error error;
    assert(line_read_head(line, &texts[0], &first, &error));
    if (decode_line(trip->decoder, line, &trip->reservation, &batch, &error) == DECODE_DONE) {
        assert(batch.counts.rejected == 1);
        assert(line_read_head(buffer_slice(&batch.rejected_lines), &texts[1], &second, &error));
        assert(first.received_us == second.received_us && first.order == second.order &&
               first.index == second.index && slice_equal(first.id, second.id) &&
               slice_equal(first.key, second.key));
    } else {
        assert(memmem(line.data, line.size, ",\"omitted\":", 11));
    }
    drop_batch(&batch, &trip->reservation);
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
}

static inline enum decode_status
decode_first(struct round_trip *trip, const struct decode_request *request, struct batch *batch)
{
    struct error error;
    enum decode_status status;
    if (trip->format == SENT_CHUNK) {
        struct proto_decoder *decoder = proto_decoder_new(trip->stream, &trip->scratch);
        struct buffer reply = {0};
        status = decode_proto(decoder, request, batch, &reply, &error);
        budget_buffer_free(request->reservation, &reply);
        proto_decoder_free(decoder);
        return status;
    }
    struct decoder *decoder = decoder_new(trip->stream, &trip->scratch);
    status = trip->format == SENT_JSON ? decode_json(decoder, request, batch, &error)
             : trip->format == SENT_CSV
                 ? decode_csv(decoder, request, batch, &error)
                 : decode_audio(decoder, request, &trip->audio, batch, &error);
    decoder_free(decoder);
    return status;
}

static inline void round_trip_run(struct round_trip *trip)
{
    struct budget budget = {.limit = trip->memory_bytes ? trip->memory_bytes : GIB};
    struct budget plenty = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = trip->request;
    request.received_us = ROUND_TRIP_RECEIVED_US;
    request.reservation = &reservation;
    struct batch batch;
    trip->status = decode_first(trip, &request, &batch);
    trip->counts = batch.counts;
    assert((batch.entry.size > 0) == (batch.counts.logged > 0));

    trip->reservation = (struct reservation){.budget = &plenty};
    trip->decoder = line_decoder_new(trip->stream, &trip->scratch);
    if (batch.entry.size > 0)
        check_entry(trip, &batch);
    struct slice lines = buffer_slice(&batch.rejected_lines);
    buffer_add_slice(&trip->rejected, lines);
    for (const uint8_t *at = lines.data, *end = at + lines.size; at < end;) {
        const uint8_t *line_break = memchr(at, '\n', (size_t)(end - at));
        check_rejected(trip, slice_between(at, line_break));
        at = line_break + 1;
    }
    line_decoder_free(trip->decoder);
    scratch_release(&trip->scratch);
    drop_batch(&batch, &reservation);
}
