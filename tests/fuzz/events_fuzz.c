/* The input is a choice of stream, a choice of request, and a body. What decode accepts has sound
 * rows and ends up in valid records, and what has an id is not stored by a retry. */
#include "fuzz.h"
#include "ingest/decode.h"
#include "session/sessions.h"
#include "util/text.h"

enum request_flag {
    WITH_IDEMPOTENCY_KEY = 1,
    WITH_URL_KEY = 2,
    WITH_CLOSE = 4,
    WITH_LITTLE_MEMORY = 8,
    WITH_ENVELOPE = 16,
    REQUEST_CHOICES = 32,
};

struct step_counts {
    size_t all;
    size_t without_id;
};

static struct step_counts check_entry(const struct stream *stream, const struct batch *batch)
{
    static const struct id none;
    struct batch_head head;
    struct cursor from = entry_open_batch(buffer_slice(&batch->entry), &head);
    struct step_counts counts = {0};
    for (size_t i = 0; i < batch->counts.accepted + (head.origin.id ? batch->counts.rejected : 0);
         i++) {
        struct event event;
        entry_take_event(&from, &event);
        assert(!from.failed && (event.key.size == 0) == event.is_rejected);
        assert(event.key.size <= STREAM_KEY_MAX && text_is_utf8(event.key));
        assert(context_is_sound(stream, event.context));
        assert(steps_are_sound(stream, event.steps, event.step_count));
        counts.all += event.step_count;
        counts.without_id += event.id_count == 0 ? event.step_count : 0;
        for (size_t j = 0; j < event.id_count; j++)
            counts.without_id += memcmp(&event.ids[j], &none, sizeof none) == 0;
    }
    assert(cursor_left(&from) == 0);
    return counts;
}

static void take(void *step_count, const struct sequence *sequence)
{
    struct buffer record = {0};
    encode_and_check(sequence, &record);
    buffer_free(&record);
    *(size_t *)step_count += sequence->step_count;
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static void apply(struct sessions *sessions, const struct buffer *entry)
{
    struct error error;
    bool is_applied = sessions_apply(sessions, buffer_slice(entry), &error);
    assert(is_applied);
}

static void store_twice(struct stream *stream, const struct batch *batch, bool has_request_id)
{
    struct step_counts sent = check_entry(stream, batch);
    size_t stored = 0;
    struct sessions *sessions = sessions_new((struct sink){take, retire, .context = &stored});
    struct buffer settings = {0}, flush = {0};
    entry_add_settings(&settings, &stream, 1, GIB, 1);
    entry_add_flush(&flush, true);
    apply(sessions, &settings);

    apply(sessions, &batch->entry);
    apply(sessions, &flush);
    assert(stored >= sent.without_id && stored <= sent.all);
    stored = 0;
    apply(sessions, &batch->entry);
    apply(sessions, &flush);
    assert(stored == (has_request_id ? 0 : sent.without_id));

    sessions_free(sessions);
    buffer_free(&settings);
    buffer_free(&flush);
}

void fuzz(struct slice input)
{
    struct stream *stream = sample_stream(take_choice(&input, SAMPLE_COUNT));
    size_t flags = take_choice(&input, REQUEST_CHOICES);
    struct budget budget = {.limit = flags & WITH_LITTLE_MEMORY ? 600 : GIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = {
        .closes = flags & WITH_CLOSE, .received_us = 1766650000123456, .reservation = &reservation};
    if (flags & WITH_IDEMPOTENCY_KEY)
        request.idempotency_key = slice_of_text("i");
    if (flags & WITH_ENVELOPE)
        request.events_at = "e.b";
    struct buffer key = {0};
    if (flags & (WITH_URL_KEY | WITH_CLOSE)) {
        key = padded_copy(take_part(&input));
        request.key = buffer_slice(&key);
    }
    struct buffer body = padded_copy(input);
    request.body = buffer_slice(&body);

    struct scratch scratch = {0};
    struct decoder *decoder = decoder_new(stream, &scratch);
    struct batch batch;
    struct error error;
    enum decode_status status = decode_json(decoder, &request, &batch, &error);
    assert(reservation.held == batch.entry.capacity + batch.rejected_lines.capacity);
    assert(status == DECODE_DONE ||
           reservation.held + batch.counts.accepted + batch.counts.rejected == 0);
    assert((batch.entry.size > 0) == (batch.counts.accepted > 0));
    assert(text_is_utf8(buffer_slice(&batch.rejected_lines)));
    if (batch.counts.accepted > 0)
        store_twice(stream, &batch, flags & WITH_IDEMPOTENCY_KEY);

    decoder_free(decoder);
    scratch_release(&scratch);
    buffer_free(&batch.entry);
    buffer_free(&batch.rejected_lines);
    buffer_free(&body);
    buffer_free(&key);
}
