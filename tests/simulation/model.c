#include "model.h"

/* Where an event stands among those of its stream and key. */
struct event_place {
    size_t rank; /* from 1; 0 if it never arrived */
    size_t ends_before;
};

struct step_place {
    size_t rank; /* from 0 */
    size_t previous;
    size_t next;
    bool is_published;
};

/* A record, as far as it is needed to find its session. */
struct part {
    const struct example *example;
    const char *path;
    size_t stream;
    size_t key;
    int64_t session;
    int64_t number;
    int64_t version;
    size_t length;
    bool precedes_gap;
};

struct model {
    const struct senders *senders;
    struct event_place *events;
    struct step_place *steps;
    ARRAY(struct part) parts;
};

/* What is known of a session from its parts so far. Each is a step or an event, or NONE. */
struct progress {
    size_t first_step;
    size_t last_step;
    size_t last_labelled;
};

#define EXPECT_OF(part, condition, format, ...)                                                    \
    EXPECT(condition, "%s, key %zu, part %" PRId64 ": " format, (part)->path, (part)->key,         \
           (part)->number, ##__VA_ARGS__)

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

struct timeline {
    size_t events;
    size_t ends;
    size_t steps;
    size_t last_step;
};

static void place_event(struct model *model, size_t index, struct timeline *timeline)
{
    const struct sent_event *event = &model->senders->events.items[index];
    model->events[index] = (struct event_place){++timeline->events, timeline->ends};
    timeline->ends += event->ends;
    for (size_t n = event->first_step; n < event->first_step + event->step_count; n++) {
        size_t previous = timeline->steps > 0 ? timeline->last_step : NONE;
        model->steps[n] = (struct step_place){timeline->steps++, previous, NONE, false};
        if (previous != NONE)
            model->steps[previous].next = n;
        timeline->last_step = n;
    }
}

static void place_events(struct model *model)
{
    const struct senders *senders = model->senders;
    struct timeline *timelines =
        alloc_zeroed((senders->scenario->keys + 1) * STREAMS_MAX, sizeof *timelines);
    for (size_t i = 0; i < senders->arrivals.count; i++) {
        const struct request *request = &senders->requests.items[senders->arrivals.items[i]];
        for (size_t j = request->first_event; j < request->first_event + request->event_count; j++)
            place_event(model, j,
                        &timelines[senders->events.items[j].key * STREAMS_MAX + request->stream]);
    }
    free(timelines);
}

static const Tf__Feature *feature_at(const struct columns *columns, const char *name, size_t index)
{
    const struct column *column = columns_find(columns, slice_of_text(name));
    EXPECT(column && index < column->count && example_value_count(column->features[index]) == 1,
           "a record lacks value %zu of %s", index, name);
    return column->features[index];
}

static int64_t number_at(const struct columns *columns, const char *name, size_t index)
{
    return feature_at(columns, name, index)->int64_list->value[0];
}

static struct slice text_at(const struct columns *columns, const char *name, size_t index)
{
    return example_slice(feature_at(columns, name, index)->bytes_list->value[0]);
}

static bool is_incomplete(const char *path)
{
    return path[0] == '_';
}

static struct part read_part(const struct example *example, const char *path)
{
    const struct columns *context = &example->context;
    struct part part = {
        .example = example,
        .path = path,
        .stream = (size_t)((is_incomplete(path) ? strchr(path, '/')[1] : path[0]) - 'a'),
        .session = number_at(context, "seqd_session", 0),
        .number = number_at(context, "seqd_part", 0),
        .version = number_at(context, "seqd_schema_version", 0),
        .length = (size_t)number_at(context, "seqd_length", 0),
        .precedes_gap = slice_is(text_at(context, "seqd_closed_by", 0), "gap"),
    };
    struct slice key = text_at(context, "key", 0);
    for (size_t i = 0; i < key.size; i++)
        part.key = 10 * part.key + key.data[i] - '0';
    for (size_t i = 0; i < example->lists.count; i++)
        EXPECT_OF(&part, example->lists.items[i].count == part.length, "its lists are not aligned");
    return part;
}

static int compare_sessions(const struct part *a, const struct part *b)
{
    if (a->stream != b->stream)
        return COMPARE(a->stream, b->stream);
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->session, b->session);
}

static int compare_parts(const void *first, const void *second)
{
    const struct part *a = first;
    const struct part *b = second;
    int order = compare_sessions(a, b);
    return order != 0 ? order : COMPARE(a->number, b->number);
}

static void read_parts(struct model *model, const struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->records.count; i++) {
        const struct record *record = &consumer->records.items[i];
        struct part part = read_part(&record->example, consumer->files.items[record->file].path);
        if (i > 0 && record[-1].file == record->file)
            EXPECT_OF(&part, model->parts.items[i - 1].version == part.version,
                      "the file holds two versions");
        ARRAY_ADD(model->parts, part);
    }
    ARRAY_SORT(model->parts, compare_parts);
}

static const struct rules *rules_of(const struct model *model, const struct part *part)
{
    return &model->senders->scenario->streams[part->stream];
}

static const struct request *request_of(const struct model *model, size_t event)
{
    return &model->senders->requests.items[model->senders->events.items[event].request];
}

static size_t event_of(const struct model *model, size_t step)
{
    return model->senders->steps.items[step].event;
}

static bool belongs(const struct model *model, size_t event, const struct part *part)
{
    return event < model->senders->events.count && model->events[event].rank > 0 &&
           model->senders->events.items[event].key == part->key &&
           request_of(model, event)->stream == part->stream;
}

/* A step that an older version took in may have passed through one without `extra`. */
static void check_extra(const struct model *model, const struct part *part, size_t index, size_t n)
{
    int64_t sent_version = (int64_t)request_of(model, event_of(model, n))->logged_version;
    const struct columns *lists = &part->example->lists;
    EXPECT_OF(part, part->version >= sent_version, "step %zu is of a later version", n);
    EXPECT_OF(part, lists->count == 3U + version_has_extra(part->version), "wrong features");
    if (!version_has_extra(part->version))
        return;
    int64_t extra = number_at(lists, "extra", index);
    EXPECT_OF(part,
              extra == DEFAULT_VALUE ? part->version > sent_version
                                     : extra == (int64_t)n && version_has_extra(sent_version),
              "step %zu has the wrong extra", n);
}

/* Returns which step it is. */
static size_t check_step(struct model *model, const struct part *part, size_t index)
{
    const struct columns *lists = &part->example->lists;
    size_t n = (size_t)number_at(lists, "n", index);
    EXPECT_OF(part, n < model->senders->steps.count && belongs(model, event_of(model, n), part),
              "step %zu was never stored for this key", n);
    EXPECT_OF(part, !model->steps[n].is_published, "step %zu is in the output twice", n);
    model->steps[n].is_published = true;

    const struct sent_step *step = &model->senders->steps.items[n];
    struct slice pad = text_at(lists, "pad", index);
    bool is_intact = number_at(lists, "ts", index) == step->ts && pad.size == step->pad_size;
    for (size_t i = 0; i < pad.size; i++)
        is_intact &= pad.data[i] == pad_letter(n, i);
    EXPECT_OF(part, is_intact, "step %zu is not as it was sent", n);
    check_extra(model, part, index, n);
    return n;
}

static void check_neighbours(const struct model *model, const struct part *part, size_t before,
                             size_t n, bool is_divided)
{
    const struct rules *rules = rules_of(model, part);
    const struct sent_step *steps = model->senders->steps.items;
    int64_t rise = rules->is_ordered ? steps[n].ts - steps[before].ts : 0;
    EXPECT_OF(part, rise > 0 || (rise == 0 && model->steps[n].rank > model->steps[before].rank),
              "step %zu is out of order", n);
    EXPECT_OF(part, is_divided == (rules->gap > 0 && rise > (int64_t)rules->gap),
              "the gap before step %zu is wrong", n);
}

static size_t rank_of(const struct model *model, size_t event)
{
    return event == NONE ? 0 : model->events[event].rank;
}

/* The label is the latest that had arrived. Events without steps leave open just when that was, so
 * it is held between the events of the steps around the cut. */
static void check_context(const struct model *model, const struct part *part,
                          const struct progress *progress)
{
    const struct rules *rules = rules_of(model, part);
    const struct columns *context = &part->example->context;
    bool is_written = columns_find(context, slice_of_text("label")) != NULL;
    EXPECT_OF(part, is_written || rules->needs_label, "the label has no default");
    EXPECT_OF(part, is_incomplete(part->path) == (!is_written || part->length < rules->min_steps),
              "it is in the wrong folder");
    int64_t value = is_written ? number_at(context, "label", 0) : DEFAULT_VALUE;
    size_t label = value == DEFAULT_VALUE ? NONE : (size_t)value;
    EXPECT_OF(part,
              label == NONE ||
                  (belongs(model, label, part) && model->senders->events.items[label].has_label),
              "its label was never sent");
    EXPECT_OF(part, rank_of(model, label) >= rank_of(model, progress->last_labelled),
              "its label is stale");
    if (label == NONE || progress->first_step == NONE)
        return;
    size_t before = model->steps[progress->first_step].previous;
    size_t after = model->steps[progress->last_step].next;
    EXPECT_OF(part,
              before == NONE || rank_of(model, label) > rank_of(model, event_of(model, before)),
              "its label is an earlier session's");
    EXPECT_OF(part,
              after == NONE || rank_of(model, label) <= rank_of(model, event_of(model, after)),
              "its label arrived after it closed");
}

/* The steps from `first` to `last`, by arrival, are the session's next. */
static void check_run(const struct model *model, const struct part *part, size_t first, size_t last,
                      size_t count, struct progress *progress)
{
    const struct rules *rules = rules_of(model, part);
    EXPECT_OF(part, count <= rules->max_steps, "it has too many steps");
    EXPECT_OF(part, model->steps[last].rank - model->steps[first].rank + 1 == count,
              "steps are missing between %zu and %zu", first, last);
    EXPECT_OF(part,
              progress->last_step == NONE || model->steps[first].previous == progress->last_step,
              "it does not go on from the part before");
    progress->first_step = progress->first_step == NONE ? first : progress->first_step;
    progress->last_step = last;
    EXPECT_OF(part,
              rules->grace_ms > 0 ||
                  model->events[event_of(model, progress->first_step)].ends_before ==
                      model->events[event_of(model, last)].ends_before,
              "the session goes on after its end");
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
            size_t event = event_of(model, n);
            if (before != NONE)
                check_neighbours(model, part, before, n, i == 0);
            before = n;
            first = first == NONE || model->steps[n].rank < model->steps[first].rank ? n : first;
            last = last == NONE || model->steps[n].rank > model->steps[last].rank ? n : last;
            if (model->senders->events.items[event].has_label &&
                rank_of(model, event) > rank_of(model, progress->last_labelled))
                progress->last_labelled = event;
        }
    }
    if (step_count > 0)
        check_run(model, parts, first, last, step_count, progress);
    for (size_t i = 0; i < count; i++)
        check_context(model, &parts[i], progress);
    figures.steps += step_count;
}

static void check_session(struct model *model, const struct part *parts, size_t count)
{
    struct progress progress = {NONE, NONE, NONE};
    EXPECT_OF(&parts[count - 1], !parts[count - 1].precedes_gap, "nothing follows its gap");
    for (size_t i = 0, start = 0; i < count; i++) {
        EXPECT_OF(&parts[i], parts[i].number == (int64_t)i, "expected part %zu", i);
        if (parts[i].precedes_gap)
            continue;
        check_cut(model, parts + start, i + 1 - start, &progress);
        start = i + 1;
    }
}

void model_check(const struct senders *senders, const struct consumer *consumer)
{
    struct model model = {
        .senders = senders,
        .events = alloc_zeroed(senders->events.count + 1, sizeof *model.events),
        .steps = alloc_zeroed(senders->steps.count + 1, sizeof *model.steps),
    };
    check_answers(senders);
    place_events(&model);
    read_parts(&model, consumer);
    const struct part *parts = model.parts.items;
    for (size_t end = 1, start = 0; end <= model.parts.count; end++) {
        if (end < model.parts.count && compare_sessions(&parts[start], &parts[end]) == 0)
            continue;
        check_session(&model, parts + start, end - start);
        start = end;
    }
    for (size_t n = 0; n < senders->steps.count; n++)
        EXPECT(model.steps[n].is_published || rank_of(&model, event_of(&model, n)) == 0,
               "step %zu was stored, and is not in the output", n);
    figures.records += model.parts.count;
    free(model.events);
    free(model.steps);
    free(model.parts.items);
}
