#include "source/kafka/gap.h"

#include <inttypes.h>

#include "util/alloc.h"

/* What has become of a message that was read. */
enum message_fate {
    FATE_UNKNOWN, /* there was none, or it has expired or was compacted away */
    FATE_KEPT,
    FATE_LOST, /* another has its offset, or the partition ends before it */
};

enum partition_finding {
    FOUND_SOUND,
    FOUND_EXPIRED,
    FOUND_TRUNCATED,
    FOUND_REPLACED,
};

static bool find_fate(struct probe *probe, size_t partition, struct message_mark mark,
                      enum message_fate *fate, struct error *error)
{
    const struct topic_extent *extent = probe_extent(probe);
    *fate = mark.end > (uint64_t)extent->highs[partition] ? FATE_LOST : FATE_UNKNOWN;
    if (*fate == FATE_LOST || mark.end <= (uint64_t)extent->lows[partition])
        return true;
    struct message_mark found;
    if (!probe_mark(probe, partition, mark.end - 1, &found, error))
        return false;
    if (found.end > 0)
        *fate = found.hash == mark.hash ? FATE_KEPT : FATE_LOST;
    return true;
}

/* Sets `*is_same_topic` if the partition still has a message that was read. */
static bool examine(struct probe *probe, size_t index, const struct partition_offsets *partition,
                    enum partition_finding *finding, bool *is_same_topic, struct error *error)
{
    const struct topic_extent *extent = probe_extent(probe);
    enum message_fate last;
    enum message_fate first = FATE_UNKNOWN;
    if (!find_fate(probe, index, partition->last, &last, error) ||
        (last != FATE_KEPT && !find_fate(probe, index, partition->first, &first, error)))
        return false;
    *is_same_topic |= last == FATE_KEPT || first == FATE_KEPT;
    if (first == FATE_LOST)
        *finding = FOUND_REPLACED;
    else if (partition->next < (uint64_t)extent->lows[index])
        *finding = FOUND_EXPIRED;
    else if (last == FATE_LOST || partition->next > (uint64_t)extent->highs[index])
        *finding = FOUND_TRUNCATED;
    else
        *finding = FOUND_SOUND;
    return true;
}

static void describe(struct buffer *to, const struct topic_extent *extent, size_t index,
                     const struct partition_offsets *partition)
{
    uint64_t low = (uint64_t)extent->lows[index];
    uint64_t high = (uint64_t)extent->highs[index];
    if (partition->next < low)
        buffer_format(to,
                      "offsets %" PRIu64 " to %" PRIu64
                      " of partition %zu have expired or were deleted before they were read",
                      partition->next, low - 1, index);
    else if (partition->next > high)
        buffer_format(to,
                      "partition %zu ends at offset %" PRIu64 ", but was read up to %" PRIu64
                      ", so the topic was made anew or truncated",
                      index, high, partition->next);
    else
        buffer_format(
            to,
            "partition %zu has other messages than were read from it before offset %" PRIu64
            ", so the topic was made anew or truncated",
            index, partition->next);
}

/* Moves the partition to where it goes on. */
static bool skip_loss(struct probe *probe, size_t index, enum partition_finding finding,
                      struct partition_offsets *partition, struct error *error)
{
    uint64_t low = (uint64_t)probe_extent(probe)->lows[index];
    uint64_t high = (uint64_t)probe_extent(probe)->highs[index];
    if (finding == FOUND_REPLACED)
        *partition = (struct partition_offsets){0};
    partition->last = (struct message_mark){0};
    partition->next = MIN(MAX(partition->next, low), high);
    if (finding == FOUND_TRUNCATED &&
        !probe_first_after(probe, index, partition->latest_ms, &partition->next, error))
        return false;
    if (partition->first.end > partition->next)
        partition->first = (struct message_mark){0};
    return true;
}

/* Fills the note, if there is any gap. Its `resume` starts as the offsets that were examined. */
static bool plan(struct probe *probe, const enum partition_finding *findings, bool is_new_topic,
                 struct gap_note *note, struct error *error)
{
    for (size_t i = 0; i < note->resume.count; i++) {
        struct partition_offsets *partition = &note->resume.partitions[i];
        enum partition_finding finding = findings[i];
        if (finding != FOUND_SOUND && note->cause.size == 0)
            describe(&note->cause, probe_extent(probe), i, partition);
        if (is_new_topic)
            finding = FOUND_REPLACED;
        if (finding == FOUND_SOUND)
            continue;
        uint64_t next = partition->next;
        if (!skip_loss(probe, i, finding, partition, error))
            return false;
        buffer_format(&note->account,
                      "note: partition %zu was read up to offset %" PRIu64
                      ", and goes on at %" PRIu64 "\n",
                      i, next, partition->next);
    }
    return true;
}

/* A topic never loses partitions. But a broker may not yet have heard of those that were added. */
static bool judge_lost_partitions(size_t count, size_t had_count, bool is_same_topic,
                                  struct gap_note *note, struct error *error)
{
    if (is_same_topic)
        return error_of_kind(error, ERROR_SYSTEM, "a broker knows only %zu of its %zu partitions",
                             count, had_count);
    buffer_format(&note->cause, "it has %zu partitions, but had %zu, so it was made anew", count,
                  had_count);
    return true;
}

static bool search(struct probe *probe, const struct topic_offsets *offsets, struct gap_note *note,
                   struct error *error)
{
    size_t count = MIN(offsets->count, probe_extent(probe)->count);
    offsets_copy(&note->resume, offsets);
    offsets_resize(&note->resume, count);
    enum partition_finding *findings = alloc_zeroed(count, sizeof *findings);
    bool is_replaced = count < offsets->count;
    bool is_same_topic = false;
    bool done = true;
    for (size_t i = 0; done && i < count; i++) {
        done = examine(probe, i, &offsets->partitions[i], &findings[i], &is_same_topic, error);
        is_replaced |= findings[i] == FOUND_REPLACED;
    }
    if (done && count < offsets->count)
        done = judge_lost_partitions(count, offsets->count, is_same_topic, note, error);
    done = done && plan(probe, findings, is_replaced && !is_same_topic, note, error);
    free(findings);
    return done;
}

bool gap_check(struct probe *probe, const struct topic_offsets *offsets, struct gap_place place,
               struct error *error)
{
    struct gap_note note = {0};
    bool is_sound = search(probe, offsets, &note, error) &&
                    (note.cause.size == 0 || gap_note_raise(place, &note, error));
    gap_note_release(&note);
    return is_sound;
}

bool gap_has_witness(struct probe *probe, const struct topic_offsets *offsets, size_t partition)
{
    struct error ignored;
    struct message_mark last = offsets->partitions[partition].last;
    struct message_mark found;
    return probe_mark(probe, partition, last.end - 1, &found, &ignored) && found.end == last.end &&
           found.hash == last.hash;
}
