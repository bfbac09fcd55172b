#include "levels.h"

struct levels {
    const struct model *model;
    ARRAY(size_t) rows; /* those that set the level, of this key and since its previous session */
    size_t first_step;
    size_t latest_step; /* by arrival, of those written so far */
};

static int64_t level_at(const struct part *part, size_t index)
{
    return number_at(&part->example->lists, "level", index);
}

static bool applies(const struct model *model, const struct part *part, size_t row, size_t n)
{
    const struct made_step *steps = model->senders->steps.items;
    return rules_of(model, part)->is_ordered ? steps[row].ts <= steps[n].ts
                                             : arrived_before(model, row, n);
}

static void check_held(const struct levels *levels, const struct part *part, size_t n,
                       int64_t level)
{
    const struct model *model = levels->model;
    size_t source = NONE;
    ARRAY_EACH (row, levels->rows)
        if ((int64_t)*row == level && applies(model, part, *row, n))
            source = *row;
    EXPECT_OF(part, source != NONE || level == DEFAULT_VALUE,
              "step %zu has a level that was not set for it", n);
    ARRAY_EACH (row, levels->rows) {
        bool had_arrived = !arrived_before(model, *row, levels->first_step) &&
                           !arrived_before(model, levels->latest_step, *row);
        EXPECT_OF(part,
                  !had_arrived || !applies(model, part, *row, n) ||
                      (source != NONE && !sorts_before(model, part, source, *row)),
                  "step %zu should have the level of row %zu, or a later one", n, *row);
    }
    if (source == NONE)
        return;
    figures.values_held++;
    figures.values_held_in_windows += slice_is(part->closed_by, "window");
    figures.values_held_from_no_step += model->senders->steps.items[source].is_only_level;
}

static int64_t first_written_level(const struct model *model, size_t n)
{
    const struct part *first = model->steps[n].part;
    size_t index = 0;
    while (step_at(first, index) != n)
        index++;
    return level_at(first, index);
}

static void check_part(const struct levels *levels, const struct part *part)
{
    const struct model *model = levels->model;
    for (size_t i = 0; i < part->length; i++) {
        size_t n = step_at(part, i);
        const struct part *first = model->steps[n].part;
        if (model->senders->steps.items[n].has_level) {
            EXPECT_OF(part, level_at(part, i) == (int64_t)n, "step %zu lost its own level", n);
        } else if (first == part) {
            check_held(levels, part, n, level_at(part, i));
        } else {
            EXPECT_OF(part, level_at(part, i) == first_written_level(model, n),
                      "step %zu has another level than in its first window", n);
        }
    }
}

static struct levels gather_rows(const struct model *model, const struct part *part,
                                 size_t first_step)
{
    struct levels levels = {model, .first_step = first_step, .latest_step = first_step};
    size_t before = model->steps[first_step].previous;
    for (size_t n = 0; n < model->senders->steps.count; n++)
        if (model->senders->steps.items[n].has_level && belongs(model, event_of(model, n), part) &&
            (before == NONE || arrived_before(model, before, n)))
            ARRAY_ADD(levels.rows, n);
    return levels;
}

void levels_check(const struct model *model, const struct part *parts, size_t count,
                  size_t first_step)
{
    struct levels levels = gather_rows(model, parts, first_step);
    for (const struct part *part = parts; part < parts + count; part++) {
        for (size_t i = 0; i < part->length; i++)
            if (arrived_before(model, levels.latest_step, step_at(part, i)))
                levels.latest_step = step_at(part, i);
        check_part(&levels, part);
    }
    free(levels.rows.items);
}

void levels_check_read(const struct model *model, const struct part *part, size_t first_step,
                       size_t latest_step)
{
    struct levels levels = gather_rows(model, part, first_step);
    levels.latest_step = latest_step;
    for (size_t i = 0; i < part->length; i++) {
        size_t n = step_at(part, i);
        if (level_at(part, i) == first_written_level(model, n))
            continue;
        EXPECT_OF(part, model->steps[n].part->number >= part->number,
                  "step %zu has another level than it was written with", n);
        check_held(&levels, part, n, level_at(part, i));
    }
    free(levels.rows.items);
}
