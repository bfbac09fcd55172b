#include "tools/infer/steps_guess.h"

#include "tools/infer/field_name.h"
#include "util/alloc.h"
#include "util/text.h"

/* What is known of a member that is a list of objects. */
struct list_use {
    size_t events;
    size_t tokens;
    size_t pair_tokens;
};

/* What the events of a body have shown. */
struct steps_survey {
    struct intern_table lists;    /* a struct list_use for each name */
    struct intern_table sessions; /* their keys */
    size_t events;                /* without those that have `_end` */
    bool has_own_steps;
    bool repeats_session;
    bool has_time;
};

/* Adds the value that looks most like the open event's session key to `seen`, and tells whether it
 * was there already. */
static bool repeats_session(struct json_events *events, struct intern_table *seen)
{
    struct slice key = {0};
    size_t best_rank = FIELD_NAME_KEY_WEAK;
    struct json_cursor cursor = json_events_enter(events, JSON_ROOT);
    for (struct json_item member; json_cursor_next(&cursor, &member);) {
        char *name = alloc_text_of(member.key);
        bool is_container = member.value.kind == VALUE_LIST || member.value.kind == VALUE_OBJECT;
        size_t rank = is_container ? 0 : field_name_key_rank(name);
        key = rank > best_rank ? member.value.text : key;
        best_rank = MAX(rank, best_rank);
        free(name);
    }
    if (!key.data || json_events_has_end(events))
        return false;
    size_t known = seen->count;
    intern_table_add(seen, key);
    return seen->count == known;
}

static void survey_event(struct steps_survey *survey, struct json_events *events)
{
    struct value own_steps = json_events_member(events, STEPS_FIELD);
    survey->has_own_steps |= value_is_given(&own_steps);
    survey->repeats_session |= repeats_session(events, &survey->sessions);
    survey->events += !json_events_has_end(events);
    struct json_cursor cursor = json_events_enter(events, JSON_ROOT);
    for (struct json_item member; json_cursor_next(&cursor, &member);) {
        struct slice key = member.key;
        survey->has_time = survey->has_time || field_name_suggests_time(text_excerpt(key).text);
        if (key.size == 0 || key.data[0] == '_' || !json_events_are_objects(events, member.value))
            continue;
        struct list_use *use = intern_table_add(&survey->lists, key);
        size_t tokens = cursor.at - member.value.position;
        use->events++;
        use->tokens += tokens > 2 ? tokens : 0; /* an empty list counts for nothing */
        use->pair_tokens += json_events_are_pairs(events, member.value) ? tokens : 0;
    }
}

static bool events_are_steps(const struct steps_survey *survey)
{
    for (size_t i = 0; survey->has_time && i < survey->lists.count; i++) {
        const struct list_use *use = intern_table_item(&survey->lists, i);
        if (use->tokens > 0 && use->pair_tokens == use->tokens && use->events >= survey->events)
            return true;
    }
    return survey->repeats_session;
}

/* Empty if no member will do. */
static struct slice choose_list(const struct steps_survey *survey)
{
    bool are_steps = events_are_steps(survey);
    struct slice chosen = {0};
    size_t most_tokens = 0;
    for (size_t i = 0; i < survey->lists.count && !survey->has_own_steps; i++) {
        const struct list_use *use = intern_table_item(&survey->lists, i);
        struct slice key = intern_table_key(&survey->lists, i);
        bool is_believed = (!are_steps && use->pair_tokens != use->tokens) ||
                           slice_is(key, "events") || slice_is(key, "steps");
        if (is_believed && use->events >= survey->events && use->tokens > most_tokens) {
            most_tokens = use->tokens;
            chosen = key;
        }
    }
    return chosen;
}

bool steps_guess(struct json_events *events, struct slice body, uint64_t line)
{
    struct steps_survey survey = {.lists.item_size = sizeof(struct list_use),
                                  .sessions.item_size = 1};
    struct splitter splitter;
    struct piece piece;
    struct error ignored;
    split_begin(&splitter, body);
    while (json_events_open_next(events, &splitter, body, line, &piece, &ignored) == SPLIT_PIECE)
        survey_event(&survey, events);
    struct slice chosen = choose_list(&survey);
    if (chosen.size > 0) {
        free(events->sample->steps_at);
        events->sample->steps_at = alloc_text_of(chosen);
    }
    bool has_events = survey.events > 0 || survey.lists.count > 0;
    intern_table_release(&survey.sessions);
    intern_table_release(&survey.lists);
    return has_events;
}
