/* A receipt: what a batch will add to the metrics, kept from its decoding until its outcome, since
 * a batch that is refused will come again and must not count twice. */
#pragma once

#include "ingest/decoder_set.h"

struct receipt {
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
 * receipt_release(). */
bool receipt_take(struct receipt *receipt, const struct batch *batch, const struct feed *feed,
                  struct claim *claim);
void receipt_release(struct receipt *receipt, struct claim *claim);
void receipt_count(const struct receipt *receipt, const struct feed *feed);
