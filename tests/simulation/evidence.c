#include "evidence.h"

struct timeline {
    size_t events;
    size_t ends;
    size_t steps;
    size_t last_step;
};

static void place_event(struct model *model, size_t index, struct timeline *timeline)
{
    const struct made_event *event = &model->senders->events.items[index];
    model->events[index] = (struct event_place){++timeline->events, timeline->ends};
    timeline->ends += event->ends;
    for (size_t n = event->first_step; n < event->first_step + event->step_count; n++) {
        if (model->senders->steps.items[n].is_only_level)
            continue;
        size_t previous = timeline->steps > 0 ? timeline->last_step : NONE;
        model->steps[n] = (struct step_place){timeline->steps++, previous, NONE, NULL};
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

static const struct values *feature_at(const struct columns *columns, const char *name,
                                       size_t index)
{
    const struct column *column = columns_find(columns, slice_of_text(name));
    EXPECT(column && index < column->count && column->features[index].count == 1,
           "a record lacks value %zu of %s", index, name);
    return &column->features[index];
}

int64_t number_at(const struct columns *columns, const char *name, size_t index)
{
    return feature_at(columns, name, index)->integers[0];
}

static struct slice text_at(const struct columns *columns, const char *name, size_t index)
{
    return feature_at(columns, name, index)->strings[0];
}

static bool is_incomplete(const char *path)
{
    return path[0] == '_';
}

struct part read_part(const struct model *model, const struct example *example, const char *path)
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
        .closed_by = text_at(context, "seqd_closed_by", 0),
    };
    part.precedes_gap = slice_is(part.closed_by, "gap");
    bool has_overlap = columns_find(context, slice_of_text("seqd_overlap")) != NULL;
    EXPECT_OF(&part, has_overlap == (window_of(model, &part)->steps > 0),
              "seqd_overlap does not go with its window");
    part.overlap = has_overlap ? (size_t)number_at(context, "seqd_overlap", 0) : 0;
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
        struct part part =
            read_part(model, &record->example, consumer->files.items[record->file].path);
        if (i > 0 && record[-1].file == record->file)
            EXPECT_OF(&part, model->parts.items[i - 1].version == part.version,
                      "the file holds two versions");
        ARRAY_ADD(model->parts, part);
    }
    ARRAY_SORT(model->parts, compare_parts);
}

void evidence_gather(struct model *model, const struct senders *senders,
                     const struct consumer *consumer)
{
    *model = (struct model){
        .senders = senders,
        .events = alloc_zeroed(senders->events.count + 1, sizeof *model->events),
        .steps = alloc_zeroed(senders->steps.count + 1, sizeof *model->steps),
    };
    place_events(model);
    read_parts(model, consumer);
}

void evidence_release(struct model *model)
{
    free(model->events);
    free(model->steps);
    free(model->parts.items);
}

bool are_of_one_session(const struct part *a, const struct part *b)
{
    return compare_sessions(a, b) == 0;
}

/* A step that an older version took in may have passed through one without `extra`. */
static void check_extra(const struct model *model, const struct part *part, size_t index, size_t n)
{
    int64_t sent_version = (int64_t)request_of(model, event_of(model, n))->logged_version;
    const struct columns *lists = &part->example->lists;
    EXPECT_OF(part, part->version >= sent_version, "step %zu is of a later version", n);
    EXPECT_OF(part,
              lists->count ==
                  3U + version_has_extra(part->version) + rules_of(model, part)->has_level,
              "wrong features");
    if (!version_has_extra(part->version))
        return;
    int64_t extra = number_at(lists, "extra", index);
    EXPECT_OF(part,
              extra == DEFAULT_VALUE ? part->version > sent_version
                                     : extra == (int64_t)n && version_has_extra(sent_version),
              "step %zu has the wrong extra", n);
}

size_t check_step(struct model *model, const struct part *part, size_t index)
{
    const struct columns *lists = &part->example->lists;
    size_t n = step_at(part, index);
    EXPECT_OF(part, n < model->senders->steps.count && belongs(model, event_of(model, n), part),
              "step %zu was never stored for this key", n);
    if (index >= part->overlap) {
        EXPECT_OF(part, !model->steps[n].part, "step %zu is in the output twice", n);
        model->steps[n].part = part;
    }

    const struct made_step *step = &model->senders->steps.items[n];
    struct slice pad = text_at(lists, "pad", index);
    bool is_intact = number_at(lists, "ts", index) == step->ts && pad.size == step->pad_size;
    for (size_t i = 0; i < pad.size; i++)
        is_intact &= pad.data[i] == pad_letter(n, i);
    EXPECT_OF(part, is_intact, "step %zu is not as it was sent", n);
    check_extra(model, part, index, n);
    return n;
}

void check_order(const struct model *model, const struct part *part, size_t before, size_t n)
{
    EXPECT_OF(part, sorts_before(model, part, before, n), "step %zu is out of order", n);
}

void check_neighbours(const struct model *model, const struct part *part, size_t before, size_t n,
                      bool is_divided)
{
    const struct rules *rules = rules_of(model, part);
    const struct made_step *steps = model->senders->steps.items;
    int64_t rise = rules->is_ordered ? steps[n].ts - steps[before].ts : 0;
    check_order(model, part, before, n);
    EXPECT_OF(part, is_divided == (rules->gap > 0 && rise > (int64_t)rules->gap),
              "the gap before step %zu is wrong", n);
}

void note_label(const struct model *model, size_t n, struct progress *progress)
{
    size_t event = event_of(model, n);
    if (model->senders->events.items[event].has_label &&
        rank_of(model, event) > rank_of(model, progress->last_labelled))
        progress->last_labelled = event;
}

/* The label is the latest that had arrived. Events without steps leave open just when that was, so
 * it is held between the events of the steps around the cut. */
void check_context(const struct model *model, const struct part *part,
                   const struct progress *progress, bool is_whole)
{
    const struct rules *rules = rules_of(model, part);
    const struct columns *context = &part->example->context;
    bool is_written = columns_find(context, slice_of_text("label")) != NULL;
    EXPECT_OF(part, is_written || rules->needs_label, "the label has no default");
    EXPECT_OF(part, is_incomplete(part->path) == (!is_written || !is_whole),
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

void check_stretch(const struct model *model, const struct part *part, size_t first, size_t last,
                   size_t count, bool ends_at_once)
{
    EXPECT_OF(part, model->steps[last].rank - model->steps[first].rank + 1 == count,
              "steps are missing between %zu and %zu", first, last);
    EXPECT_OF(part,
              !ends_at_once || model->events[event_of(model, first)].ends_before ==
                                   model->events[event_of(model, last)].ends_before,
              "the session goes on after its end");
}
