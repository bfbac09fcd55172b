#include "backend/local/refusals.h"

#include "util/clock.h"
#include "util/log.h"

static const char *const texts[] = {
    [REFUSAL_LOG] = "the log cannot be written",
    [REFUSAL_HANG] = "the disk of the log does not answer",
    [REFUSAL_OUTPUT] = "the output cannot be written",
    [REFUSAL_SPACE] = "the disk is nearly full",
    [REFUSAL_BEHIND] = "the output is too far behind",
};

const char *refusals_text(unsigned bits)
{
    return bits ? texts[__builtin_ctz(bits)] : NULL;
}

void refusals_begin(struct refusals *refusals, enum refusal_reason reason, const char *cause)
{
    pthread_mutex_lock(&refusals->mutex);
    if (reason == REFUSAL_SPACE)
        refusals->disk_full_us = clock_steady_us();
    if (!refusals_have(refusals, reason)) {
        refusals->bits |= 1U << reason;
        refusals->metrics->ready = false;
        log_message(LEVEL_ERROR, "refusing events, because %s: %s", texts[reason], cause);
    }
    pthread_mutex_unlock(&refusals->mutex);
}

void refusals_begin_for_space(struct refusals *refusals)
{
    refusals_begin(refusals, REFUSAL_SPACE,
                   "what is left is kept for the open sessions; move published files away, "
                   "or end the sessions with a flush");
}

void refusals_begin_for_error(struct refusals *refusals, enum refusal_reason reason,
                              const struct error *error)
{
    refusals_begin(refusals, reason, error->message);
    if (error_is_full_disk(error))
        refusals_begin_for_space(refusals);
}

bool refusals_end_if_measured(struct refusals *refusals, enum refusal_reason reason,
                              uint64_t measured_us)
{
    if (!refusals_have(refusals, reason))
        return false;
    pthread_mutex_lock(&refusals->mutex);
    bool ends = measured_us > refusals->disk_full_us;
    if (ends)
        refusals->bits &= ~(1U << reason);
    if (ends && !refusals->bits) {
        refusals->metrics->ready = true;
        log_message(LEVEL_INFO, "accepting events again");
    }
    pthread_mutex_unlock(&refusals->mutex);
    return ends;
}

bool refusals_end(struct refusals *refusals, enum refusal_reason reason)
{
    return refusals_end_if_measured(refusals, reason, UINT64_MAX);
}
