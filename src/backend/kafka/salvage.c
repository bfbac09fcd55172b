/* Going on after a gap in the topic, or after damage to a partition's files.
 *
 * Damage is made a gap of no length, at the checkpoint. A replay might no longer yield the
 * sequences that the ledger counted, so all that follows the checkpoint is taken as new: a record
 * may be written twice, but none is left out. The gap is noted first and cleared last, so an
 * interrupted salvage leaves the partition stopped, and can be run again. */
#include "backend/salvage_steps.h"

#include <inttypes.h>

#include "backend/kafka/follower.h"
#include "backend/kafka/kafka.h"
#include "backend/kafka/messages.h"
#include "backend/kafka/node_settings.h"

/* The salvage of one partition. */
struct partition_salvage {
    const struct config *config;
    size_t partition_count;
    struct buffer *account;
    struct path originals;

    struct follower follower;
    struct sessions *sessions;
    struct checkpoint checkpoint;
    struct ledger ledger;
    bool has_ledger;
    bool is_whole;
    uint64_t gap_offset;
};

static void retire_nothing(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

/* Takes the result of reading a file. Damage is noted and passes; any other error fails. */
static bool tolerate_damage(struct partition_salvage *state, bool is_read,
                            const struct error *error)
{
    if (is_read || error->kind != ERROR_DAMAGE)
        return is_read;
    buffer_format(state->account, "found: %s\n", error->message);
    state->is_whole = false;
    return true;
}

static bool read_ledger(struct partition_salvage *state, struct error *error)
{
    const struct lease *lease = &state->follower.lease;
    state->has_ledger =
        ledger_load(&state->ledger, lease->ledger_path.text, error) &&
        (state->ledger.sequences >= state->checkpoint.sequences ||
         error_of_kind(error, ERROR_DAMAGE, "%s is older than the checkpoint beside it",
                       lease->ledger_path.text));
    if (!state->has_ledger)
        return tolerate_damage(state, false, error);
    return salvage_temp_files(&state->ledger, output_temp_folder(&lease->output).text,
                              &state->is_whole, state->account, error);
}

/* Reads all that a start would. */
static bool examine(struct partition_salvage *state, struct error *error)
{
    const struct lease *lease = &state->follower.lease;
    const char *path = lease->checkpoint_path.text;
    struct fingerprint last;
    bool has_all_items;
    if (!tolerate_damage(state, checkpoint_load(path, &state->checkpoint, NULL, error), error) ||
        !salvage_checkpoint(path, &state->checkpoint, state->sessions, &has_all_items,
                            state->account, error) ||
        !read_ledger(state, error) ||
        !tolerate_damage(state, lease_load_gap(lease, &state->gap_offset, error), error) ||
        !tolerate_damage(state, fingerprint_load(&last, lease->fingerprint_path.text, error),
                         error))
        return false;
    state->is_whole &= has_all_items;
    if (state->is_whole || state->gap_offset != NO_GAP)
        return true;
    /* With both heads of the checkpoint lost, the start of the topic would repeat every record. */
    bool has_lost_heads = !has_all_items && state->checkpoint.position == 0;
    state->gap_offset =
        has_lost_heads && last.position > 0 ? last.offset + 1 : state->checkpoint.offset;
    return true;
}

static bool is_listed(const struct ledger *ledger, const char *folder, const char *path)
{
    LEDGER_EACH (temp_file, ledger)
        if (strcmp(temp_file_path(temp_file, folder).text, path) == 0)
            return true;
    return false;
}

/* Temporary files that the ledger no longer lists may hold the only copy of their records. */
static bool keep_originals(struct partition_salvage *state, struct error *error)
{
    const struct lease *lease = &state->follower.lease;
    const char *originals = state->originals.text;
    struct path folder = output_temp_folder(&lease->output);
    struct names temp_files;
    bool done = folder_list(folder.text, &temp_files, error) && folder_make(originals, error) &&
                salvage_keep_copy(lease->ledger_path.text, originals, error) &&
                salvage_keep_copy(lease->checkpoint_path.text, originals, error);
    for (size_t i = 0; done && i < temp_files.count; i++) {
        struct path from = path_format("%s/%s", folder.text, temp_files.items[i]);
        if (!is_listed(&state->ledger, folder.text, from.text))
            done = file_rename(from.text,
                               path_format("%s/draft-%s", originals, temp_files.items[i]).text,
                               false, error);
    }
    names_free(&temp_files);
    if (!done || !folder_sync(originals, error))
        return false;
    buffer_format(
        state->account,
        "kept: the original files, and any unfinished ones that cannot be published, in %s\n",
        originals);
    return true;
}

static bool mend_ledger(struct partition_salvage *state, struct error *error)
{
    const struct lease *lease = &state->follower.lease;
    struct ledger *ledger = &state->ledger;
    if (!state->has_ledger) {
        ledger_release(ledger);
        ledger_init(ledger);
        ledger->sequences = state->checkpoint.sequences;
        ledger->log_position = state->checkpoint.position;
    }
    return keep_originals(state, error) && ledger_save(ledger, lease->ledger_path.text, error);
}

/* Moves it to one message before the gap's end, and past all that the ledger has counted, so that
 * no later sequence is taken for one of those. */
static bool move_checkpoint(struct partition_salvage *state, struct error *error)
{
    const struct lease *lease = &state->follower.lease;
    struct checkpoint moved = {.position = lease->reached_position,
                               .offset = state->gap_offset - 1,
                               .sequences = lease->sequences};
    return checkpoint_save(lease->checkpoint_path.text, &moved, state->sessions, error);
}

/* That one message has this node's settings, in place of any that the gap held. It is not in the
 * topic, so it must leave no fingerprint. */
static bool apply_settings(struct partition_salvage *state, struct error *error)
{
    struct follower *follower = &state->follower;
    const char *fingerprint_path = follower->lease.fingerprint_path.text;
    struct metrics *metrics = metrics_new();
    struct buffer settings = {0};
    struct buffer bytes = {0};
    bool is_made = node_settings_make(state->config, state->partition_count, &settings, error);
    message_begin(&bytes, 0, clock_wall_us() / 1000);
    buffer_add_sized(&bytes, buffer_slice(&settings));
    struct topic_message message = {.bytes = buffer_slice(&bytes), .offset = state->gap_offset - 1};
    bool has_flushed;
    bool is_applied = is_made && file_remove(fingerprint_path, error) &&
                      follower_open(follower, NULL, metrics, error) &&
                      follower_apply(follower, message, &has_flushed, error) &&
                      runner_save(&follower->runner, error) && file_remove(fingerprint_path, error);
    follower_close(follower);
    buffer_free(&settings);
    buffer_free(&bytes);
    metrics_free(metrics);
    return is_applied;
}

static bool salvage_partition(struct partition_salvage *state, size_t index, struct error *error)
{
    struct lease *lease = &state->follower.lease;
    if (!lease_move_files(lease, state->config, index, state->partition_count, error) ||
        !examine(state, error))
        return false;
    if (state->gap_offset == NO_GAP)
        return true;
    if (!state->is_whole &&
        !(lease_note_gap(lease, state->gap_offset, error) && mend_ledger(state, error)))
        return false;
    if (!lease_replace_open_files(lease, error) || !move_checkpoint(state, error) ||
        !apply_settings(state, error) || !lease_note_gap(lease, NO_GAP, error))
        return false;
    buffer_format(state->account, "Partition %zu goes on at offset %" PRIu64 ". %s\n", index,
                  state->gap_offset,
                  state->is_whole
                      ? "The events in its gap are lost, unless they were published."
                      : "Steps that were published from there on will be written again.");
    return true;
}

bool kafka_salvage(const struct config *config, struct buffer *account, struct error *error)
{
    size_t count;
    bool has_grown;
    if (!lease_load_count(config, &count, error) || !lease_accept_growth(config, &has_grown, error))
        return false;
    if (count == 0)
        return error_set(error,
                         "%s has no partitions; is this the nodes' output_dir and topic_prefix?",
                         config->state_dir);
    if (has_grown)
        buffer_format(account,
                      "Only the topic's first %zu partitions will be used. Nothing is lost.\n",
                      count);
    struct path originals = path_format("%s/_salvaged/%s", config->output_dir,
                                        clock_format_compact(clock_wall_us()).text);
    bool done = salvage_schemas(config->state_dir, originals.text, account, error);
    for (size_t i = 0; done && i < count; i++) {
        struct partition_salvage state = {
            .config = config,
            .partition_count = count,
            .account = account,
            .originals = path_format("%s/_p%zu", originals.text, i),
            .sessions = sessions_new((struct sink){.retire = retire_nothing}),
            .is_whole = true,
        };
        ledger_init(&state.ledger);
        done = salvage_partition(&state, i, error) || error_prefix(error, "partition %zu", i);
        ledger_release(&state.ledger);
        sessions_free(state.sessions);
    }
    if (done && account->size == 0)
        buffer_format(account, "No gap or damage has been found in the %zu partitions in %s.\n",
                      count, config->state_dir);
    return done;
}
