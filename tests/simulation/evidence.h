/* The evidence that the model goes by: the order in which events arrived, and the records, session
 * by session. Here too are the checks that every record must pass, with a window or without. */
#pragma once

#include "consumer.h"
#include "senders.h"

/* Where an event stands among those of its stream and key. */
struct event_place {
    size_t rank; /* from 1; 0 if it never arrived */
    size_t ends_before;
};

struct step_place {
    size_t rank; /* from 0 */
    size_t previous;
    size_t next;
    const struct part *part; /* the first that has it, or NULL */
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
    size_t overlap;
    struct slice closed_by;
    bool precedes_gap;
};

struct model {
    const struct senders *senders;
    struct event_place *events;
    struct step_place *steps;
    ARRAY(struct part) parts;
};

/* What is known of a session from its parts so far. Steps and events may be NONE. */
struct progress {
    size_t first_step;
    size_t last_step;
    size_t last_labelled; /* an event */
    size_t step_count;
};

#define EXPECT_OF(part, condition, format, ...)                                                    \
    EXPECT(condition, "%s, key %zu, part %" PRId64 ": " format, (part)->path, (part)->key,         \
           (part)->number, ##__VA_ARGS__)

void evidence_gather(struct model *model, const struct senders *senders,
                     const struct consumer *consumer);
void evidence_release(struct model *model);

/* `path` names the stream, and must outlive the part. */
struct part read_part(const struct model *model, const struct example *example, const char *path);
bool are_of_one_session(const struct part *a, const struct part *b);
int64_t number_at(const struct columns *columns, const char *name, size_t index);

/* Checks that a step is as it was sent and, unless it is overlap, new. Returns which step it is. */
size_t check_step(struct model *model, const struct part *part, size_t index);
void check_order(const struct model *model, const struct part *part, size_t before, size_t n);
/* Checks their order too. */
void check_neighbours(const struct model *model, const struct part *part, size_t before, size_t n,
                      bool is_divided);
/* Takes note of the label that came with a step, if any did. */
void note_label(const struct model *model, size_t n, struct progress *progress);
/* `is_whole` is false if the record's steps alone put it under _incomplete. */
void check_context(const struct model *model, const struct part *part,
                   const struct progress *progress, bool is_whole);
/* Checks that the steps from `first` to `last`, by arrival, are `count`, and that no end is among
 * them if `ends_at_once`. */
void check_stretch(const struct model *model, const struct part *part, size_t first, size_t last,
                   size_t count, bool ends_at_once);

static inline const struct rules *rules_of(const struct model *model, const struct part *part)
{
    return &model->senders->scenario->streams[part->stream];
}

static inline const struct request *request_of(const struct model *model, size_t event)
{
    return &model->senders->requests.items[model->senders->events.items[event].request];
}

static inline size_t event_of(const struct model *model, size_t step)
{
    return model->senders->steps.items[step].event;
}

static inline bool belongs(const struct model *model, size_t event, const struct part *part)
{
    return event < model->senders->events.count && model->events[event].rank > 0 &&
           model->senders->events.items[event].key == part->key &&
           request_of(model, event)->stream == part->stream;
}

static inline size_t rank_of(const struct model *model, size_t event)
{
    return event == NONE ? 0 : model->events[event].rank;
}

static inline size_t step_at(const struct part *part, size_t index)
{
    return (size_t)number_at(&part->example->lists, "n", index);
}

static inline const struct window *window_of(const struct model *model, const struct part *part)
{
    return &rules_of(model, part)->windows[part->version];
}

/* Of two rows of one stream and key. */
static inline bool arrived_before(const struct model *model, size_t a, size_t b)
{
    size_t a_rank = rank_of(model, event_of(model, a));
    size_t b_rank = rank_of(model, event_of(model, b));
    return a_rank != b_rank ? a_rank < b_rank : a < b;
}

/* The same in the order of their session. */
static inline bool sorts_before(const struct model *model, const struct part *part, size_t a,
                                size_t b)
{
    const struct made_step *steps = model->senders->steps.items;
    return rules_of(model, part)->is_ordered && steps[a].ts != steps[b].ts
               ? steps[a].ts < steps[b].ts
               : arrived_before(model, a, b);
}
