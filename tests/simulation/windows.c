#include "windows.h"

static bool is_window(const struct part *part)
{
    return slice_is(part->closed_by, "window");
}

static bool is_late(const struct part *part)
{
    return slice_is(part->closed_by, "late");
}

static void check_steps(struct model *model, const struct part *part, struct progress *progress)
{
    for (size_t i = 0; i < part->length; i++) {
        size_t n = check_step(model, part, i);
        if (i > 0 && is_late(part))
            check_order(model, part, step_at(part, i - 1), n);
        else if (i > 0)
            check_neighbours(model, part, step_at(part, i - 1), n, false);
        if (progress->first_step == NONE || arrived_before(model, n, progress->first_step))
            progress->first_step = n;
        if (progress->last_step == NONE || arrived_before(model, progress->last_step, n))
            progress->last_step = n;
    }
    progress->step_count += part->length - part->overlap;
}

static void check_length(const struct model *model, const struct part *part)
{
    const struct window *window = window_of(model, part);
    if (window->steps == 0)
        EXPECT_OF(part,
                  part->length <= rules_of(model, part)->max_steps && !is_window(part) &&
                      !is_late(part),
                  "it is not cut as a stream without a window is");
    else if (is_window(part))
        EXPECT_OF(part,
                  part->length == window->steps &&
                      (part->overlap == 0 || part->overlap == window->steps - window->stride),
                  "it has %zu steps, and overlaps by %zu", part->length, part->overlap);
    else
        EXPECT_OF(part,
                  part->overlap == 0 && (part->length < window->steps || is_late(part) ||
                                         slice_is(part->closed_by, "memory")),
                  "it should have been a window");
}

static void check_overlap(const struct model *model, const struct part *part)
{
    const struct part *earlier = model->steps[step_at(part, part->overlap - 1)].part;
    EXPECT_OF(part,
              earlier && are_of_one_session(earlier, part) && earlier->number < part->number &&
                  is_window(earlier) && earlier->length == part->length,
              "it overlaps no earlier window");
    for (size_t i = 0; i < part->overlap; i++)
        EXPECT_OF(part, step_at(part, i) == step_at(earlier, part->length - part->overlap + i),
                  "its overlap is not the end of an earlier window");
}

/* Without a window nothing is late, so what is written then may fall among earlier steps. */
static bool has_window_between(const struct model *model, const struct part *a,
                               const struct part *b)
{
    for (int64_t version = a->version; version <= b->version; version++)
        if (rules_of(model, a)->windows[version].steps == 0)
            return false;
    return true;
}

/* What the later record adds lies wholly before the earlier one, or wholly after it. */
static void check_apart(const struct model *model, const struct part *earlier,
                        const struct part *part)
{
    if (is_late(earlier) || earlier->length == 0 || !has_window_between(model, earlier, part))
        return;
    size_t first = step_at(part, part->overlap > 0 ? part->overlap - 1 : 0);
    size_t earlier_last = step_at(earlier, earlier->length - 1);
    EXPECT_OF(part,
              !sorts_before(model, part, first, earlier_last) ||
                  sorts_before(model, part, step_at(part, part->length - 1), step_at(earlier, 0)),
              "its steps lie among those of part %" PRId64, earlier->number);
}

static void check_late_step(const struct model *model, const struct part *parts,
                            const struct part *part, size_t n)
{
    bool is_after_one = false;
    bool is_before_one = false;
    for (const struct part *earlier = parts; earlier < part; earlier++) {
        if (earlier->length == 0)
            continue;
        is_after_one |= sorts_before(model, part, step_at(earlier, 0), n);
        is_before_one |= sorts_before(model, part, n, step_at(earlier, earlier->length - 1));
    }
    EXPECT_OF(part, is_after_one && is_before_one, "step %zu has no cause to be late", n);
    figures.late_steps++;
}

static void check_place(const struct model *model, const struct part *parts,
                        const struct part *part)
{
    if (part->overlap > 0)
        check_overlap(model, part);
    if (is_late(part)) {
        for (size_t i = 0; i < part->length; i++)
            check_late_step(model, parts, part, step_at(part, i));
    } else if (part->length > 0) {
        for (const struct part *earlier = parts; earlier < part; earlier++)
            check_apart(model, earlier, part);
    }
}

static void count_figures(const struct model *model, const struct part *part)
{
    bool is_rest =
        window_of(model, part)->steps > 0 && part->length > 0 && !is_window(part) && !is_late(part);
    figures.windows += is_window(part);
    figures.overlapping_windows += part->overlap > 0;
    figures.windows_by_arrival += is_window(part) && !rules_of(model, part)->is_ordered;
    figures.rests_of_runs += is_rest;
    figures.runs_ended_for_memory += is_rest && slice_is(part->closed_by, "memory");
    figures.runs_ended_by_a_reload += is_rest && slice_is(part->closed_by, "schema");
    figures.steps += part->length - part->overlap;
}

static bool ends_at_once(const struct rules *rules)
{
    for (size_t version = 1; version <= VERSIONS_MAX; version++)
        if (rules->is_ordered && rules->windows[version].wait_ms > 0)
            return false;
    return rules->grace_ms == 0;
}

void windows_check(struct model *model, const struct part *parts, size_t count,
                   struct progress *progress)
{
    const struct rules *rules = rules_of(model, parts);
    for (const struct part *part = parts; part < parts + count; part++) {
        check_length(model, part);
        check_steps(model, part, progress);
        check_place(model, parts, part);
        count_figures(model, part);
    }
    if (progress->step_count > 0)
        check_stretch(model, parts, progress->first_step, progress->last_step, progress->step_count,
                      ends_at_once(rules));
    for (const struct part *part = parts; part < parts + count; part++) {
        for (size_t i = 0; i < part->length; i++)
            note_label(model, step_at(part, i), progress);
        check_context(model, part, progress,
                      window_of(model, part)->steps > 0 ? is_window(part)
                                                        : part->length >= rules->min_steps);
    }
}
