#include "backend/local/salvage.h"

#include <inttypes.h>

#include "backend/local/data_dir.h"
#include "backend/salvage_steps.h"
#include "entry/entry.h"
#include "record/example.h"
#include "util/random.h"
#include "wal/reader.h"

struct local_salvage {
    const struct config *config;
    struct data_dir *data_dir;
    struct metrics *metrics;
    struct buffer *account;
    struct path originals;
    struct path doubtful_dir;
    struct path doubtful_ledger;

    struct sessions *sessions;
    struct output *output;
    struct output *doubtful; /* under _salvaged, for sequences that may be published already */

    /* What the ledger said, and whether the records that it counted are all there. */
    uint64_t held_sequences;
    uint64_t held_position;
    uint64_t emptied_position;
    bool holds_all;

    bool is_exact; /* the replay has missed nothing so far */
    bool has_lost_log;
    uint64_t sequences; /* yielded while it was exact */
    uint64_t position;
    uint64_t fresh_position; /* beyond all of the old log */
    uint64_t doubtful_count;
};

/* Where the next sequence, snapshot or archived event goes. NULL if it is surely published already.
 */
static struct output *choose_output(struct local_salvage *state)
{
    bool is_new =
        state->sequences >= state->held_sequences || state->position > state->held_position;
    state->sequences += state->is_exact;
    if (is_new)
        return state->output;
    return state->is_exact && state->holds_all ? NULL : state->doubtful;
}

static void take_sequence(void *context, const struct sequence *sequence)
{
    struct local_salvage *state = context;
    struct output *output = choose_output(state);
    if (output)
        output_add(output, sequence);
    state->doubtful_count += output == state->doubtful;
}

static void archive_event(void *context, const struct raw_event *event)
{
    struct output *output = choose_output(context);
    if (output)
        output_add_raw(output, event);
}

/* If the settings before a snapshot were lost, only its record tells which version it is of. */
static uint64_t find_version(const struct served_record *record, const struct stream *stream)
{
    struct example example = {0};
    struct error ignored;
    int64_t version;
    bool is_stated = example_parse(&example, record->bytes, &ignored) &&
                     example_find_int64(&example, "seqd_schema_version", &version);
    example_release(&example);
    return is_stated ? (uint64_t)version : stream->version;
}

static void keep_served(void *context, const struct stream *stream,
                        const struct served_record *record, int64_t wall_ms)
{
    struct local_salvage *state = context;
    struct output *output = choose_output(state);
    if (output)
        output_add_served(output, stream, find_version(record, stream), record, wall_ms);
    state->doubtful_count += output == state->doubtful;
}

static void retire_stream(void *context, const struct stream *stream)
{
    struct local_salvage *state = context;
    output_retire(state->output, stream);
    output_retire(state->doubtful, stream);
}

/* Does what a start would. */
static bool starts(const struct local_salvage *state, struct error *error)
{
    struct wal_writer *writer = data_dir_check(state->data_dir, error);
    bool works = writer && wal_writer_repair(writer, error);
    uint64_t end = works ? wal_writer_end(writer) : 0;
    wal_writer_close(writer);
    struct runner runner = data_dir_runner(state->data_dir, 0, clock_now, state->metrics);
    works = works && runner_open(&runner, error);
    while (works && partition_position(runner.partition) < end)
        works = runner_step(&runner, end, false, error);
    works = works && runner_save(&runner, error);
    runner_close(&runner);
    return works;
}

static bool keep_originals(const struct local_salvage *state, struct error *error)
{
    const struct data_dir *data_dir = state->data_dir;
    struct path log = path_format("%s/log", state->originals.text);
    struct names segments;
    bool done = folder_list(data_dir->log.folder, &segments, error) &&
                folder_make(log.text, error) &&
                salvage_keep_copy(data_dir->ledger_path, state->originals.text, error) &&
                salvage_keep_copy(data_dir->checkpoint_path, state->originals.text, error);
    for (size_t i = 0; done && i < segments.count; i++)
        done = salvage_keep_copy(path_format("%s/%s", data_dir->log.folder, segments.items[i]).text,
                                 log.text, error);
    names_free(&segments);
    if (done)
        buffer_format(state->account, "kept: the original files, in %s\n", state->originals.text);
    return done;
}

/* With no ledger, nothing is known of the temporary files, and any sequence may be published. */
static bool keep_temp_files(struct local_salvage *state, const char *folder, struct error *error)
{
    buffer_format(state->account, "lost: the record of what has been published: %s\n",
                  error->message);
    state->holds_all = false;
    struct path to = path_format("%s/_drafts", state->doubtful_dir.text);
    if (!file_rename(folder, to.text, false, error))
        return error_is_missing_file(error);
    buffer_format(state->account, "kept: the files that were being written, in %s\n", to.text);
    return folder_sync(state->doubtful_dir.text, error);
}

static bool mend_ledger(struct local_salvage *state, struct error *error)
{
    const struct output_place *place = &state->data_dir->output;
    struct path folder = output_temp_folder(place);
    struct ledger ledger;
    ledger_init(&ledger);
    bool done = ledger_save(&ledger, state->doubtful_ledger.text, error);
    if (done && ledger_load(&ledger, place->ledger_path, error)) {
        done = salvage_temp_files(&ledger, folder.text, &state->holds_all, state->account, error);
    } else if (done) {
        done = error->kind == ERROR_DAMAGE && keep_temp_files(state, folder.text, error);
        ledger_release(&ledger);
        ledger_init(&ledger);
        /* All of the old log is in doubt. Until the new checkpoint is there, this stops a start. */
        ledger.sequences = INT64_MAX;
        ledger.log_position = state->fresh_position;
    }
    state->held_sequences = ledger.sequences;
    state->held_position = ledger.log_position;
    state->emptied_position = ledger.emptied_position;
    done =
        done && folder_make(folder.text, error) && ledger_save(&ledger, place->ledger_path, error);
    ledger_release(&ledger);
    return done;
}

static bool open_outputs(struct local_salvage *state, struct error *error)
{
    struct output_place doubtful = state->data_dir->output;
    doubtful.output_dir = state->doubtful_dir.text;
    doubtful.ledger_path = state->doubtful_ledger.text;
    if (!folder_make(state->doubtful_dir.text, error) || !mend_ledger(state, error))
        return false;
    state->output = output_open(&state->data_dir->output, state->held_sequences, clock_now(),
                                state->metrics, error);
    if (state->output)
        state->doubtful = output_open(&doubtful, 0, clock_now(), state->metrics, error);
    return state->doubtful != NULL;
}

static void note_lost_offsets(const struct local_salvage *state)
{
    for (size_t i = 0; i < state->config->stream_count; i++) {
        const struct stream *stream = state->config->streams[i];
        const char *topic = stream->access.source.topic;
        if (topic && !offset_table_find(sessions_offsets(state->sessions), stream->name, topic))
            buffer_format(
                state->account,
                "lost: any offsets of stream %s, which may read messages of the topic %s again\n",
                stream->name, topic);
    }
}

/* The offsets in a later frame pass over a lost one. Without one, reading goes back. */
static void note_lost_messages(const struct local_salvage *state)
{
    for (size_t i = 0; i < state->config->stream_count; i++) {
        const struct stream *stream = state->config->streams[i];
        if (stream->access.source.topic)
            buffer_format(state->account,
                          "note: stream %s may skip the messages of the topic %s that were in the "
                          "lost log, or read them again\n",
                          stream->name, stream->access.source.topic);
    }
}

/* Restores the sessions, and sets the position from which to replay. */
static bool restore(struct local_salvage *state, struct error *error)
{
    const struct data_dir *data_dir = state->data_dir;
    struct checkpoint checkpoint;
    uint64_t first;
    uint64_t next;
    if (!checkpoint_load(data_dir->checkpoint_path, &checkpoint, NULL, error)) {
        if (error->kind != ERROR_DAMAGE || !segment_find(&data_dir->log, 0, &first, &next, error))
            return false;
        if (first == 0) {
            buffer_add_text(state->account, "rebuilt: the damaged checkpoint, from the log\n");
            return true;
        }
    }
    if (!salvage_checkpoint(data_dir->checkpoint_path, &checkpoint, state->sessions,
                            &state->is_exact, state->account, error))
        return false;
    if (!state->is_exact)
        note_lost_offsets(state);
    state->position = checkpoint.position;
    state->sequences = checkpoint.sequences;
    return true;
}

/* A batch whose settings were lost is tried under today's. */
static void apply(struct local_salvage *state, struct slice entry)
{
    struct error error;
    if (sessions_apply(state->sessions, entry, &error))
        return;
    const struct config *config = state->config;
    struct buffer settings = {0};
    uint64_t first_session;
    random_fill(&first_session, sizeof first_session);
    state->is_exact = false;
    entry_add_settings(&settings, config->streams, config->stream_count,
                       config->limits.memory_bytes, first_session);
    if (!sessions_apply(state->sessions, buffer_slice(&settings), &error) ||
        !sessions_apply(state->sessions, entry, &error))
        buffer_format(state->account,
                      "lost: a request of %zu bytes, whose stream or schema version is unknown\n",
                      entry.size);
    buffer_free(&settings);
}

static void apply_frame(struct local_salvage *state, struct wal_reader *reader)
{
    state->position = reader->position;
    output_advance(state->output, clock_now(), state->position);
    output_advance(state->doubtful, clock_now(), state->position);
    for (struct slice entry; wal_reader_next_entry(reader, &entry);)
        apply(state, entry);
}

static void note_gap(struct local_salvage *state, const struct wal_reader *reader, uint64_t end)
{
    struct error where;
    wal_reader_damaged(reader, "unreadable", &where);
    buffer_format(state->account, "lost: the events in %" PRIu64 " bytes of log",
                  end - reader->position);
    int64_t wall_ms = sessions_wall_ms(state->sessions);
    if (wall_ms > 0)
        buffer_format(state->account, ", acknowledged after %s", clock_format(wall_ms).text);
    buffer_format(state->account, " (%s)\n", where.message);
    state->has_lost_log = true;
    state->is_exact = false;
    if (state->sequences < state->held_sequences && reader->position < state->held_position)
        buffer_add_text(state->account,
                        "note: a session that was cut or ended there may repeat published steps\n");
    if (reader->position < state->emptied_position && state->emptied_position <= end) {
        struct buffer flush = {0};
        entry_add_flush(&flush, true);
        apply(state, buffer_slice(&flush));
        buffer_free(&flush);
    }
}

static bool replay(struct local_salvage *state, struct wal_reader *reader, struct error *error)
{
    for (;;) {
        bool found;
        uint64_t later = SEGMENT_NONE;
        if (!wal_reader_try_frame(reader, UINT64_MAX, &found, error) ||
            (!found && !wal_reader_search(reader, &later, error)))
            return false;
        if (found) {
            apply_frame(state, reader);
            continue;
        }
        if (later == SEGMENT_NONE)
            break;
        note_gap(state, reader, later);
        reader->position = later;
    }
    if (state->held_position != state->fresh_position && reader->position < state->held_position)
        note_gap(state, reader, state->held_position);
    if (!reader->segment.path)
        buffer_format(state->account,
                      "lost: any events acknowledged after %s, since the log is gone\n",
                      clock_format(sessions_wall_ms(state->sessions)).text);
    if (state->has_lost_log || !reader->segment.path)
        note_lost_messages(state);
    return true;
}

/* A position that no segment of the old log reaches. */
static bool find_fresh_position(const struct data_dir *data_dir, uint64_t *position,
                                struct error *error)
{
    uint64_t last;
    uint64_t none;
    uint64_t size = 0;
    struct file file = {0};
    bool done = folder_make(data_dir->log.folder, error) &&
                segment_find(&data_dir->log, SEGMENT_NONE - 1, &last, &none, error) &&
                (last == SEGMENT_NONE ||
                 (file_open(&file, segment_path(&data_dir->log, last).text, DISK_READ, error) &&
                  file_size(&file, &size, error)));
    file_close(&file);
    *position = done && last != SEGMENT_NONE ? last + size + 1 : 1;
    return done;
}

static bool finish(struct local_salvage *state, uint64_t position, struct error *error)
{
    const struct data_dir *data_dir = state->data_dir;
    output_seal(state->doubtful, true);
    output_seal(state->output, true);
    struct checkpoint checkpoint = {.position = position,
                                    .sequences = output_sequence_count(state->output)};
    struct file segment = {0};
    bool done = output_commit(state->doubtful, error) && output_commit(state->output, error) &&
                segment_create(&data_dir->log, position, SEGMENT_NONE, &segment, error) &&
                checkpoint_save(data_dir->checkpoint_path, &checkpoint, state->sessions, error) &&
                wal_release(&data_dir->log, position, false, error);
    file_close(&segment);
    if (state->doubtful_count > 0)
        buffer_format(state->account,
                      "kept: %" PRIu64 " records that may repeat published ones, in %s\n",
                      state->doubtful_count, state->doubtful_dir.text);
    return done;
}

static bool rebuild(struct local_salvage *state, struct error *error)
{
    if (!keep_originals(state, error) ||
        !find_fresh_position(state->data_dir, &state->fresh_position, error) ||
        !open_outputs(state, error) || !restore(state, error))
        return false;
    uint64_t known = MAX(state->held_position, state->position);
    struct wal_reader reader = {.dir = state->data_dir->log, .position = state->position};
    bool done =
        replay(state, &reader, error) && finish(state, MAX(state->fresh_position, known), error);
    wal_reader_close(&reader);
    return done;
}

static bool rebuild_if_damaged(struct local_salvage *state, struct error *error)
{
    struct time_text time = clock_format_compact(clock_wall_us());
    state->originals = path_format("%s/damaged-%s", state->data_dir->path, time.text);
    state->doubtful_ledger = path_format("%s/salvaged-ledger", state->originals.text);
    state->doubtful_dir = path_format("%s/_salvaged/%s", state->config->output_dir, time.text);
    if (!salvage_schemas(state->data_dir->path, state->originals.text, state->account, error))
        return false;
    if (!starts(state, error)) {
        if (error->kind != ERROR_DAMAGE)
            return false;
        buffer_format(state->account, "found: %s\n", error->message);
        if (!rebuild(state, error))
            return false;
    }
    const char *verdict = state->account->size > 0 ? "can be served again" : "is not damaged";
    buffer_format(state->account, "%s %s\n", state->data_dir->path, verdict);
    return true;
}

bool salvage(const struct config *config, struct buffer *account, struct error *error)
{
    bool exists;
    if (!file_exists(path_format("%s/lock", config->data_dir).text, &exists, error))
        return false;
    if (!exists)
        return error_set(error, "%s is not a data_dir that seqd has used", config->data_dir);
    struct data_dir *data_dir = data_dir_open(config, error);
    if (!data_dir && error->kind == ERROR_DAMAGE && data_dir_restore_identity(config, error)) {
        buffer_add_text(account, "rebuilt: the identity, from the name of its folder under _tmp\n");
        data_dir = data_dir_open(config, error);
    }
    if (!data_dir)
        return false;
    struct local_salvage state = {config,  data_dir,          metrics_new(),
                                  account, .holds_all = true, .is_exact = true};
    state.sessions = sessions_new(
        (struct sink){take_sequence, retire_stream, &state, archive_event, keep_served});
    bool done = data_dir_lock_output(data_dir, error) && rebuild_if_damaged(&state, error);
    output_close(state.doubtful);
    output_close(state.output);
    sessions_free(state.sessions);
    metrics_free(state.metrics);
    data_dir_close(data_dir);
    return done;
}
