#include "ingest/bundle.h"

#include "util/budget_buffer.h"
#include "util/clock.h"

static void begin(struct ingest_request *sum, struct stream_decoders *stream_decoders,
                  struct reservation *reservation)
{
    if (sum->stream_decoders)
        return;
    decoder_set_hold(stream_decoders->decoders);
    *sum = (struct ingest_request){
        .submission.stream = stream_decoders->stream->name,
        .stream_decoders = stream_decoders,
        .reservation = reservation,
    };
}

static bool make_room_in(struct ingest_request *sum, struct buffer *buffer, size_t more)
{
    size_t held_before = sum->reservation->held;
    bool has_room = more == 0 || budget_buffer_make_room(sum->reservation, buffer, more);
    sum->reserved_bytes += sum->reservation->held - held_before;
    return has_room;
}

static bool make_room(struct ingest_request *sum, const struct ingest_request *part)
{
    struct submission *to = &sum->submission;
    const struct submission *from = &part->submission;
    return make_room_in(sum, &to->entry, bundle_batch_size_bound(buffer_slice(&from->entry))) &&
           make_room_in(sum, &to->rejected_lines, from->rejected_lines.size) &&
           (sum->defaulted.size > 0 || make_room_in(sum, &sum->defaulted, part->defaulted.size));
}

static void add_counts(struct batch_counts *sum, const struct batch_counts *part)
{
    sum->accepted += part->accepted;
    sum->skipped += part->skipped;
    sum->logged += part->logged;
    sum->rejected += part->rejected;
    sum->rejected_unkept += part->rejected_unkept;
    sum->unknown_fields += part->unknown_fields;
    sum->steps += part->steps;
    sum->skipped_steps += part->skipped_steps;
    sum->stepless += part->stepless;
    sum->warned += part->warned;
    sum->largest_context_bytes = MAX(sum->largest_context_bytes, part->largest_context_bytes);
    for (size_t reason = 0; reason < REJECT_REASON_COUNT; reason++)
        sum->rejected_by[reason] += part->rejected_by[reason];
    for (size_t reason = 0; reason < WARNING_REASON_COUNT; reason++)
        sum->warned_by[reason] += part->warned_by[reason];
}

/* Each is empty, or has a count for each step feature. */
static void add_defaulted(struct buffer *sum, struct slice part)
{
    if (sum->size == 0 && part.size > 0)
        buffer_add_slice(sum, part);
    else
        for (size_t at = 0; at < part.size; at += sizeof(uint64_t))
            u64_put(sum->data + at, u64_get(sum->data + at) + u64_get(part.data + at));
}

static void join(struct ingest_bundle *bundle, const struct ingest_request *part,
                 size_t first_index)
{
    struct submission *to = &bundle->sum.submission;
    const struct submission *from = &part->submission;
    if (from->entry.size > 0)
        bundle_add_batch(&bundle->writer, &to->entry, buffer_slice(&from->entry), first_index);
    if (from->rejected_lines.size > 0)
        buffer_add_slice(&to->rejected_lines, buffer_slice(&from->rejected_lines));
    add_counts(&bundle->sum.counts, &part->counts);
    add_defaulted(&bundle->sum.defaulted, buffer_slice(&part->defaulted));
}

static enum ingest_status try_to_add(struct ingest_bundle *bundle, struct intake *intake,
                                     const struct ingest_body *body, struct error *error)
{
    struct ingest_request part = {0};
    enum ingest_status status = ingest_request_prepare(&part, intake, body, error);
    if (status != INGEST_READY)
        return status;
    bool has_room = make_room(&bundle->sum, &part);
    if (has_room)
        join(bundle, &part, body->decode.first_index);
    ingest_request_release(&part);
    return has_room ? INGEST_READY : INGEST_NO_MEMORY;
}

enum ingest_status ingest_bundle_add(struct ingest_bundle *bundle, struct intake *intake,
                                     struct ingest_body *body, struct error *error)
{
    assert(body->decode.rejects_unreadable);
    bool is_alone = ingest_bundle_bytes(bundle) == 0;
    body->memory_policy = is_alone ? MEMORY_REFUSE : MEMORY_WAIT;
    const struct batch_counts *counts = &bundle->sum.counts;
    begin(&bundle->sum, body->stream_decoders, body->decode.reservation);
    body->decode.first_index = batch_counts_acknowledged(counts) + counts->rejected;
    enum ingest_status status = try_to_add(bundle, intake, body, error);
    if (status != INGEST_NO_MEMORY || !is_alone || !body->decode.reservation->never_fits)
        return status;
    /* Its events fit in memory, but not beside their copy. */
    body->decode.is_too_large = true;
    return try_to_add(bundle, intake, body, error);
}

struct submission *ingest_bundle_finish(struct ingest_bundle *bundle,
                                        struct stream_decoders *stream_decoders,
                                        struct reservation *reservation)
{
    struct ingest_request *sum = &bundle->sum;
    begin(sum, stream_decoders, reservation);
    bundle_end_batches(&sum->submission.entry);
    sum->submission.largest_context_bytes = sum->counts.largest_context_bytes;
    sum->submission.order = clock_wall_us();
    return &sum->submission;
}

void ingest_bundle_release(struct ingest_bundle *bundle)
{
    ingest_request_release(&bundle->sum);
    *bundle = (struct ingest_bundle){0};
}
