#include "ingest/batch_counts.h"

#include "util/budget_buffer.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/wire.h"

#define REPORT_INTERVAL_US UINT64_C(10000000)

/* Limits the rate of log messages: of all threads that ask within one interval, one gets true. */
static bool take_turn_to_report(struct remark_history *history)
{
    uint64_t now_us = clock_steady_us();
    uint64_t quiet_until_us = atomic_load(&history->quiet_until_us);
    return now_us >= quiet_until_us &&
           atomic_compare_exchange_strong(&history->quiet_until_us, &quiet_until_us,
                                          now_us + REPORT_INTERVAL_US);
}

static void report_remarks(const struct stream_decoders *stream_decoders,
                           struct remark_history *history, const char *verb,
                           const struct remark *remarks, size_t count)
{
    int64_t wall_us = clock_wall_us();
    for (size_t i = MIN(count, RECENT_MAX); i-- > 0;)
        recent_add_remark(&history->latest, wall_us, remarks[i].reason, remarks[i].field,
                          remarks[i].message);
    if (take_turn_to_report(history))
        log_message(LEVEL_WARNING, "stream %s: %s %zu of a request's events, the first for: %s%s%s",
                    stream_decoders->stream->name, verb, count, remarks->field,
                    remarks->field[0] ? ": " : "", remarks->message);
}

void batch_counts_report_remarks(const struct batch *batch,
                                 const struct stream_decoders *stream_decoders)
{
    if (batch->rejected > 0)
        report_remarks(stream_decoders, &stream_decoders->metrics->rejections, "rejected",
                       batch->rejections, batch->rejected);
    if (batch->warned > 0)
        report_remarks(stream_decoders, &stream_decoders->metrics->warnings, "warned of",
                       batch->warnings, batch->warned);
}

static bool any_defaulted(const struct batch *batch, const struct stream *stream)
{
    for (size_t i = 0; batch->accepted > 0 && i < stream->step_count; i++)
        if (batch->defaulted[i] > 0)
            return true;
    return false;
}

bool batch_counts_take(struct batch_counts *counts, const struct batch *batch,
                       const struct stream_decoders *stream_decoders,
                       struct reservation *reservation)
{
    *counts = (struct batch_counts){
        .accepted = batch->accepted,
        .steps = batch->steps,
        .stepless = batch->stepless,
        .unknown_fields = batch->unknown_fields,
        .rejected = batch->rejected,
        .rejected_unkept = batch->rejected_unkept,
    };
    memcpy(counts->rejected_by, batch->rejected_by, sizeof counts->rejected_by);
    memcpy(counts->warned_by, batch->warned_by, sizeof counts->warned_by);
    if (!any_defaulted(batch, stream_decoders->stream))
        return true;
    struct slice bytes =
        slice_of(batch->defaulted, stream_decoders->stream->step_count * sizeof(uint64_t));
    return budget_buffer_add(reservation, &counts->defaulted, bytes, 0);
}

/* Adding zero would still take the cache line from the other loops. */
static void add(metric *to, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(to, amount, memory_order_relaxed);
}

void batch_counts_count(const struct batch_counts *counts,
                        const struct stream_decoders *stream_decoders)
{
    struct stream_metrics *metrics = stream_decoders->metrics;
    if (counts->accepted > 0) {
        add(&metrics->accepted, counts->accepted);
        add(&metrics->steps_accepted, counts->steps);
        add(&metrics->stepless, counts->stepless);
        add(&metrics->unknown_fields, counts->unknown_fields);
        for (size_t reason = 0; reason < WARNING_REASON_COUNT; reason++)
            add(&metrics->warned[reason], counts->warned_by[reason]);
    }
    for (size_t i = 0; i < counts->defaulted.size / sizeof(uint64_t); i++)
        if (stream_decoders->defaults[i])
            add(&stream_decoders->defaults[i]->defaulted,
                u64_get(counts->defaulted.data + i * sizeof(uint64_t)));
    for (size_t reason = 0; reason < REJECT_REASON_COUNT; reason++)
        add(&metrics->rejected[reason], counts->rejected_by[reason]);
    add(&metrics->rejected_unkept, counts->rejected_unkept);
}
