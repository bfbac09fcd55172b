#include "backend/local/data_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "output/ledger.h"
#include "partition/checkpoint.h"
#include "util/alloc.h"
#include "util/block_file.h"
#include "util/log.h"
#include "util/quota.h"
#include "util/random.h"

#define SEGMENT_BYTES_MIN (64 * KIB)
#define SEGMENT_BYTES_MAX (8 * MIB)
#define BLOCK_BYTES (4 * KIB) /* a file takes whole ones */

/* This version covers the layout of the whole folder, and is checked before all else. */
static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'd', 'i', 'r'}, 1};

static bool take_lock(struct data_dir *data_dir, struct error *error)
{
    if (file_open_locked(&data_dir->lock, path_format("%s/lock", data_dir->path).text, error))
        return true;
    return error_is_held_lock(error) &&
           error_set(error,
                     "data_dir %s is in use by another seqd: stop that one, or give this one a "
                     "data_dir of its own",
                     data_dir->path);
}

/* The lock is a file beside the folder of temporary files, since NFS cannot lock a folder. */
bool data_dir_lock_output(struct data_dir *data_dir, struct error *error)
{
    struct path path = path_format("%s.lock", output_temp_folder(&data_dir->output).text);
    bool exists;
    if (!file_exists(path.text, &exists, error))
        return false;
    if (exists && data_dir->output_lock.path)
        return true;
    file_close(&data_dir->output_lock);
    if (folder_make(path_parent(path.text).text, error) &&
        file_open_locked(&data_dir->output_lock, path.text, error))
        return true;
    if (error->code == ENOLCK || error->code == EOPNOTSUPP || error->code == ENOSYS) {
        log_message(LEVEL_WARNING,
                    "%s; a copy of data_dir that used this output_dir would go unnoticed",
                    error->message);
        return true;
    }
    return error_is_held_lock(error) &&
           error_set(error,
                     "another seqd with the same identity (%s) is writing to output_dir %s, so "
                     "data_dir %s is a copy of its data_dir, or the other way round. To give this "
                     "node an identity of its own, move this data_dir aside and start with an "
                     "empty one; the other node publishes what was copied. If this one has "
                     "accepted events since the copy was made, see docs/backup.md first",
                     data_dir->id_text, data_dir->output.output_dir, data_dir->path);
}

/* The identity is written last, so a folder without one has never held an event. */
static bool set_up(struct data_dir *data_dir, const char *identity, struct error *error)
{
    struct names segments;
    if (!folder_list(data_dir->log_folder, &segments, error))
        return false;
    size_t count = segments.count;
    names_free(&segments);
    if (count > 0)
        return error_of_kind(error, ERROR_DAMAGE, "%s is missing, although %s is not empty",
                             identity, data_dir->log_folder);

    struct ledger ledger;
    ledger_init(&ledger);
    if (!folder_make(data_dir->log_folder, error) ||
        !ledger_save(&ledger, data_dir->ledger_path, error))
        return false;
    random_fill(&data_dir->log.id, sizeof data_dir->log.id);
    return block_file_save(identity, &format, &data_dir->log.id, 1, error);
}

static bool load_identity(struct data_dir *data_dir, struct error *error)
{
    struct path path = path_format("%s/identity", data_dir->path);
    if (block_file_load(path.text, &format, &data_dir->log.id, 1, error))
        /* The last run may have died between a rename in this folder and its sync. */
        return folder_sync(data_dir->path, error);
    return error_is_missing_file(error) && set_up(data_dir, path.text, error);
}

/* The segment being written cannot be given up, so on a small disk it must be small. */
static bool choose_sizes(struct data_dir *data_dir, struct error *error)
{
    struct disk_space space;
    if (!folder_measure(data_dir->path, &space, error))
        return false;
    data_dir->log.segment_bytes =
        MAX(SEGMENT_BYTES_MIN, MIN(space.free_bytes / 64, SEGMENT_BYTES_MAX));
    data_dir->checkpoint_log_bytes = 4 * data_dir->log.segment_bytes;
    data_dir->slack_bytes = MIB;
    return true;
}

struct data_dir *data_dir_open(const struct config *config, struct error *error)
{
    struct data_dir *data_dir = alloc_zeroed(1, sizeof *data_dir);
    data_dir->path = config->data_dir;
    data_dir->log_folder = alloc_format("%s/log", data_dir->path);
    data_dir->ledger_path = alloc_format("%s/ledger", data_dir->path);
    data_dir->checkpoint_path = alloc_format("%s/checkpoint", data_dir->path);
    data_dir->log.folder = data_dir->log_folder;
    if (!folder_make(data_dir->path, error) || !take_lock(data_dir, error) ||
        !load_identity(data_dir, error) || !choose_sizes(data_dir, error)) {
        data_dir_close(data_dir);
        return NULL;
    }

    snprintf(data_dir->id_text, sizeof data_dir->id_text, "%016" PRIx64, data_dir->log.id);
    memcpy(data_dir->node, data_dir->id_text, sizeof data_dir->node - 1);
    data_dir->output = (struct output_place){
        .output_dir = config->output_dir,
        .writer = data_dir->id_text,
        .node = config->node ? config->node : data_dir->node,
        .ledger_path = data_dir->ledger_path,
        .buffer_bytes = quota_for_output(config->limits.memory_bytes),
        .file_bytes = 3 * BLOCK_BYTES,
    };
    return data_dir;
}

void data_dir_close(struct data_dir *data_dir)
{
    if (!data_dir)
        return;
    file_close(&data_dir->output_lock);
    file_close(&data_dir->lock);
    free(data_dir->log_folder);
    free(data_dir->ledger_path);
    free(data_dir->checkpoint_path);
    free(data_dir);
}

bool data_dir_find_use(const struct config *config, struct data_dir_use *use, struct error *error)
{
    *use = (struct data_dir_use){0};
    struct file lock;
    if (file_open(&lock, path_format("%s/lock", config->data_dir).text, DISK_READ, error))
        use->is_locked = file_is_locked(&lock);
    else if (!error_is_missing_file(error))
        return false;
    file_close(&lock);
    use->has_id = block_file_load(path_format("%s/identity", config->data_dir).text, &format,
                                  &use->id, 1, error);
    struct names segments;
    if ((!use->has_id && !error_is_missing_file(error)) ||
        !folder_list(path_format("%s/log", config->data_dir).text, &segments, error))
        return false;
    use->has_log = use->has_id || segments.count > 0;
    names_free(&segments);
    return true;
}

struct wal_writer *data_dir_check(const struct data_dir *data_dir, struct error *error)
{
    struct checkpoint checkpoint;
    struct ledger ledger;
    ledger_init(&ledger);
    bool is_whole = ledger_load(&ledger, data_dir->ledger_path, error) &&
                    checkpoint_load(data_dir->checkpoint_path, &checkpoint, NULL, error);
    ledger_release(&ledger);
    return is_whole
               ? wal_writer_open(&data_dir->log, checkpoint.position, ledger.log_position, error)
               : NULL;
}

static bool lock_output(void *data_dir, struct error *error)
{
    return data_dir_lock_output(data_dir, error);
}

struct runner data_dir_runner(struct data_dir *data_dir, uint64_t counted_from,
                              struct moment (*clock)(void), struct metrics *metrics)
{
    struct partition_options options = {
        .tail = wal_tail_init(&data_dir->tail, &data_dir->log),
        .folder = data_dir->path,
        .checkpoint_path = data_dir->checkpoint_path,
        .output = &data_dir->output,
        .checkpoint_log_bytes = data_dir->checkpoint_log_bytes,
        .quiet_log_bytes = data_dir->log.segment_bytes / 2,
        .slack_bytes = data_dir->slack_bytes,
        .counters = metrics,
        .gauges = metrics,
    };
    return (struct runner){options, clock, lock_output, data_dir, .counted_from = counted_from};
}

/* Takes the numbers of the files in the folder, so that they are neither removed nor written over.
 */
static bool skip_temp_files(struct ledger *ledger, const char *folder, struct error *error)
{
    struct names names;
    bool is_listed = folder_list(folder, &names, error);
    for (size_t i = 0; is_listed && i < names.count; i++) {
        uint64_t number = strtoull(names.items[i], NULL, 10);
        ledger->next_number = MAX(ledger->next_number, number + 1);
    }
    names_free(&names);
    return is_listed;
}

bool data_dir_spare_foreign_temp_files(const struct data_dir *data_dir, uint64_t log_end,
                                       struct error *error)
{
    struct path folder = output_temp_folder(&data_dir->output);
    struct ledger ledger;
    ledger_init(&ledger);
    bool done = ledger_load(&ledger, data_dir->ledger_path, error);
    uint64_t own_end = ledger.next_number;
    done = done &&
           (!list_is_empty(&ledger.temp_files) || skip_temp_files(&ledger, folder.text, error));
    ledger_release(&ledger);
    if (!done || ledger.next_number == own_end)
        return done;

    struct checkpoint checkpoint;
    if (!checkpoint_load(data_dir->checkpoint_path, &checkpoint, NULL, error))
        return false;
    if (checkpoint.position < log_end)
        return true;
    log_message(
        LEVEL_WARNING,
        "data_dir %s is older than the unpublished files in %s, which a copy of it wrote; they "
        "are left there, and only that copy can publish them",
        data_dir->path, folder.text);
    return ledger_save(&ledger, data_dir->ledger_path, error);
}

/* A frame's checksum covers the id, so only the right one reads it. */
static bool reads_log(const struct wal_dir *dir)
{
    struct error ignored;
    uint64_t holder;
    uint64_t next;
    if (!segment_find(dir, 0, &holder, &next, &ignored))
        return false;
    bool found = false;
    struct wal_reader reader = {.dir = *dir, .position = MIN(holder, next)};
    wal_reader_try_frame(&reader, UINT64_MAX, &found, &ignored);
    wal_reader_close(&reader);
    return found;
}

bool data_dir_restore_identity(const struct config *config, struct error *error)
{
    struct path folder = path_format("%s/log", config->data_dir);
    struct path path = path_format("%s/identity", config->data_dir);
    struct wal_dir dir = {.folder = folder.text};
    struct error ignored;
    struct names writers;
    folder_list(path_format("%s/_tmp", config->output_dir).text, &writers, &ignored);
    bool found = false;
    for (size_t i = 0; i < writers.count && !found; i++) {
        dir.id = strtoull(writers.items[i], NULL, 16);
        found = reads_log(&dir);
    }
    names_free(&writers);
    if (!found)
        return error_append(error,
                            ", and %s/_tmp does not have the id; restore the file from a backup",
                            config->output_dir);
    return (file_copy(path.text, path_format("%s.damaged", path.text).text, error) ||
            error_is_missing_file(error)) &&
           block_file_save(path.text, &format, &dir.id, 1, error);
}
