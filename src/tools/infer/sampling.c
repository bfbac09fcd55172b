#include "tools/infer/sampling.h"

#include <inttypes.h>
#include <math.h>

#include "config/units.h"
#include "schema/row.h"
#include "tools/infer/field_name.h"

#define INTERVALS_MAX 100000
/* The least sample, and the least window, that is worth a suggestion. */
#define SESSION_STEPS_MIN 32
#define USUAL_WINDOW_STEPS 128
/* Sampling is regular if this share of the intervals is within half of their median. */
#define REGULAR_SHARE 0.9
/* A gap of this many intervals lets a sample or two go missing. */
#define GAP_INTERVALS 3
#define MINUTE_US 60e6

void sampling_release(struct sampling *sampling)
{
    buffer_free(&sampling->intervals);
}

static size_t interval_count(const struct sampling *sampling)
{
    return sampling->intervals.size / sizeof(double);
}

static double distance_between(const struct stream *stream, const uint8_t *step,
                               const uint8_t *next)
{
    size_t index = (size_t)(stream->order_by - stream->steps);
    step = row_skip_step(step, index);
    next = row_skip_step(next, index);
    const uint8_t *lower = row_take_cell(&step).data;
    const uint8_t *higher = row_take_cell(&next).data;
    if (stream->order_by->type != FEATURE_FLOAT)
        return (double)(varint_take(&higher) - varint_take(&lower));
    float from, to;
    memcpy(&from, lower, sizeof from);
    memcpy(&to, higher, sizeof to);
    return (double)to - from;
}

void sampling_add(struct sampling *sampling, const struct sequence *sequence)
{
    if (!sequence->stream->order_by)
        return;
    for (size_t i = 1; i < sequence->step_count && interval_count(sampling) < INTERVALS_MAX; i++) {
        double interval =
            distance_between(sequence->stream, sequence->steps[i - 1], sequence->steps[i]);
        if (isfinite(interval) && interval > 0)
            buffer_add(&sampling->intervals, &interval, sizeof interval);
        else
            sampling->tie_count++;
    }
}

/* Events */

static int compare_intervals(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* 0 if there is none. Many ties mean a coarse time, such as a date, and not a rate. */
static double find_regular_interval(struct sampling *sampling)
{
    double *intervals = (double *)sampling->intervals.data;
    size_t count = interval_count(sampling);
    if (count < SESSION_STEPS_MIN - 1 || sampling->tie_count > count / 2)
        return 0;
    qsort(intervals, count, sizeof *intervals, compare_intervals);
    double median = intervals[count / 2];
    size_t regular = 0;
    for (size_t i = 0; i < count; i++)
        regular += fabs(intervals[i] - median) <= median / 2;
    return (double)regular >= REGULAR_SHARE * (double)count ? median : 0;
}

/* A counter is regular whatever it counts, so the order must be a time. And a sensor gives floats,
 * or else several integers, and little text. */
static bool looks_measured(const struct plan *plan)
{
    const struct plan_field *order_by = plan->order_by;
    if (order_by->guess.type == FEATURE_INT64 &&
        !field_name_suggests_time(order_by->sampled->label))
        return false;
    size_t floats = 0, integers = 0, others = 0;
    for (const struct plan_field *field = plan->fields; field < plan->fields + plan->field_count;
         field++) {
        if (field->role != ROLE_STEP || field == order_by)
            continue;
        if (field->guess.type == FEATURE_FLOAT)
            floats++;
        else if (field->guess.type == FEATURE_INT64)
            integers += field->guess.shape.rank > 0 ? 3 : 1;
        else
            others++;
    }
    return (floats > 0 || integers >= 3) && others <= floats + integers / 3;
}

/* Up to 1, 2 or 5 times a power of ten. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value)));
    double digit = value / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

/* As the config writes a distance in `order_by`. */
static void add_distance(struct buffer *to, enum feature_type type, double distance)
{
    if (type == FEATURE_TIMESTAMP)
        buffer_add_text(to, units_format(MEASURE_US, (uint64_t)distance).text);
    else if (type == FEATURE_INT64)
        buffer_format(to, "%.0f", distance);
    else
        buffer_format(to, "%.3g", distance);
}

static void suggest_for_events(struct buffer *to, struct sampling *sampling,
                               const struct plan *plan)
{
    if (!plan->order_by || plan->longest_session < SESSION_STEPS_MIN || !looks_measured(plan))
        return;
    double interval = find_regular_interval(sampling);
    if (interval == 0)
        return;
    enum feature_type type = plan->order_by->guess.type;
    double gap = GAP_INTERVALS * interval;
    gap = type == FEATURE_TIMESTAMP && gap > MINUTE_US ? ceil(gap / MINUTE_US) * MINUTE_US
                                                       : round_up(gap);
    size_t steps = USUAL_WINDOW_STEPS;
    while (steps > plan->longest_session / 2)
        steps /= 2;
    buffer_add_text(to, "    # Steps come regularly, ");
    add_distance(to, type, interval);
    buffer_format(to,
                  " apart. For overlapping records of a fixed length, add:\n"
                  "    # window: {steps: %zu, stride: %zu}\n"
                  "    # close: {gap: ",
                  steps, steps / 2);
    add_distance(to, type, gap);
    buffer_add_text(to, "}  # no window spans a longer dropout\n");
}

/* Records */

/* Of one of the integers that seqd adds; -1 if no record has it. */
static int64_t find_largest(const struct sample *sample, const char *name)
{
    int64_t largest = -1;
    struct sample_walk walk = {.sample = sample,
                               .field = intern_table_find(&sample->fields, slice_of_text(name))};
    for (const struct sample_scalar *scalar; walk.field && (scalar = sample_walk_next(&walk));)
        if (scalar->kind == SAMPLE_INTEGER)
            largest = MAX(largest, (int64_t)u64_get(sample_text(sample, scalar).data));
    return largest;
}

static void suggest_for_records(struct buffer *to, const struct sample *sample)
{
    int64_t steps = find_largest(sample, "seqd_length");
    int64_t overlap = find_largest(sample, "seqd_overlap");
    if (overlap >= 0 && overlap < steps)
        buffer_format(
            to,
            "    # The records are from a stream with windows. To cut such windows, add:\n"
            "    # window: {steps: %" PRId64 ", stride: %" PRId64 "}\n",
            steps, steps - overlap);
}

void sampling_suggest_window(struct buffer *to, struct sampling *sampling, const struct plan *plan)
{
    if (plan->sample->has_records)
        suggest_for_records(to, plan->sample);
    else
        suggest_for_events(to, sampling, plan);
}
