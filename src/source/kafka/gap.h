/* Gaps: telling whether a topic still continues what was read from it.
 *
 * A partition is sound if its next offset is within its range, and no other message has taken the
 * place of the last one that was read. That message may be gone, by retention or compaction. This
 * proves nothing, so then the first one that was read is asked for too.
 *
 * A gap also gets the offsets at which reading goes on once the loss is accepted. They repeat
 * nothing that was read, and skip as little as they can:
 *
 *   expired     At the oldest message that is left.
 *   truncated   The partition has lost its end, and may have been refilled. At the first message
 *               that is later than all that were read.
 *   replaced    Even the first message that was read is not there, so none is. At the oldest
 *               message. If no partition has a message that was read, the topic was most likely
 *               made anew, and all of them go on there. */
#pragma once

#include "source/kafka/gap_note.h"
#include "source/kafka/probe.h"

/* Checks every partition, by the probe's last measurement. A gap is noted (gap_note.h), and is an
 * ERROR_DAMAGE. */
bool gap_check(struct probe *probe, const struct topic_offsets *offsets, struct gap_place place,
               struct error *error);

/* Whether the partition still has its last message. False proves nothing. */
bool gap_has_witness(struct probe *probe, const struct topic_offsets *offsets, size_t partition);
