#include "live.h"

#include "levels.h"

/* A live record stops once it has passed this fraction of the memory limit. */
#define RECORD_DIVISOR 32
/* More than a step counts there, apart from its `pad`. */
#define STEP_BYTES_MAX 96

static bool had_arrived(const struct model *model, const struct read *read, size_t n)
{
    return request_of(model, event_of(model, n))->arrival < read->arrivals;
}

static bool is_of_session(const struct model *model, size_t n, const struct part *part)
{
    return model->steps[n].part && are_of_one_session(model->steps[n].part, part);
}

/* The step of the read's key that had arrived last, or NONE. */
static size_t find_latest_step(const struct model *model, const struct read *read)
{
    size_t latest = NONE;
    for (size_t n = 0; n < model->senders->steps.count; n++) {
        const struct part *part = model->steps[n].part;
        if (part && part->stream == read->stream && part->key == read->key &&
            had_arrived(model, read, n) && (latest == NONE || arrived_before(model, latest, n)))
            latest = n;
    }
    return latest;
}

static bool has_step(const struct part *part, size_t n)
{
    for (size_t i = 0; i < part->length; i++)
        if (step_at(part, i) == n)
            return true;
    return false;
}

/* A late step shares no record with its neighbours, so a tie with one may be in either order. */
static bool is_late_tie(const struct model *model, size_t a, size_t b)
{
    return model->senders->steps.items[a].ts == model->senders->steps.items[b].ts &&
           (slice_is(model->steps[a].part->closed_by, "late") ||
            slice_is(model->steps[b].part->closed_by, "late"));
}

/* An earlier version may have kept fewer steps, or a later one lacked the memory for them. */
static bool may_be_forgotten(const struct model *model, const struct part *part,
                             const struct read *read, size_t n)
{
    if (model->steps[n].part->number >= part->number)
        return false;
    bool is_memory_short = model->senders->scenario->memory_bytes < MIB;
    uint64_t version = request_of(model, event_of(model, n))->logged_version;
    for (; version < (uint64_t)part->version; version++)
        if (is_memory_short || rules_of(model, part)->live_steps[version] < read->last)
            return true;
    return false;
}

static bool may_be_full(const struct model *model, const struct part *part)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < part->length; i++)
        bytes += STEP_BYTES_MAX + model->senders->steps.items[step_at(part, i)].pad_size;
    return bytes > model->senders->scenario->memory_bytes / RECORD_DIVISOR;
}

static void check_left_out(const struct model *model, const struct part *part,
                           const struct read *read, size_t n)
{
    const struct made_step *steps = model->senders->steps.items;
    int64_t gap = (int64_t)rules_of(model, part)->gap;
    EXPECT_OF(part,
              part->length > 0 && (sorts_before(model, part, n, step_at(part, 0)) ||
                                   is_late_tie(model, n, step_at(part, 0))),
              "it lacks step %zu, at %" PRId64, n, steps[n].ts);
    bool is_beyond_gap = gap > 0 && steps[step_at(part, 0)].ts - steps[n].ts > gap;
    EXPECT_OF(part, part->length == read->last || is_beyond_gap || may_be_full(model, part),
              "it stops short of step %zu", n);
    figures.steps_beyond_a_reads_gap += is_beyond_gap && part->length < read->last;
}

static void check_steps(struct model *model, const struct part *part, const struct read *read)
{
    EXPECT_OF(part, part->length <= read->last && part->length == read->step_count,
              "it has the wrong number of steps");
    for (size_t i = 0; i < part->length; i++) {
        size_t n = check_step(model, part, i);
        EXPECT_OF(part, is_of_session(model, n, part), "step %zu is another session's", n);
        if (i > 0 && !is_late_tie(model, step_at(part, i - 1), n))
            check_neighbours(model, part, step_at(part, i - 1), n, false);
        const struct part *written = model->steps[n].part;
        bool was_written = written->number < part->number;
        figures.steps_read_across_cuts += was_written && window_of(model, written)->steps == 0;
        figures.steps_read_across_windows += was_written && slice_is(written->closed_by, "window");
        figures.steps_read_after_memory_cuts +=
            was_written && slice_is(written->closed_by, "memory");
    }
}

static void check_record(struct model *model, const struct read *read, const char *name,
                         size_t latest)
{
    struct part part = read_part(model, &read->record.example, name);
    EXPECT_OF(&part, part.key == read->key && slice_is(part.closed_by, "live") && part.overlap == 0,
              "it is not a live record of key %zu", read->key);
    part.overlap = part.length; /* each step is in the output too */
    for (size_t i = 0; i < part.length; i++)
        trace("%s has step %zu, at %" PRId64, name, step_at(&part, i),
              number_at(&part.example->lists, "ts", i));
    check_steps(model, &part, read);
    EXPECT_OF(&part, part.length == 0 || is_of_session(model, latest, &part),
              "its session had ended");

    struct progress progress = {NONE, NONE, NONE, 0};
    size_t first = NONE;
    for (size_t n = latest; n != NONE && is_of_session(model, n, &part);
         n = model->steps[n].previous) {
        if (!has_step(&part, n) && !may_be_forgotten(model, &part, read, n))
            check_left_out(model, &part, read, n);
        note_label(model, n, &progress);
        first = n;
    }
    check_context(model, &part, &progress, false);
    if (rules_of(model, &part)->has_level && first != NONE)
        levels_check_read(model, &part, first, latest);
    figures.reads++;
}

static void check_no_session(const struct model *model, const char *name, size_t latest)
{
    size_t next = latest == NONE ? NONE : model->steps[latest].next;
    EXPECT(next == NONE || !is_of_session(model, next, model->steps[latest].part),
           "%s found no session between steps %zu and %zu, which are of one", name, latest, next);
    figures.reads_of_no_session++;
}

void live_check(struct model *model, const struct readers *readers, const struct erasures *erasures)
{
    for (size_t i = 0; i < readers->reads.count; i++) {
        const struct read *read = &readers->reads.items[i];
        if (erasures_touch(erasures, read->stream, read->key))
            continue;
        struct path name = path_format("_live/%s/read %zu",
                                       model->senders->scenario->streams[read->stream].name, i);
        size_t latest = find_latest_step(model, read);
        if (read->record.message.size > 0)
            check_record(model, read, name.text, latest);
        else
            check_no_session(model, name.text, latest);
    }
}
