/* Batch counts: what a batch will add to its stream's metrics.
 *
 * They are kept from decoding until the outcome is known, because a batch that is refused will come
 * again and must not count twice. Sources use this through request.h. */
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

/* The reservation pays for `defaulted`, which the caller frees. Fails if memory is short. */
bool batch_counts_take(struct batch_counts *counts, const struct batch *batch,
                       const struct stream_decoders *stream_decoders,
                       struct reservation *reservation);
void batch_counts_count(const struct batch_counts *counts,
                        const struct stream_decoders *stream_decoders);

/* Puts the batch's rejections and warnings on the status page, and in the log unless the stream has
 * had such a message lately. */
void batch_counts_report_remarks(const struct batch *batch,
                                 const struct stream_decoders *stream_decoders);
