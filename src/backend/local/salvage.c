#include "backend/local/salvage.h"

#include <inttypes.h>

#include "backend/local/data_dir.h"
#include "config/schemas.h"
#include "entry/entry.h"
#include "output/ledger.h"
#include "partition/checkpoint.h"
#include "util/alloc.h"
#include "util/random.h"
#include "wal/reader.h"

struct local_salvage {
    const struct config *config;
    struct data_dir *data_dir;
    struct metrics *metrics;
    struct buffer *account;
    struct path originals;
    struct path aside_dir;
    struct path aside_ledger;

    struct sessions *sessions;
    struct output *output;
    struct output *aside;

    /* What the ledger said, and whether the records that it counted are all there. */
    uint64_t held_sequences;
    uint64_t held_position;
    uint64_t emptied_position;
    bool holds_all;

    bool is_exact;      /* the replay has missed nothing so far */
    uint64_t sequences; /* yielded while it was exact */
    uint64_t position;
    uint64_t fresh_position; /* beyond all of the old log */
    uint64_t aside_count;
};

static void take_sequence(void *context, const struct sequence *sequence)
{
    struct local_salvage *rescue = context;
    if (rescue->sequences >= rescue->held_sequences || rescue->position > rescue->held_position) {
        output_add(rescue->output, sequence);
    } else if (!rescue->is_exact || !rescue->holds_all) {
        output_add(rescue->aside, sequence);
        rescue->aside_count++;
    }
    rescue->sequences += rescue->is_exact;
}

static void retire_stream(void *context, const struct stream *stream)
{
    struct local_salvage *rescue = context;
    output_retire(rescue->output, stream);
    output_retire(rescue->aside, stream);
}

/* Does what a start would. */
static bool starts(const struct local_salvage *rescue, struct error *error)
{
    struct wal_writer *writer = data_dir_check(rescue->data_dir, error);
    bool works = writer && wal_writer_repair(writer, error);
    uint64_t end = works ? wal_writer_end(writer) : 0;
    wal_writer_close(writer);
    struct runner runner = data_dir_runner(rescue->data_dir, 0, clock_now, rescue->metrics);
    works = works && runner_open(&runner, error);
    while (works && partition_position(runner.partition) < end)
        works = runner_step(&runner, end, false, error);
    works = works && runner_save(&runner, error);
    runner_close(&runner);
    return works;
}

bool salvage_keep_copy(const char *from, const char *folder, struct error *error)
{
    return file_copy(from, path_format("%s%s", folder, strrchr(from, '/')).text, error) ||
           error_is_missing_file(error);
}

static bool keep_originals(const struct local_salvage *rescue, struct error *error)
{
    const struct data_dir *data_dir = rescue->data_dir;
    struct path log = path_format("%s/log", rescue->originals.text);
    struct names segments;
    bool done = folder_list(data_dir->log.folder, &segments, error) &&
                folder_make(log.text, error) &&
                salvage_keep_copy(data_dir->ledger_path, rescue->originals.text, error) &&
                salvage_keep_copy(data_dir->checkpoint_path, rescue->originals.text, error);
    for (size_t i = 0; done && i < segments.count; i++)
        done = salvage_keep_copy(path_format("%s/%s", data_dir->log.folder, segments.items[i]).text,
                                 log.text, error);
    names_free(&segments);
    if (done)
        buffer_format(rescue->account, "kept: the original files, in %s\n", rescue->originals.text);
    return done;
}

bool salvage_temp_files(struct ledger *ledger, const char *folder, bool *holds_all,
                        struct buffer *account, struct error *error)
{
    for (struct link *link = ledger->temp_files.next; link != &ledger->temp_files;) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        link = link->next;
        if (temp_file->name ||
            (temp_file_reopen(temp_file, folder, error) && temp_file_check(temp_file, error)))
            continue;
        if (error->kind != ERROR_DAMAGE)
            return false;
        buffer_format(account, "lost: %s\n", error->message);
        *holds_all = false;
        temp_file_free(temp_file);
    }
    return true;
}

/* With no ledger, nothing is known of the drafts, and any sequence may have been published. */
static bool set_drafts_aside(struct local_salvage *rescue, const char *folder, struct error *error)
{
    buffer_format(rescue->account, "lost: the record of what has been published: %s\n",
                  error->message);
    rescue->holds_all = false;
    struct path to = path_format("%s/_drafts", rescue->aside_dir.text);
    if (!file_rename(folder, to.text, false, error))
        return error_is_missing_file(error);
    buffer_format(rescue->account, "kept: the files that were being written, in %s\n", to.text);
    return folder_sync(rescue->aside_dir.text, error);
}

static bool mend_ledger(struct local_salvage *rescue, struct error *error)
{
    const struct output_place *place = &rescue->data_dir->output;
    struct path folder = output_temp_folder(place);
    struct ledger ledger;
    ledger_init(&ledger);
    bool done = ledger_save(&ledger, rescue->aside_ledger.text, error);
    if (done && ledger_load(&ledger, place->ledger_path, error)) {
        done = salvage_temp_files(&ledger, folder.text, &rescue->holds_all, rescue->account, error);
    } else if (done) {
        done = error->kind == ERROR_DAMAGE && set_drafts_aside(rescue, folder.text, error);
        ledger_release(&ledger);
        ledger_init(&ledger);
        /* All of the old log is in doubt. Until the new checkpoint is there, this stops a start. */
        ledger.sequences = INT64_MAX;
        ledger.log_position = rescue->fresh_position;
    }
    rescue->held_sequences = ledger.sequences;
    rescue->held_position = ledger.log_position;
    rescue->emptied_position = ledger.emptied_position;
    done =
        done && folder_make(folder.text, error) && ledger_save(&ledger, place->ledger_path, error);
    ledger_release(&ledger);
    return done;
}

static bool open_outputs(struct local_salvage *rescue, struct error *error)
{
    struct output_place aside = rescue->data_dir->output;
    aside.output_dir = rescue->aside_dir.text;
    aside.ledger_path = rescue->aside_ledger.text;
    if (!folder_make(rescue->aside_dir.text, error) || !mend_ledger(rescue, error))
        return false;
    rescue->output = output_open(&rescue->data_dir->output, rescue->held_sequences, clock_now(),
                                 rescue->metrics, error);
    if (rescue->output)
        rescue->aside = output_open(&aside, 0, clock_now(), rescue->metrics, error);
    return rescue->aside != NULL;
}

bool salvage_checkpoint(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                        bool *is_whole, struct buffer *account, struct error *error)
{
    size_t lost_bytes;
    if (!checkpoint_salvage(path, checkpoint, sessions, &lost_bytes, error))
        return false;
    if (lost_bytes > 0)
        buffer_format(account,
                      "lost: the open sessions or remembered ids in %zu of the %" PRIu64
                      " bytes of %s\n",
                      lost_bytes, checkpoint->size, path);
    *is_whole = lost_bytes == 0;
    return true;
}

/* Restores the sessions, and sets the position from which to replay. */
static bool restore(struct local_salvage *rescue, struct error *error)
{
    const struct data_dir *data_dir = rescue->data_dir;
    struct checkpoint checkpoint;
    uint64_t first;
    uint64_t next;
    if (!checkpoint_load(data_dir->checkpoint_path, &checkpoint, NULL, error)) {
        if (error->kind != ERROR_DAMAGE || !segment_find(&data_dir->log, 0, &first, &next, error))
            return false;
        if (first == 0) {
            buffer_add_text(rescue->account, "rebuilt: the damaged checkpoint, from the log\n");
            return true;
        }
    }
    if (!salvage_checkpoint(data_dir->checkpoint_path, &checkpoint, rescue->sessions,
                            &rescue->is_exact, rescue->account, error))
        return false;
    rescue->position = checkpoint.position;
    rescue->sequences = checkpoint.sequences;
    return true;
}

/* A batch whose settings were lost is tried under today's. */
static void apply(struct local_salvage *rescue, struct slice entry)
{
    struct error error;
    if (sessions_apply(rescue->sessions, entry, &error))
        return;
    const struct config *config = rescue->config;
    struct buffer settings = {0};
    uint64_t first_session;
    random_fill(&first_session, sizeof first_session);
    rescue->is_exact = false;
    entry_add_settings(&settings, config->streams, config->stream_count,
                       config->limits.memory_bytes, first_session);
    if (!sessions_apply(rescue->sessions, buffer_slice(&settings), &error) ||
        !sessions_apply(rescue->sessions, entry, &error))
        buffer_format(rescue->account,
                      "lost: a request of %zu bytes, whose stream or schema version is unknown\n",
                      entry.size);
    buffer_free(&settings);
}

static void apply_frame(struct local_salvage *rescue, struct wal_reader *reader)
{
    rescue->position = reader->position;
    output_advance(rescue->output, clock_now(), rescue->position);
    output_advance(rescue->aside, clock_now(), rescue->position);
    for (struct slice entry; wal_reader_next_entry(reader, &entry);)
        apply(rescue, entry);
}

static void note_gap(struct local_salvage *rescue, const struct wal_reader *reader, uint64_t end)
{
    struct error where;
    wal_reader_damaged(reader, "unreadable", &where);
    buffer_format(rescue->account, "lost: the events in %" PRIu64 " bytes of log",
                  end - reader->position);
    int64_t wall_ms = sessions_wall_ms(rescue->sessions);
    if (wall_ms > 0)
        buffer_format(rescue->account, ", acknowledged after %s", clock_format(wall_ms).text);
    buffer_format(rescue->account, " (%s)\n", where.message);
    rescue->is_exact = false;
    if (rescue->sequences < rescue->held_sequences && reader->position < rescue->held_position)
        buffer_add_text(rescue->account,
                        "note: a session that was cut or ended there may repeat published steps\n");
    if (reader->position < rescue->emptied_position && rescue->emptied_position <= end) {
        struct buffer flush = {0};
        entry_add_flush(&flush, true);
        apply(rescue, buffer_slice(&flush));
        buffer_free(&flush);
    }
}

static bool replay(struct local_salvage *rescue, struct wal_reader *reader, struct error *error)
{
    for (;;) {
        bool found;
        uint64_t later = SEGMENT_NONE;
        if (!wal_reader_try_frame(reader, UINT64_MAX, &found, error) ||
            (!found && !wal_reader_search(reader, &later, error)))
            return false;
        if (found) {
            apply_frame(rescue, reader);
            continue;
        }
        if (later == SEGMENT_NONE)
            break;
        note_gap(rescue, reader, later);
        reader->position = later;
    }
    if (rescue->held_position != rescue->fresh_position && reader->position < rescue->held_position)
        note_gap(rescue, reader, rescue->held_position);
    if (!reader->segment.path)
        buffer_format(rescue->account,
                      "lost: any events acknowledged after %s, since the log is gone\n",
                      clock_format(sessions_wall_ms(rescue->sessions)).text);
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

static bool finish(struct local_salvage *rescue, uint64_t position, struct error *error)
{
    const struct data_dir *data_dir = rescue->data_dir;
    output_seal(rescue->aside, true);
    output_seal(rescue->output, true);
    struct checkpoint checkpoint = {.position = position,
                                    .sequences = output_sequence_count(rescue->output)};
    struct file segment = {0};
    bool done = output_commit(rescue->aside, error) && output_commit(rescue->output, error) &&
                segment_create(&data_dir->log, position, &segment, error) &&
                checkpoint_save(data_dir->checkpoint_path, &checkpoint, rescue->sessions, error) &&
                wal_release(&data_dir->log, position, false, error);
    file_close(&segment);
    if (rescue->aside_count > 0)
        buffer_format(rescue->account,
                      "kept: %" PRIu64 " records that may repeat published ones, in %s\n",
                      rescue->aside_count, rescue->aside_dir.text);
    return done;
}

static bool rebuild(struct local_salvage *rescue, struct error *error)
{
    if (!keep_originals(rescue, error) ||
        !find_fresh_position(rescue->data_dir, &rescue->fresh_position, error) ||
        !open_outputs(rescue, error) || !restore(rescue, error))
        return false;
    uint64_t known = MAX(rescue->held_position, rescue->position);
    struct wal_reader *reader = wal_reader_open(&rescue->data_dir->log, rescue->position);
    bool done =
        replay(rescue, reader, error) && finish(rescue, MAX(rescue->fresh_position, known), error);
    wal_reader_close(reader);
    return done;
}

bool salvage_schemas(const char *folder, const char *originals, struct buffer *account,
                     struct error *error)
{
    struct schemas *schemas = schemas_load(folder, error);
    if (schemas)
        schemas_free(schemas);
    if (schemas || error->kind != ERROR_DAMAGE)
        return schemas != NULL;
    struct path path = path_format("%s/schemas", folder);
    buffer_format(account,
                  "lost: the history of schema versions, so start with the config that last "
                  "ran\nkept: the damaged %s, in %s\n",
                  path.text, originals);
    return folder_make(originals, error) && salvage_keep_copy(path.text, originals, error) &&
           file_remove(path.text, error);
}

static bool rescue_if_damaged(struct local_salvage *rescue, struct error *error)
{
    struct time_text time = clock_format_compact(clock_wall_us());
    rescue->originals = path_format("%s/damaged-%s", rescue->data_dir->path, time.text);
    rescue->aside_ledger = path_format("%s/salvaged-ledger", rescue->originals.text);
    rescue->aside_dir = path_format("%s/_salvaged/%s", rescue->config->output_dir, time.text);
    if (!salvage_schemas(rescue->data_dir->path, rescue->originals.text, rescue->account, error))
        return false;
    if (!starts(rescue, error)) {
        if (error->kind != ERROR_DAMAGE)
            return false;
        buffer_format(rescue->account, "found: %s\n", error->message);
        if (!rebuild(rescue, error))
            return false;
    }
    const char *verdict = rescue->account->size > 0 ? "can be served again" : "is not damaged";
    buffer_format(rescue->account, "%s %s\n", rescue->data_dir->path, verdict);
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
    struct local_salvage *rescue = alloc_bytes(sizeof *rescue);
    *rescue = (struct local_salvage){config,  data_dir,          metrics_new(),
                                     account, .holds_all = true, .is_exact = true};
    rescue->sessions = sessions_new((struct sink){take_sequence, retire_stream, rescue});
    bool done = data_dir_lock_output(data_dir, error) && rescue_if_damaged(rescue, error);
    output_close(rescue->aside);
    output_close(rescue->output);
    sessions_free(rescue->sessions);
    metrics_free(rescue->metrics);
    free(rescue);
    data_dir_close(data_dir);
    return done;
}
