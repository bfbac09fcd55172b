/* The input is a script of log entries and dumps, both well made and raw. Twin sessions take
 * the same entries, and give the same records although one is now and then restored from a
 * dump, and only the other is read as a live session.
 *
 * Rows are trusted (schema/row.h), so a script ends at one that is unsound. Everything around them
 * is arbitrary. */
#include "config/load.h"
#include "fuzz.h"
#include "ingest/decode.h"
#include "session/dump.h"
#include "session/live.h"
#include "session/stream_state.h"
#include "session_rows.h"

/* Further streams, with windows, held values and `live`. All but the last are versions of one. */
static const char *const windowed_samples[][2] = {
    {"w", "{session_key: k, order_by: t, context: {c: int64},"
          " steps: {h: {type: string, hold: true, default: x}, n: int64, t: int64},"
          " window: {steps: 3, stride: 2, wait: 20ms}, close: {gap: 2, idle: 100ms},"
          " live: {steps: 4}}"},
    {"w", "{version: 2, session_key: k, order_by: t, dedupe_by: t, steps: {n: int64, t: int64,"
          " g: {type: float, shape: [-1], hold: true, default: []},"
          " h: {type: string, hold: true, default: x}}, context: {c: int64},"
          " window: {steps: 3, stride: 2, wait: 20ms}, close: {gap: 2, idle: 50ms, grace: 30ms},"
          " live: {steps: 6}}"},
    {"w",
     "{version: 3, session_key: k, order_by: f, steps: {n: int64,"
     " f: {type: float, allow_nan: true, default: 0}, h: {type: string, hold: true, default: x}},"
     " window: {steps: 2, wait: 0s}, close: {gap: 1.5}}"},
    {"w", "{version: 4, session_key: k, order_by: n, steps: {n: int64,"
          " f: {type: float, default: 0}, h: {type: string, hold: true, default: x}},"
          " close: {max_steps: 4, max_bytes: 100B, max_age: 70ms, gap: 5}, live: {steps: 3}}"},
    {"sound", "{session_key: k, audio: {feature: w, sample_rate: 8000}, close: {idle: 100ms},"
              " steps: {w: {type: float, shape: [2]}, h: {type: string, hold: true, default: x}},"
              " window: {steps: 3, stride: 1}, live: {steps: 5}}"},
};

/* In a seed, `a` to `e` stand for those above, and a digit for a sample that all targets share. */
static struct stream *choose_stream(struct slice *input)
{
    static struct stream *streams[COUNT_OF(windowed_samples)];
    size_t index = input->size > 0 ? (size_t)(input->data[0] - 'a') : SIZE_MAX;
    if (index >= COUNT_OF(streams))
        return sample_stream(take_choice(input, SAMPLE_COUNT));
    take_byte(input);
    struct error error;
    if (!streams[index])
        streams[index] = config_parse_stream(slice_of_text(windowed_samples[index][0]),
                                             slice_of_text(windowed_samples[index][1]), &error);
    assert(streams[index]);
    return streams[index];
}

struct twin {
    struct sessions *sessions;
    struct buffer records;
};

static void take(void *twin, const struct sequence *sequence)
{
    const struct stream *stream = sequence->stream;
    bool is_window = sequence->closed_by == CLOSED_BY_WINDOW;
    assert(is_window
               ? sequence->step_count == stream->window.steps &&
                     sequence->overlap < sequence->step_count
               : sequence->overlap == 0 && (sequence->is_incomplete || !stream_has_window(stream)));
    encode_and_check(sequence, &((struct twin *)twin)->records);
}

static void serve(void *twin, const struct stream *stream, const struct served_record *record,
                  int64_t wall_ms)
{
    (void)wall_ms;
    assert(slice_is(record->stream, stream->name));
    buffer_add_slice(&((struct twin *)twin)->records, record->bytes);
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static struct sessions *new_sessions(struct twin *twin)
{
    return sessions_new((struct sink){take, retire, .context = twin, .serve = serve});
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
    size_t until_lost; /* counts down to the item that is left out */
};

static struct buffer *restore_and_go_on(void *context)
{
    struct restoring *restoring = context;
    struct cursor from = cursor_of(buffer_slice(&restoring->item));
    if (restoring->item.size > 0 && restoring->until_lost-- > 0)
        dump_restore_item(restoring->sessions, &from);
    else
        from.at = from.end;
    assert(!from.failed && cursor_left(&from) == 0);
    restoring->item.size = 0;
    return &restoring->item;
}

/* Replaces the twin's sessions by their dump, without the item of index `lost`, and with one
 * more if `raw` is not empty. Like a salvage, it goes on if that is refused. */
static bool restore(struct twin *twin, size_t lost, struct slice raw)
{
    struct restoring restoring = {.sessions = new_sessions(twin), .until_lost = lost};
    struct error error;
    dump_save_head(twin->sessions, &restoring.item);
    struct cursor from = cursor_of(buffer_slice(&restoring.item));
    bool is_sound = dump_restore_head(restoring.sessions, &from, &error);
    assert(is_sound && !from.failed);
    restoring.item.size = 0;
    dump_save_rest(twin->sessions, restore_and_go_on, &restoring);
    buffer_free(restore_and_go_on(&restoring));
    from = cursor_of(raw);
    if (raw.size > 0)
        dump_restore_item(restoring.sessions, &from);

    sessions_free(twin->sessions);
    twin->sessions = restoring.sessions;
    is_sound = sessions_have_sound_rows(twin->sessions);
    /* This walks the rows, which it trusts, since a checksum guards them. */
    if (is_sound)
        dump_restore_finish(twin->sessions);
    return is_sound;
}

static bool lose_item(struct twin twins[2], size_t index)
{
    return restore(&twins[0], index, slice_of_text("")) &&
           restore(&twins[1], index, slice_of_text(""));
}

static bool start_from_head(struct twin *twin, struct slice raw)
{
    struct cursor from = cursor_of(raw);
    struct error error;
    sessions_free(twin->sessions);
    twin->sessions = new_sessions(twin);
    return dump_restore_head(twin->sessions, &from, &error) && !from.failed;
}

static struct buffer make_settings(struct slice choices)
{
    struct buffer entry = {0};
    struct stream *stream = choose_stream(&choices);
    entry_add_settings(&entry, &stream, 1, (uint64_t)512 << take_choice(&choices, 10), 1);
    return entry;
}

static struct buffer make_batch(struct slice text)
{
    struct scratch scratch = {0};
    struct decoder *decoder = decoder_new(choose_stream(&text), &scratch);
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

/* With `is_kept` both twins are read, and must agree; the record is then logged as a snapshot. */
static bool read_live(struct twin twins[2], struct slice command, bool is_kept)
{
    struct live_query query = {.stream = slice_of_text(choose_stream(&command)->name)};
    const struct stream_state *state = stream_state_find(twins[0].sessions, query.stream);
    if (!state || state->live_steps == 0)
        return true;
    query.last = state->live_steps - take_choice(&command, state->live_steps);
    query.key = command;
    query.id = is_kept ? slice_of_text("request") : query.id;
    struct buffer records[2] = {0}, entry = {0};
    uint64_t step_count = 0;
    for (size_t i = 0; i < 1U + is_kept; i++)
        if (sessions_read(twins[i].sessions, &query, &records[i], &step_count))
            check_record(state->stream, buffer_slice(&records[i]), step_count);
    assert(step_count <= query.last);
    assert(!is_kept || slice_equal(buffer_slice(&records[0]), buffer_slice(&records[1])));
    if (records[1].size > 0)
        entry_add_served(&entry, &(struct served_record){query.stream, query.key, step_count,
                                                         buffer_slice(&records[1])});
    buffer_free(&records[0]);
    buffer_free(&records[1]);
    return apply_and_free(twins, entry);
}

static bool run_command(struct twin twins[2], struct slice command)
{
    switch (take_byte(&command)) {
    case 'c':
        return apply_and_free(twins, make_settings(command));
    case 'j':
        return apply_and_free(twins, make_batch(command));
    case 'r':
        return read_live(twins, command, false);
    case 'k':
        return read_live(twins, command, true);
    case 's':
        return restore(&twins[1], SIZE_MAX, slice_of_text(""));
    case 'l':
        return lose_item(twins, take_choice(&command, 16));
    case 'h':
        return start_from_head(&twins[0], command) && start_from_head(&twins[1], command);
    case 'i':
        return restore(&twins[0], SIZE_MAX, command) && restore(&twins[1], SIZE_MAX, command);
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
        assert(twins[0].sessions->session_usage.bytes == 0 &&
               twins[0].sessions->resting_bytes == 0);
        assert(sessions_prospect(twins[0].sessions).bytes == 0);
    }
    for (size_t i = 0; i < 2; i++) {
        sessions_free(twins[i].sessions);
        buffer_free(&twins[i].records);
    }
}
