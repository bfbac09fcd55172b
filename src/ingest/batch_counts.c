#include "ingest/batch_counts.h"

#include "util/budget_buffer.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/wire.h"

#define REPORT_INTERVAL_US UINT64_C(10000000)

/* Of the loops that ask within one interval, one gets true. */
static bool take_turn_to_report(struct remark_history *history)
{
    uint64_t now_us = clock_steady_us();
    uint64_t quiet_until_us = atomic_load(&history->quiet_until_us);
    return now_us >= quiet_until_us &&
           atomic_compare_exchange_strong(&history->quiet_until_us, &quiet_until_us,
                                          now_us + REPORT_INTERVAL_US);
}

static void report_remarks(const struct feed *feed, struct remark_history *history,
                           const char *verb, const struct remark *remarks, size_t count)
{
    int64_t wall_us = clock_wall_us();
    for (size_t i = LESSER(count, RECENT_MAX); i-- > 0;)
        recent_add_remark(&history->latest, wall_us, remarks[i].reason, remarks[i].field,
                          remarks[i].message);
    if (take_turn_to_report(history))
        report(REPORT_WARNING, "stream %s: %s %zu of a request's events, the first for: %s%s%s",
               feed->stream->name, verb, count, remarks->field, remarks->field[0] ? ": " : "",
               remarks->message);
}

static bool any_defaulted(const struct batch *batch, const struct stream *stream)
{
    for (size_t i = 0; batch->accepted > 0 && i < stream->step_count; i++)
        if (batch->defaulted[i] > 0)
            return true;
    return false;
}

bool receipt_take(struct receipt *receipt, const struct batch *batch, const struct feed *feed,
                  struct claim *claim)
{
    if (batch->rejected > 0)
        report_remarks(feed, &feed->metrics->rejections, "rejected", batch->rejections,
                       batch->rejected);
    if (batch->warned > 0)
        report_remarks(feed, &feed->metrics->warnings, "warned of", batch->warnings, batch->warned);
    *receipt = (struct receipt){
        .accepted = batch->accepted,
        .steps = batch->steps,
        .stepless = batch->stepless,
        .unknown_fields = batch->unknown_fields,
        .rejected = batch->rejected,
        .rejected_unkept = batch->rejected_unkept,
    };
    memcpy(receipt->rejected_by, batch->rejected_by, sizeof receipt->rejected_by);
    memcpy(receipt->warned_by, batch->warned_by, sizeof receipt->warned_by);
    if (!any_defaulted(batch, feed->stream))
        return true;
    struct slice counts = slice_of(batch->defaulted, feed->stream->step_count * sizeof(uint64_t));
    return claimed_add(claim, &receipt->defaulted, counts, 0);
}

void receipt_release(struct receipt *receipt, struct claim *claim)
{
    claimed_free(claim, &receipt->defaulted);
}

/* Adding zero would still take the cache line from the other loops. */
static void add(metric *to, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(to, amount, memory_order_relaxed);
}

void receipt_count(const struct receipt *receipt, const struct feed *feed)
{
    struct stream_metrics *metrics = feed->metrics;
    if (receipt->accepted > 0) {
        add(&metrics->accepted, receipt->accepted);
        add(&metrics->steps_accepted, receipt->steps);
        add(&metrics->stepless, receipt->stepless);
        add(&metrics->unknown_fields, receipt->unknown_fields);
        for (size_t reason = 0; reason < WARNING_REASON_COUNT; reason++)
            add(&metrics->warned[reason], receipt->warned_by[reason]);
    }
    for (size_t i = 0; i < receipt->defaulted.size / sizeof(uint64_t); i++)
        if (feed->defaults[i])
            add(&feed->defaults[i]->defaulted,
                u64_get(receipt->defaulted.data + i * sizeof(uint64_t)));
    for (size_t reason = 0; reason < REJECT_REASON_COUNT; reason++)
        add(&metrics->rejected[reason], receipt->rejected_by[reason]);
    add(&metrics->rejected_unkept, receipt->rejected_unkept);
}
