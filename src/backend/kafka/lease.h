/* A lease: the right to write one partition's output. It is a folder that can be taken away.
 *
 *   <output_dir>/_tmp/kafka-<prefix>/partitions/p<N>/<epoch>/
 *       ledger, checkpoint, fingerprint, gap, drafts/ (the temporary files)
 *
 * Kafka's group says which node should own a partition, but cannot stop a node that was paused, has
 * lost the partition without knowing it, and wakes with records in hand. So the fence is in the
 * file system, where the writing happens, and rests on no timeout. Each step that counts, saving
 * the ledger or publishing a file, is a rename out of or within the epoch's folder. A new owner
 * moves the files to the next epoch and removes the old folder before it reads any (epoch.h). So
 * each rename by the former owner either came before that, and the new owner sees it, or fails.
 *
 * The former owner may still have files open, and write into them. The new one therefore replaces
 * those by copies. */
#pragma once

#include "config/config.h"
#include "output/output.h"

struct lease {
    uint64_t epoch;
    struct path folder;
    struct path checkpoint_path;
    struct path fingerprint_path;
    struct output_place output;
    /* From the ledger: how far in the log the last owner came, and how many sequences it stored. */
    uint64_t reached_position;
    uint64_t sequences;

    /* What `output` points to. */
    struct path writer;
    struct path ledger_path;
    char node[24];
};

/* The lease must not move afterwards. */
bool lease_take(struct lease *lease, const struct config *config, size_t partition,
                size_t partition_count, struct error *error);
/* The two halves of lease_take(), between which salvage mends the ledger. The first reads no
 * file. */
bool lease_move_files(struct lease *lease, const struct config *config, size_t partition,
                      size_t partition_count, struct error *error);
bool lease_replace_open_files(struct lease *lease, struct error *error);

/* Whether someone has taken it since. */
bool lease_is_lost(const struct lease *lease);

/* A gap in the topic is noted with the offset at which the topic goes on, since a topic that was
 * made anew would in time grow to hide it. The offset is NO_GAP if there is none. */
#define NO_GAP UINT64_MAX
bool lease_note_gap(const struct lease *lease, uint64_t offset, struct error *error);
bool lease_load_gap(const struct lease *lease, uint64_t *offset, struct error *error);

/* How many partitions the sessions in output_dir are spread over; 0 if there are none yet. */
bool lease_load_count(const struct config *config, size_t *partition_count, struct error *error);
/* Sets up a folder for each partition, unless another node has. */
bool lease_set_up(const struct config *config, size_t partition_count, struct error *error);

/* Partitions that were added to the topic are never used. That is an error until it is accepted. */
bool lease_note_growth(const struct config *config, bool *is_accepted, struct error *error);
bool lease_accept_growth(const struct config *config, bool *has_grown, struct error *error);
