#include "backend/kafka/lease.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/kafka/epoch.h"
#include "output/supplement.h"
#include "util/block_file.h"
#include "util/quota.h"
#include "util/random.h"

static const struct block_format gap_format = {{'s', 'e', 'q', 'd', '-', 'g', 'a', 'p'}, 1};

static struct path partitions_folder(const struct config *config)
{
    return path_format("%s/partitions", config->state_dir);
}

/* Goes by the highest number, so that no stray file or missing folder can move the keys. */
bool lease_load_count(const struct config *config, size_t *partition_count, struct error *error)
{
    struct names names;
    bool is_listed = folder_list(partitions_folder(config).text, &names, error);
    *partition_count = 0;
    for (size_t i = 0; i < names.count; i++) {
        size_t partition = strtoul(names.items[i] + 1, NULL, 10);
        if (strcmp(names.items[i], path_format("p%zu", partition).text) == 0)
            *partition_count = MAX(*partition_count, partition + 1);
    }
    names_free(&names);
    return is_listed;
}

/* The folders all appear with one rename, so they are made once and their number is certain. */
bool lease_set_up(const struct config *config, size_t partition_count, struct error *error)
{
    uint64_t random;
    random_fill(&random, sizeof random);
    struct path staging = path_format("%s/new-%016" PRIx64, config->state_dir, random);
    struct ledger empty;
    ledger_init(&empty);
    bool done = true;
    for (size_t i = 0; done && i < partition_count; i++)
        done = folder_make(path_format("%s/p%zu/0/drafts", staging.text, i).text, error) &&
               ledger_save(&empty, path_format("%s/p%zu/0/ledger", staging.text, i).text, error);
    done = done && (file_rename(staging.text, partitions_folder(config).text, false, error) ||
                    error->code == EEXIST || error->code == ENOTEMPTY);
    folder_remove(staging.text, 3); /* still there if this failed, or another node was first */
    return done && folder_sync(config->state_dir, error);
}

/* Only open temporary files need a copy: sealed ones were closed before the ledger listed them, and
 * unlisted ones will be removed. */
bool lease_replace_open_files(struct lease *lease, struct error *error)
{
    struct path temp_files = output_temp_folder(&lease->output);
    struct ledger ledger;
    ledger_init(&ledger);
    bool done =
        file_remove(path_format("%s.new", lease->ledger_path.text).text, error) &&
        file_remove(path_format("%s.new", supplement_path(lease->ledger_path.text).text).text,
                    error) &&
        file_remove(path_format("%s.new", lease->checkpoint_path.text).text, error) &&
        file_remove(path_format("%s.new", lease->fingerprint_path.text).text, error) &&
        ledger_load(&ledger, lease->ledger_path.text, error);
    LEDGER_EACH (temp_file, &ledger) {
        struct path path = temp_file_path(temp_file, temp_files.text);
        /* One that is missing is for the output to report. */
        if (done && !temp_file->name)
            done = file_remove(path_format("%s.new", path.text).text, error) &&
                   (file_copy(path.text, path.text, error) || error_is_missing_file(error));
    }
    lease->reached_position = ledger.log_position;
    lease->sequences = ledger.sequences;
    ledger_release(&ledger);
    return done;
}

bool lease_move_files(struct lease *lease, const struct config *config, size_t partition,
                      size_t partition_count, struct error *error)
{
    struct path parent = path_format("%s/p%zu", partitions_folder(config).text, partition);
    bool is_taken = epoch_take(parent.text, &lease->epoch, error);
    lease->folder = path_format("%s/%" PRIu64, parent.text, lease->epoch);
    lease->fingerprint_path = path_format("%s/fingerprint", lease->folder.text);
    lease->checkpoint_path = path_format("%s/checkpoint", lease->folder.text);
    lease->ledger_path = path_format("%s/ledger", lease->folder.text);
    lease->writer = path_format("%s/drafts",
                                lease->folder.text + strlen(config->output_dir) + strlen("/_tmp/"));
    snprintf(lease->node, sizeof lease->node, "p%zu", partition);
    lease->output = (struct output_place){
        .output_dir = config->output_dir,
        .writer = lease->writer.text,
        .node = lease->node,
        .ledger_path = lease->ledger_path.text,
        .is_leased = true,
        .partition_count = partition_count,
        .buffer_bytes = quota_for_output(config->limits.memory_bytes) / partition_count,
    };
    return is_taken;
}

bool lease_take(struct lease *lease, const struct config *config, size_t partition,
                size_t partition_count, struct error *error)
{
    return lease_move_files(lease, config, partition, partition_count, error) &&
           lease_replace_open_files(lease, error);
}

bool lease_is_lost(const struct lease *lease)
{
    return epoch_is_over(path_parent(lease->folder.text).text, lease->epoch);
}

bool lease_note_gap(const struct lease *lease, uint64_t offset, struct error *error)
{
    struct path path = path_format("%s/gap", lease->folder.text);
    if (offset == NO_GAP)
        return file_remove(path.text, error) && folder_sync(lease->folder.text, error);
    return block_file_save(path.text, &gap_format, &offset, 1, error);
}

bool lease_load_gap(const struct lease *lease, uint64_t *offset, struct error *error)
{
    if (block_file_load(path_format("%s/gap", lease->folder.text).text, &gap_format, offset, 1,
                        error))
        return true;
    *offset = NO_GAP;
    return error_is_missing_file(error);
}

static struct path growth_path(const struct config *config, const char *state)
{
    return path_format("%s/growth-%s", config->state_dir, state);
}

bool lease_note_growth(const struct config *config, bool *is_accepted, struct error *error)
{
    struct file note = {0};
    bool is_noted =
        file_exists(growth_path(config, "accepted").text, is_accepted, error) &&
        (*is_accepted || file_open(&note, growth_path(config, "found").text, DISK_CREATE, error));
    file_close(&note);
    return is_noted;
}

bool lease_accept_growth(const struct config *config, bool *has_grown, struct error *error)
{
    *has_grown = file_rename(growth_path(config, "found").text,
                             growth_path(config, "accepted").text, true, error);
    return *has_grown ? folder_sync(config->state_dir, error) : error_is_missing_file(error);
}
