#include "backend/local/admission.h"

#include <inttypes.h>

#include "backend/live_read.h"
#include "entry/control.h"
#include "util/log.h"

/* Asking for more than was missing keeps a disk at the edge from flapping. */
#define ROOM_BYTES_TO_RESUME (3 * ROOM_BYTES_MIN)
#define LAG_BYTES_MIN (32 * MIB)
/* The disk counts as tight once one group needs this fraction of the room. */
#define TIGHT_DIVISOR 64
#define WARNING_SPACING_US 60000000

uint64_t admission_room_bytes(const struct admission *admission)
{
    uint64_t lag_bytes = progress_lag_bytes(&admission->report);
    uint64_t taken = lag_bytes > 0 ? lag_bytes + admission->surplus_bytes : 0;
    return MAX(admission->report.partition.room_bytes, taken) - taken;
}

/* A number that grows while the apply thread gets anything done. One entry can keep it publishing
 * for minutes, so its position alone does not tell. */
static uint64_t work_done(const struct admission *admission)
{
    return admission->report.partition.applied + admission->metrics->output_progress;
}

bool admission_update(struct admission *admission)
{
    struct refusals *refusals = admission->refusals;
    admission->report = progress_read(admission->progress);
    bool has_lag = progress_lag_bytes(&admission->report) > 0;
    if (!has_lag)
        admission->surplus_bytes = 0;
    uint64_t room_bytes = admission_room_bytes(admission);
    if (!refusals->bits && !has_lag && room_bytes < ROOM_BYTES_MIN)
        refusals_begin_for_space(refusals);
    bool has_room_again =
        room_bytes >= ROOM_BYTES_TO_RESUME &&
        refusals_end_if_measured(refusals, REFUSAL_SPACE, admission->report.partition.measured_us);
    bool moves_again =
        work_done(admission) != admission->stalled_at && refusals_end(refusals, REFUSAL_BEHIND);
    return has_room_again || moves_again;
}

/* A group that lacks room waits too, since the unapplied log may turn out to need less. */
static bool must_wait(struct admission *admission, uint64_t needed_bytes)
{
    admission->report = progress_read(admission->progress);
    uint64_t lag_bytes = progress_lag_bytes(&admission->report);
    /* Enough to go on through a checkpoint, which takes time in proportion to the state. More would
     * only lengthen a restart, and keep segments from being recycled. */
    uint64_t allowed_bytes = LAG_BYTES_MIN + admission->metrics->state_memory_bytes;
    return lag_bytes > MIN(allowed_bytes, admission->memory_limit_bytes / 2) ||
           (lag_bytes > 0 && needed_bytes > admission_room_bytes(admission));
}

void admission_wait(struct admission *admission, struct commit_group *group)
{
    bool is_tight = group->bytes > admission_room_bytes(admission) / TIGHT_DIVISOR;
    uint64_t needed_bytes = 0;
    for (struct submission *each = group->submissions.first; each; each = each->next) {
        struct slice entry = buffer_slice(&each->entry);
        uint64_t repeated = forecast_repeated_bytes(
            admission->forecast, each, &admission->report.partition.prospect, is_tight);
        /* Half of LOG_GROWTH already allows for what records repeat. */
        each->room_bytes = MAX(entry.size, entry.size / 2 + repeated / LOG_GROWTH);
        needed_bytes += each->room_bytes;
    }

    uint64_t until_us = 0;
    while (!admission->refusals->bits && must_wait(admission, needed_bytes)) {
        uint64_t done = work_done(admission);
        uint64_t now_us = clock_steady_us();
        if (until_us == 0 || done != admission->stalled_at)
            until_us = now_us + REFUSAL_TIMEOUT_US;
        admission->stalled_at = done;
        if (now_us < until_us)
            progress_await_apply(admission->progress, admission->report.partition.applied,
                                 MIN(until_us, now_us + REFUSAL_RETRY_US));
        else
            refusals_begin(admission->refusals, REFUSAL_BEHIND, "is output_dir blocked?");
    }
}

static const char *refuse_for_size(struct admission *admission, const struct submission *submission)
{
    if (clock_steady_us() >= admission->warn_after_us) {
        admission->warn_after_us = clock_steady_us() + WARNING_SPACING_US;
        log_message(LEVEL_WARNING,
                    "refusing a request to stream %s that may need %" PRIu64
                    " bytes of disk, which is more than can be spared; smaller ones are accepted",
                    submission->stream, submission->room_bytes * LOG_GROWTH);
    }
    return "the disk has too little room for a request this large: send fewer events at a time";
}

void admission_outdate_reads(struct admission *admission)
{
    admission->reads_from = UINT64_MAX;
}

void admission_note_log_end(struct admission *admission, uint64_t log_end)
{
    admission->reads_from = MIN(admission->reads_from, log_end);
}

bool admission_decide(struct admission *admission, struct commit_group *group,
                      unsigned refusal_bits)
{
    const char *refusal = refusals_text(refusal_bits);
    bool takes_flush = refusal_bits == 1U << REFUSAL_SPACE;
    uint64_t room_bytes = admission_room_bytes(admission);
    bool has_entries = false;
    for (struct submission *each = group->submissions.first; each; each = each->next) {
        bool is_batch = each->stream && !each->is_flush;
        each->was_too_much = !refusal && is_batch && each->room_bytes > room_bytes;
        if (each->was_too_much)
            submission_admit(each, refuse_for_size(admission, each));
        else if (!refusal && each->live && each->live->position < admission->reads_from)
            submission_admit(
                each,
                "a reload or an erase came between reading the session and keeping it; ask again");
        else
            submission_admit(each, each->is_flush && takes_flush ? NULL : refusal);
        if (each->refusal)
            continue;
        if (entry_is_erase(buffer_slice(&each->entry)))
            admission_outdate_reads(admission);
        room_bytes -= MIN(each->room_bytes, room_bytes);
        admission->surplus_bytes += each->room_bytes - each->entry.size;
        has_entries |= each->entry.size > 0;
    }
    return has_entries;
}
