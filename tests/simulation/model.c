#include "model.h"

#include "levels.h"
#include "live.h"
#include "windows.h"

static void check_answers(const struct senders *senders)
{
    for (size_t i = 0; i < senders->requests.count; i++) {
        const struct request *request = &senders->requests.items[i];
        bool is_stored = request->logged_version > 0;
        EXPECT(is_stored || !request->is_acknowledged, "request %zu was acknowledged and lost", i);
        EXPECT(!is_stored || request->may_be_stored, "request %zu was refused and stored", i);
        figures.unanswered_but_stored += is_stored && !request->is_acknowledged;
    }
}

/* The steps from `first` to `last`, by arrival, are the session's next. */
static void check_run(const struct model *model, const struct part *part, size_t first, size_t last,
                      size_t count, struct progress *progress)
{
    const struct rules *rules = rules_of(model, part);
    EXPECT_OF(part, count <= rules->max_steps, "it has too many steps");
    EXPECT_OF(part,
              progress->last_step == NONE || model->steps[first].previous == progress->last_step,
              "it does not go on from the part before");
    progress->first_step = progress->first_step == NONE ? first : progress->first_step;
    progress->last_step = last;
    progress->step_count += count;
    check_stretch(model, part, progress->first_step, last, progress->step_count,
                  rules->grace_ms == 0);
}

/* The parts that closed together, and were divided at gaps. */
static void check_cut(struct model *model, const struct part *parts, size_t count,
                      struct progress *progress)
{
    size_t first = NONE;
    size_t last = NONE;
    size_t before = NONE;
    size_t step_count = 0;
    for (const struct part *part = parts; part < parts + count; part++) {
        for (size_t i = 0; i < part->length; i++, step_count++) {
            size_t n = check_step(model, part, i);
            if (before != NONE)
                check_neighbours(model, part, before, n, i == 0);
            before = n;
            first = first == NONE || model->steps[n].rank < model->steps[first].rank ? n : first;
            last = last == NONE || model->steps[n].rank > model->steps[last].rank ? n : last;
            note_label(model, n, progress);
        }
    }
    if (step_count > 0)
        check_run(model, parts, first, last, step_count, progress);
    for (size_t i = 0; i < count; i++)
        check_context(model, &parts[i], progress,
                      parts[i].length >= rules_of(model, parts)->min_steps);
    figures.steps += step_count;
}

static void check_cuts(struct model *model, const struct part *parts, size_t count,
                       struct progress *progress)
{
    for (size_t i = 0, start = 0; i < count; i++) {
        if (parts[i].precedes_gap)
            continue;
        check_cut(model, parts + start, i + 1 - start, progress);
        start = i + 1;
    }
}

/* Filling in held values can make a sorted part too large for one record. Its pieces are then no
 * stretches of arrival, so they are judged as windows are. */
static bool may_be_cut_in_pieces(const struct model *model, const struct part *part)
{
    const struct rules *rules = rules_of(model, part);
    return rules->has_level && rules->is_ordered && model->senders->scenario->memory_bytes < MIB;
}

static void check_session(struct model *model, const struct part *parts, size_t count)
{
    struct progress progress = {NONE, NONE, NONE, 0};
    EXPECT_OF(&parts[count - 1], !parts[count - 1].precedes_gap, "nothing follows its gap");
    for (size_t i = 0; i < count; i++)
        EXPECT_OF(&parts[i], parts[i].number == (int64_t)i, "expected part %zu", i);
    if (rules_of(model, parts)->is_windowed || may_be_cut_in_pieces(model, parts))
        windows_check(model, parts, count, &progress);
    else
        check_cuts(model, parts, count, &progress);
    if (rules_of(model, parts)->has_level && progress.step_count > 0)
        levels_check(model, parts, count, progress.first_step);
}

/* An erase leaves holes in a session, so its steps are only checked one by one. */
static void check_erased_session(struct model *model, const struct part *parts, size_t count)
{
    for (const struct part *part = parts; part < parts + count; part++)
        for (size_t i = 0; i < part->length; i++)
            check_step(model, part, i);
}

void model_check(const struct senders *senders, const struct readers *readers,
                 const struct consumer *consumer, const struct erasures *erasures)
{
    struct model model;
    check_answers(senders);
    evidence_gather(&model, senders, consumer);
    const struct part *parts = model.parts.items;
    for (size_t end = 1, start = 0; end <= model.parts.count; end++) {
        if (end < model.parts.count && are_of_one_session(&parts[start], &parts[end]))
            continue;
        bool is_erased = erasures_touch(erasures, parts[start].stream, parts[start].key);
        (is_erased ? check_erased_session : check_session)(&model, parts + start, end - start);
        start = end;
    }
    for (size_t n = 0; n < senders->steps.count; n++) {
        if (model.steps[n].part || senders->steps.items[n].is_only_level ||
            rank_of(&model, event_of(&model, n)) == 0)
            continue;
        EXPECT(erasures_cover(erasures, senders, n),
               "step %zu was stored, and is not in the output", n);
        figures.steps_erased++;
    }
    live_check(&model, readers, erasures);
    figures.records += model.parts.count;
    evidence_release(&model);
}
