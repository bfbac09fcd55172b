#include "tools/import/arrival_days.h"

#include "output/days.h"
#include "schema/row.h"
#include "session/held.h"

/* It starts where the one before it ends. */
struct stretch {
    uint64_t end;
    int64_t day;
};

static struct stretch *stretches_of(const struct arrival_days *days)
{
    return (struct stretch *)days->stretches.data;
}

static size_t stretch_count(const struct arrival_days *days)
{
    return days->stretches.size / sizeof(struct stretch);
}

static uint64_t step_length(const struct stream *stream)
{
    return stream->audio.feature ? stream->audio.feature->width * sizeof(int16_t) : 1;
}

void arrival_days_release(struct arrival_days *days)
{
    buffer_free(&days->stretches);
}

void arrival_days_clear(struct arrival_days *days)
{
    days->stretches.size = days->first = days->end = days->written = 0;
    days->stepless_day = 0;
}

void arrival_days_add(struct arrival_days *days, const struct event *event, int64_t received_us)
{
    const struct stream *stream = days->stream;
    uint64_t start = days->end, length = step_length(stream);
    const uint8_t *at = event->steps.data;
    /* A whole step comes after the padding of the samples before it. */
    for (size_t i = 0; i < event->step_count; i++, at = row_skip_step(at, stream->step_count))
        if (stream->held_count == 0 || held_row_is_step(stream, at))
            days->end = (days->end + length - 1) / length * length + length;
    days->end += event->samples.size / (event->samples_are_floats ? 2 : 1);

    struct stretch added = {days->end, day_of_ms(received_us / 1000)};
    size_t count = stretch_count(days);
    if (days->end == start)
        days->stepless_day = MAX(days->stepless_day, added.day);
    else if (count > days->first && stretches_of(days)[count - 1].day == added.day)
        stretches_of(days)[count - 1] = added;
    else
        buffer_add(&days->stretches, &added, sizeof added);
}

static void forget_before(struct arrival_days *days, uint64_t position)
{
    struct stretch *stretches = stretches_of(days);
    size_t count = stretch_count(days);
    while (days->first + 1 < count && stretches[days->first].end <= position)
        days->first++;
    if (days->first <= count / 2)
        return;
    days->stretches.size -= days->first * sizeof *stretches;
    memmove(stretches, stretches + days->first, days->stretches.size);
    days->first = 0;
}

int64_t arrival_days_take(struct arrival_days *days, const struct sequence *sequence)
{
    uint64_t length = step_length(days->stream);
    forget_before(days, (days->written - MIN(sequence->overlap, days->written)) * length);
    days->written += sequence->step_count - sequence->overlap;

    bool is_last = sequence->closed_by == CLOSED_BY_END || sequence->closed_by == CLOSED_BY_EOF;
    int64_t day = is_last || sequence->step_count == 0 ? days->stepless_day : 0;
    for (size_t i = days->first; i < stretch_count(days); i++) {
        day = MAX(day, stretches_of(days)[i].day);
        if (stretches_of(days)[i].end >= days->written * length)
            break;
    }
    return day;
}
