/* Refusals: the reasons for which the local backend is refusing all events at the moment.
 *
 * A failing disk is a state, and not a crash. While any reason holds, senders are told it and the
 * server is not ready. The start of each is logged once, and so is the end of the last. Any thread
 * may call these. */
#pragma once

#include <errno.h>

#include "metrics/metrics.h"
#include "util/error.h"
#include "util/thread.h"

enum refusal_reason {
    REFUSAL_LOG,
    REFUSAL_HANG,
    REFUSAL_OUTPUT,
    REFUSAL_SPACE,
    REFUSAL_BEHIND
};

/* How often a thread looks whether a reason still holds. */
#define REFUSAL_RETRY_US 500000
/* How long senders are kept waiting for a disk that does not move, before they are refused. */
#define REFUSAL_TIMEOUT_US 3000000

struct refusals {
    struct metrics *metrics;
    pthread_mutex_t mutex; /* held to change the rest */
    _Atomic unsigned bits; /* one for each enum refusal_reason */
    uint64_t disk_full_us; /* when the disk was last found full */
};

static inline bool refusals_have(const struct refusals *refusals, enum refusal_reason reason)
{
    return refusals->bits & (1U << reason);
}

/* What a sender is told, for the first of the reasons in `bits`; NULL if there is none. */
const char *refusals_text(unsigned bits);

void refusals_begin(struct refusals *refusals, enum refusal_reason reason, const char *cause);
/* Begins REFUSAL_SPACE. */
void refusals_begin_for_space(struct refusals *refusals);
/* Starts refusing events because a write failed. If the disk is full, REFUSAL_SPACE begins too: a
 * small retry could succeed, and let large requests back in too early. */
void refusals_begin_for_error(struct refusals *refusals, enum refusal_reason reason,
                              const struct error *error);

/* These return whether they ended it. The second does so only if the free space was measured after
 * the disk was last found full. */
bool refusals_end(struct refusals *refusals, enum refusal_reason reason);
bool refusals_end_if_measured(struct refusals *refusals, enum refusal_reason reason,
                              uint64_t measured_us);
