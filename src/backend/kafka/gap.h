/* Gaps: telling, by asking the brokers, whether a partition still has what its follower needs.
 *
 * A gap that is found is noted in the lease, with the offset at which a salvage is to go on, and is
 * returned as an ERROR_DAMAGE. These calls block, and belong to the owner's thread. */
#pragma once

#include "backend/kafka/follower.h"
#include "backend/kafka/roles.h"

struct gap_search {
    rd_kafka_t *reader;
    const char *topic;
    int32_t partition;
    struct follower *follower;
};

/* Fails if an earlier owner has noted one. */
bool gap_check_note(const struct lease *lease, struct error *error);

/* With what the reader gave when asked for the follower's last message. True if it is that message,
 * or if retention has removed it and nothing that is still needed. */
bool gap_check_last(struct gap_search search, const rd_kafka_message_t *message,
                    struct error *error);

/* These always fail. The first is for an error, or an end of the partition, that the reader gave in
 * place of a message that must exist. The second is for a message that is not seqd's. */
bool gap_fail_for_absence(struct gap_search search, const rd_kafka_message_t *message,
                          struct error *error);
bool gap_fail_for_foreign_message(struct follower *follower, struct error *error);

/* Takes back the partition's committed offset, before the owner stops for a salvage. */
void gap_withdraw_commit(struct gap_search search);
