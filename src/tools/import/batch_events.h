/* What an import reads from a decoded batch. */
#pragma once

#include "ingest/batch.h"
#include "tools/import/job.h"
#include "util/budget_buffer.h"

/* Of a batch that has accepted its one event. */
static inline struct event batch_first_event(const struct batch *batch)
{
    struct batch_head head;
    struct event event;
    struct cursor events = entry_open_batch(buffer_slice(&batch->entry), &head);
    entry_take_event(&events, &event);
    assert(!events.failed);
    return event;
}

static inline void batch_add_counts(const struct batch *batch, struct import_summary *summary)
{
    summary->events += batch_counts_acknowledged(&batch->counts);
    summary->skipped += batch->counts.skipped;
    summary->skipped_steps += batch->counts.skipped_steps;
    summary->unknown_fields += batch->counts.unknown_fields;
    summary->stepless += batch->counts.stepless;
}

static inline void batch_describe(const struct remark *remark, struct error *error)
{
    error_set(error, "%s%s%s", remark->field, remark->field[0] ? ": " : "", remark->message);
}

static inline void batch_release(struct batch *batch, struct reservation *reservation)
{
    budget_buffer_free(reservation, &batch->entry);
    budget_buffer_free(reservation, &batch->rejected_lines);
}
