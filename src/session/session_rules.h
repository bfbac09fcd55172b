/* The versions of the rules by which sessions are cut and their memory is counted.
 *
 * After a crash, the output skips as many sequences as its ledger has counted. That is right only
 * if the replay yields the same sequences in the same order, even when a newer seqd does the
 * replaying. So these rules are a stored format, and a released version never changes.
 *
 * A log starts under version 1. An ENTRY_RULES changes over to a later version, and a checkpoint
 * records the one in force. Version 1 is never written down, so 0.1.0 can read what uses it.
 *
 *   1  When memory is short, what is oldest or quietest gives way, whichever stream has it.
 *   2  The stream that holds the most gives way (memory.h), and a stretch of events that a
 *      `rate` rejects takes only two ids (marks.h).
 *
 * To change a size, or any code in this folder that decides when or in which order sessions close:
 *
 *   1. Raise ENTRY_VERSION and FRAME_VERSION if they have been released, and add a row of that
 *      version to the table.
 *   2. Where the behaviour differs, branch on a field of the row and keep the old branch.
 *   3. Add an archive to tests/fixtures. Those that are there must pass as they are.
 *
 * Both backends then write the entry by themselves: the local one with its settings, and Kafka's
 * once every member of the group knows the version. */
#pragma once

#include "config/config.h"
#include "entry/entry.h"

/* The sizes are estimates that were true when the version was made. They must not follow the size
 * of a struct or the allocator in use. */
struct session_rules {
    uint8_t version;
    /* Only a config with several streams or a `rate` needs it. Any other does not change over,
     * since that would shut out the older release for nothing. */
    bool is_for_neighbours;
    bool largest_gives_way;
    bool marks_stretches;

    /* limits.memory is divided by these to get the most that each use may take. */
    uint32_t state_divisor;   /* sessions and ids together */
    uint32_t ids_divisor;     /* ids and producers */
    uint32_t record_divisor;  /* one record while it is being written */
    uint32_t resting_divisor; /* resting sessions; this one divides what all sessions hold */

    uint32_t session_bytes;      /* its struct, malloc's overhead, and its slots in the table */
    uint32_t allocation_bytes;   /* malloc's overhead for the steps, and for a context that grew */
    uint32_t partial_step_bytes; /* beyond its samples */
    uint32_t sample_bytes;
    uint32_t step_work_bytes; /* to sort and encode one step, beyond the record itself */
    uint32_t run_bytes;       /* for each run or span, and once for a session that has any */
    uint32_t
        item_bytes;    /* for each step of a run, held value, history and past, beyond its bytes */
    uint32_t id_bytes; /* in the queue and the table together */
    uint32_t producer_bytes; /* its struct, its node in the tree, and malloc's overhead */
    uint32_t range_bytes;    /* one range of a producer's serials */

    /* A sender has only so many batches unanswered, so its lowest ranges beyond these can go. */
    uint32_t producer_ranges_max;
    /* A session that has filled a part keeps its buffer for the next, up to this size. */
    uint32_t kept_capacity_max;
};

/* Oldest first. */
extern const struct session_rules session_rules_table[];
extern const size_t session_rules_count;

static inline const struct session_rules *session_rules_newest(void)
{
    return &session_rules_table[session_rules_count - 1];
}

/* The version that the config changes over to. */
static inline uint8_t session_rules_version_for(const struct config *config)
{
    bool has_neighbours = config->stream_count > 1 ||
                          (config->stream_count == 1 && stream_has_rate(config->streams[0]));
    const struct session_rules *rules = session_rules_newest();
    while (rules->is_for_neighbours && !has_neighbours)
        rules--;
    return rules->version;
}

/* Adds the entry that changes over to that version, or nothing if it is version 1. */
static inline void session_rules_add_entry(struct buffer *entry, const struct config *config)
{
    uint8_t version = session_rules_version_for(config);
    if (version > 1)
        entry_add_rules(entry, version);
}
