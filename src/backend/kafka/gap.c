#include "backend/kafka/gap.h"

#include <inttypes.h>

#include "partition/checkpoint.h"

#define ADVICE " (see \"A gap in the log\" in docs/kafka.md)"

/* The offsets that a partition has: from `low` up to, but without, `high`. */
struct range {
    uint64_t low;
    uint64_t high;
};

bool gap_check_note(const struct lease *lease, struct error *error)
{
    uint64_t offset;
    return lease_load_gap(lease, &offset, error) &&
           (offset == NO_GAP ||
            error_of_kind(
                error, ERROR_DAMAGE,
                "%s has a note of a gap in the topic, as found before: retention has overtaken the "
                "checkpoint, the topic was made anew, or a message was not seqd's" ADVICE,
                lease->folder.text));
}

static bool query_range(struct gap_search search, struct range *range, struct error *error)
{
    int64_t low = 0;
    int64_t high = 0;
    rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(
        search.reader, search.topic, search.partition, &low, &high, CLIENT_WAIT_MS);
    *range = (struct range){(uint64_t)low, (uint64_t)high};
    return !code || client_fail(error, code, "read the topic's offsets");
}

/* Lowers `offset` to that of the first message from after that time, if there is one. */
static bool query_first_after(struct gap_search search, int64_t time_ms, uint64_t *offset,
                              struct error *error)
{
    int64_t found;
    rd_kafka_resp_err_t code = client_query_offsets(
        search.reader, search.topic, (size_t)search.partition, 1, time_ms + 1, &found);
    if (!code && found >= 0)
        *offset = MIN(*offset, (uint64_t)found);
    return !code || client_fail(error, code, "look for the topic's new messages");
}

/* What has taken the place of the lost messages was acknowledged too, so a salvage goes on with the
 * first message that is newer than the last one applied, or else from the checkpoint. */
static bool find_resume_offset(struct gap_search search, struct range range, uint64_t *offset,
                               struct error *error)
{
    const struct follower *follower = search.follower;
    struct checkpoint checkpoint;
    *offset = range.high;
    if (follower->last.position == 0)
        return true;
    if (!checkpoint_load(follower->lease.checkpoint_path.text, &checkpoint, NULL, error))
        return false;
    *offset = MIN(*offset, MAX(checkpoint.offset, range.low));
    return query_first_after(search, follower->last.time_ms, offset, error);
}

static bool fail_for_loss(struct gap_search search, struct range range, uint64_t missing,
                          struct error *error)
{
    uint64_t offset;
    const struct lease *lease = &search.follower->lease;
    return find_resume_offset(search, range, &offset, error) &&
           lease_note_gap(lease, offset, error) &&
           error_of_kind(error, ERROR_DAMAGE,
                         "the topic %s, with offsets %" PRIu64 " up to %" PRIu64
                         ", lacks the message that %s had from it at offset %" PRIu64
                         ": it was made anew, or has lost messages" ADVICE,
                         search.topic, range.low, range.high, lease->folder.text, missing);
}

static bool fail_for_retention(struct gap_search search, struct range range, struct error *error)
{
    const struct follower *follower = search.follower;
    return lease_note_gap(&follower->lease, range.low, error) &&
           error_of_kind(error, ERROR_DAMAGE,
                         "its checkpoint in %s needs the topic %s from offset %" PRIu64
                         " on, but that has %" PRIu64 " up to %" PRIu64
                         ": retention has overtaken the checkpoint" ADVICE,
                         follower->lease.folder.text, search.topic, follower->tail.next.offset,
                         range.low, range.high);
}

static bool fail_for_now(uint64_t offset, struct error *error)
{
    return error_of_kind(error, ERROR_SYSTEM,
                         "the broker did not give offset %" PRIu64 ", although it has it", offset);
}

bool gap_check_last(struct gap_search search, const rd_kafka_message_t *message,
                    struct error *error)
{
    const struct fingerprint *last = &search.follower->last;
    if (!message->err && (uint64_t)message->offset == last->offset &&
        fingerprint_hash(slice_of(message->payload, message->len)) == last->hash)
        return true;
    struct range range;
    if (!query_range(search, &range, error))
        return false;
    if (search.follower->tail.next.offset < range.low)
        return fail_for_retention(search, range, error);
    if (last->offset < range.low)
        return true;
    /* An end after the offset means that a transaction's marker has taken its place. */
    bool has_passed = !message->err || (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF &&
                                        (uint64_t)message->offset > last->offset);
    if (has_passed || last->offset >= range.high)
        return fail_for_loss(search, range, last->offset, error);
    return fail_for_now(last->offset, error);
}

bool gap_fail_for_absence(struct gap_search search, const rd_kafka_message_t *message,
                          struct error *error)
{
    struct range range;
    if (!query_range(search, &range, error))
        return false;
    uint64_t wanted = search.follower->tail.next.offset;
    if (wanted < range.low)
        return fail_for_retention(search, range, error);
    if (wanted > range.high)
        return fail_for_loss(search, range, wanted - 1, error);
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF && (uint64_t)message->offset >= range.high)
        return fail_for_loss(search, range, wanted, error);
    return fail_for_now(wanted, error);
}

/* The checkpoint is brought up to the message, so that a salvage skips nothing else. */
bool gap_fail_for_foreign_message(struct follower *follower, struct error *error)
{
    uint64_t offset = follower->tail.next.offset;
    return runner_save(&follower->runner, error) &&
           lease_note_gap(&follower->lease, offset + 1, error) &&
           error_of_kind(error, ERROR_DAMAGE,
                         "offset %" PRIu64 ": the message is not seqd's" ADVICE, offset);
}

/* After a truncation, the offset that owners have committed lies beyond the partition's end, and
 * would answer a flush that no one has applied. If this fails, the next owner's commit mends it. */
void gap_withdraw_commit(struct gap_search search)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, search.topic, search.partition)->offset = 0;
    rd_kafka_queue_t *replies = rd_kafka_queue_new(search.reader);
    if (!rd_kafka_commit_queue(search.reader, list, replies, NULL, NULL))
        rd_kafka_event_destroy(rd_kafka_queue_poll(replies, CLIENT_WAIT_MS));
    rd_kafka_queue_destroy(replies);
    rd_kafka_topic_partition_list_destroy(list);
}
