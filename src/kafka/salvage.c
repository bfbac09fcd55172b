/* Going on after a gap in the topic. It can be run again if it is interrupted. */
#include <inttypes.h>

#include "kafka/follower.h"
#include "kafka/kafka.h"
#include "kafka/messages.h"
#include "kafka/offer.h"
#include "store/checkpoint.h"

static void retire_nothing(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

/* To one message before the offset, and past all that the ledger has counted, so that no later
 * sequence is taken for one of those. */
static bool move_checkpoint(const struct lease *lease, uint64_t offset, struct error *error)
{
    struct checkpoint checkpoint;
    struct sessions *sessions = sessions_new((struct sink){.retire = retire_nothing});
    bool is_loaded = checkpoint_load(lease->checkpoint_path.text, &checkpoint, sessions, error);
    checkpoint = (struct checkpoint){
        .position = lease->reached_position, .offset = offset - 1, .sequences = lease->sequences};
    bool is_moved =
        is_loaded && checkpoint_save(lease->checkpoint_path.text, &checkpoint, sessions, error);
    sessions_free(sessions);
    return is_moved;
}

/* That one message stands for the offers that the gap may have held. */
static bool apply_offer(struct follower *follower, const struct config *config,
                        size_t partition_count, struct error *error)
{
    struct metrics *metrics = metrics_new();
    struct buffer offer = {0};
    struct buffer message = {0};
    bool is_made = offer_make(config, partition_count, &offer, error);
    message_begin(&message, 0, clock_wall_us() / 1000);
    buffer_add_sized(&message, buffer_slice(&offer));
    bool has_flushed;
    bool is_applied = is_made && follower_open(follower, metrics, error) &&
                      follower_apply(follower, buffer_slice(&message), &has_flushed, error) &&
                      partition_settle(follower->partition, error);
    follower_close(follower);
    buffer_free(&offer);
    buffer_free(&message);
    metrics_free(metrics);
    return is_applied;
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
    for (size_t i = 0; i < count; i++) {
        struct follower follower = {0};
        uint64_t offset;
        if (!lease_take(&follower.lease, config, i, count, error) ||
            !lease_load_gap(&follower.lease, &offset, error))
            return false;
        if (offset == NO_GAP)
            continue;
        if (!move_checkpoint(&follower.lease, offset, error) ||
            !apply_offer(&follower, config, count, error) ||
            !lease_note_gap(&follower.lease, NO_GAP, error))
            return false;
        buffer_format(account,
                      "Partition %zu goes on at offset %" PRIu64
                      ". The events in its gap are lost, unless they were published.\n",
                      i, offset);
    }
    if (account->size == 0)
        buffer_format(account, "No gap has been found in the %zu partitions in %s.\n", count,
                      config->state_dir);
    return true;
}
