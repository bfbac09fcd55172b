/* A receipt: what a batch will add to the metrics, kept from its decoding until its outcome, since
 * a batch that is refused will come again and must not count twice. */
#pragma once

#include "ingest/decoder_set.h"

struct batch_counts {
    size_t accepted;
    size_t steps;
    size_t stepless;
    size_t unknown_fields;
    size_t warned_by[WARNING_REASON_COUNT];
    struct buffer defaulted; /* the batch's array; empty if that is all zeros */

    size_t rejected;
    size_t rejected_by[REJECT_REASON_COUNT];
    size_t rejected_unkept;
};

/* Also puts the batch's rejections and warnings on the status page, and in the log unless the
 * stream has had such a message lately. Fails if the claim is refused. Either way, follow with
 * batch_counts_release(). */
bool batch_counts_take(struct batch_counts *counts, const struct batch *batch,
                       const struct stream_decoders *stream_decoders,
                       struct reservation *reservation);
void batch_counts_release(struct batch_counts *counts, struct reservation *reservation);
void batch_counts_count(const struct batch_counts *counts,
                        const struct stream_decoders *stream_decoders);
