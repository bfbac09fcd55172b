/* The input is a script of log entries and snapshots, both well made and raw. Twin sessions take
 * the same entries, and give the same records although one is now and then restored from a
 * snapshot.
 *
 * Rows are trusted (schema/row.h), so a script ends at one that is unsound. Everything around them
 * is arbitrary. */
#include "fuzz.h"
#include "ingest/decode.h"
#include "session/snapshot.h"
#include "session/stream_state.h"

struct twin {
    struct sessions *sessions;
    struct buffer records;
};

static void take(void *twin, const struct sequence *sequence)
{
    encode_and_check(sequence, &((struct twin *)twin)->records);
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static struct sessions *new_sessions(struct twin *twin)
{
    return sessions_new((struct sink){take, retire, twin});
}

static bool entry_has_sound_rows(const struct sessions *sessions, struct slice entry)
{
    struct cursor from = cursor_of(entry);
    if (cursor_varint(&from) != ENTRY_BATCH)
        return true;
    struct batch_head head;
    entry_take_batch_head(&from, &head);
    const struct stream_state *stream_state = stream_state_find(sessions, head.stream);
    const struct stream *stream = NULL;
    for (size_t i = 0; stream_state && i < stream_state->version_count; i++)
        stream =
            stream_state->versions[i]->version == head.version ? stream_state->versions[i] : stream;
    while (stream && cursor_left(&from) > 0) {
        struct event event;
        entry_take_event(&from, &event);
        if (!from.failed && !(context_is_sound(stream, event.context) &&
                              steps_are_sound(stream, event.steps, event.step_count)))
            return false;
    }
    return true;
}

static bool stream_state_has_sound_rows(const struct stream_state *stream_state)
{
    for (size_t state = 0; state < SESSION_PHASE_COUNT; state++) {
        LIST_EACH (link, &stream_state->by_phase[state]) {
            const struct session *session = CONTAINER_OF(link, struct session, in_state);
            struct slice steps = slice_of(session->steps, session->steps_size);
            if (!context_is_sound(stream_state->stream, session_context(session)) ||
                !steps_are_sound(stream_state->stream, steps, session->step_count))
                return false;
        }
    }
    return true;
}

static bool apply(struct twin twins[2], struct slice entry)
{
    if (!entry_has_sound_rows(twins[0].sessions, entry))
        return false;
    struct error error;
    bool is_applied = sessions_apply(twins[0].sessions, entry, &error);
    bool is_applied_too = sessions_apply(twins[1].sessions, entry, &error);
    assert(is_applied == is_applied_too);
    assert(slice_equal(buffer_slice(&twins[0].records), buffer_slice(&twins[1].records)));
    assert(sessions_memory_bytes(twins[0].sessions) == sessions_memory_bytes(twins[1].sessions));
    assert(sessions_next_due_ms(twins[0].sessions) == sessions_next_due_ms(twins[1].sessions));
    twins[0].records.size = twins[1].records.size = 0;
    return is_applied;
}

struct restoring {
    struct sessions *sessions;
    struct buffer item;
};

static struct buffer *restore_and_go_on(void *context)
{
    struct restoring *restoring = context;
    struct cursor from = cursor_of(buffer_slice(&restoring->item));
    if (restoring->item.size > 0)
        snapshot_restore_item(restoring->sessions, &from);
    assert(!from.failed && cursor_left(&from) == 0);
    restoring->item.size = 0;
    return &restoring->item;
}

/* Replaces the twin's sessions by their snapshot, with one more item if `raw` is not empty. Like a
 * salvage, it goes on if that is refused. */
static bool restore(struct twin *twin, struct slice raw)
{
    struct restoring restoring = {.sessions = new_sessions(twin)};
    struct error error;
    snapshot_save_head(twin->sessions, &restoring.item);
    struct cursor from = cursor_of(buffer_slice(&restoring.item));
    bool is_sound = snapshot_restore_head(restoring.sessions, &from, &error);
    assert(is_sound && !from.failed);
    restoring.item.size = 0;
    snapshot_save_rest(twin->sessions, restore_and_go_on, &restoring);
    buffer_free(restore_and_go_on(&restoring));
    from = cursor_of(raw);
    if (raw.size > 0)
        snapshot_restore_item(restoring.sessions, &from);

    sessions_free(twin->sessions);
    twin->sessions = restoring.sessions;
    for (size_t i = 0; i < twin->sessions->stream_count; i++)
        is_sound = is_sound && stream_state_has_sound_rows(twin->sessions->streams[i]);
    /* This walks the rows, which it trusts, since a checksum guards them. */
    if (is_sound)
        snapshot_restore_finish(twin->sessions);
    return is_sound;
}

static bool start_from_head(struct twin *twin, struct slice raw)
{
    struct cursor from = cursor_of(raw);
    struct error error;
    sessions_free(twin->sessions);
    twin->sessions = new_sessions(twin);
    return snapshot_restore_head(twin->sessions, &from, &error) && !from.failed;
}

static struct buffer make_settings(struct slice choices)
{
    struct buffer entry = {0};
    struct stream *stream = sample_stream(take_choice(&choices, SAMPLE_COUNT));
    entry_add_settings(&entry, &stream, 1, (uint64_t)512 << take_choice(&choices, 10), 1);
    return entry;
}

static struct buffer make_batch(struct slice text)
{
    struct scratch scratch = {0};
    struct decoder *decoder =
        decoder_new(sample_stream(take_choice(&text, SAMPLE_COUNT)), &scratch);
    struct budget budget = {.limit = GIB};
    struct reservation reservation = {.budget = &budget};
    struct decode_request request = {.reservation = &reservation};
    if (take_choice(&text, 2))
        request.idempotency_key = slice_of_text("i");
    struct buffer body = padded_copy(text);
    request.body = buffer_slice(&body);
    struct batch batch;
    struct error error;
    decode_json(decoder, &request, &batch, &error);
    decoder_free(decoder);
    scratch_release(&scratch);
    buffer_free(&body);
    buffer_free(&batch.rejected_lines);
    return batch.entry;
}

static bool apply_and_free(struct twin twins[2], struct buffer entry)
{
    bool goes_on = entry.size == 0 || apply(twins, buffer_slice(&entry));
    buffer_free(&entry);
    return goes_on;
}

static bool run_command(struct twin twins[2], struct slice command)
{
    switch (take_byte(&command)) {
    case 'c':
        return apply_and_free(twins, make_settings(command));
    case 'j':
        return apply_and_free(twins, make_batch(command));
    case 's':
        return restore(&twins[1], slice_of_text(""));
    case 'h':
        return start_from_head(&twins[0], command) && start_from_head(&twins[1], command);
    case 'i':
        return restore(&twins[0], command) && restore(&twins[1], command);
    default:
        return apply(twins, command);
    }
}

void fuzz(struct slice input)
{
    struct twin twins[2] = {0};
    for (size_t i = 0; i < 2; i++)
        twins[i].sessions = new_sessions(&twins[i]);
    bool goes_on = true;
    while (goes_on && input.size > 0)
        goes_on = run_command(twins, take_part(&input));
    if (goes_on) {
        struct buffer flush = {0};
        entry_add_flush(&flush, true);
        apply_and_free(twins, flush);
        assert(twins[0].sessions->session_bytes == 0 && twins[0].sessions->resting_bytes == 0);
    }
    for (size_t i = 0; i < 2; i++) {
        sessions_free(twins[i].sessions);
        buffer_free(&twins[i].records);
    }
}
