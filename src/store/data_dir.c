#include "store/data_dir.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "output/ledger.h"
#include "util/alloc.h"
#include "util/blocks.h"
#include "util/random.h"
#include "util/shares.h"

#define SEGMENT_BYTES (8 * MIB)

/* This version covers the layout of the whole folder, and is checked before all else. */
static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'd', 'i', 'r'}, 1};

static bool take_lock(struct data_dir *data_dir, struct error *error)
{
    struct path path = path_format("%s/lock", data_dir->path);
    if (!file_open(&data_dir->lock, path.text, DISK_UPDATE, error) &&
        !file_open(&data_dir->lock, path.text, DISK_CREATE, error))
        return false;
    int result = disk_lock(data_dir->lock.descriptor);
    if (result == -EWOULDBLOCK)
        return error_set(error,
                         "data_dir %s is in use by another seqd: stop that one, or give this one "
                         "a data_dir of its own",
                         data_dir->path);
    return result == 0 || error_system(error, -result, "cannot lock %s", path.text);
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
    struct block_writer writer;
    random_fill(&data_dir->log.id, sizeof data_dir->log.id);
    block_writer_start(&writer, identity, &format, error);
    buffer_add_varint(&writer.block, data_dir->log.id);
    return block_writer_finish(&writer);
}

static bool load_identity(struct data_dir *data_dir, struct error *error)
{
    struct path path = path_format("%s/identity", data_dir->path);
    struct block_reader reader;
    block_reader_start(&reader, path.text, &format, error);
    block_reader_has_item(&reader);
    data_dir->log.id = cursor_varint(&reader.items);
    if (block_reader_finish(&reader))
        /* The last run may have died between a rename in this folder and its sync. */
        return folder_sync(data_dir->path, error);
    return error_is_missing_file(error) && set_up(data_dir, path.text, error);
}

struct data_dir *data_dir_open(const struct config *config, struct error *error)
{
    struct data_dir *data_dir = alloc_zeroed(1, sizeof *data_dir);
    data_dir->path = alloc_text(config->data_dir);
    data_dir->rejected_folder = alloc_format("%s/rejected", data_dir->path);
    data_dir->log_folder = alloc_format("%s/log", data_dir->path);
    data_dir->ledger_path = alloc_format("%s/ledger", data_dir->path);
    data_dir->log = (struct log_place){data_dir->log_folder, .segment_bytes = SEGMENT_BYTES};
    if (!folder_make(data_dir->path, error) || !take_lock(data_dir, error) ||
        !load_identity(data_dir, error)) {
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
        .buffer_bytes = share_for_output(config->limits.memory_bytes),
    };
    return data_dir;
}

void data_dir_close(struct data_dir *data_dir)
{
    if (!data_dir)
        return;
    file_close(&data_dir->lock);
    free(data_dir->path);
    free(data_dir->rejected_folder);
    free(data_dir->log_folder);
    free(data_dir->ledger_path);
    free(data_dir);
}
