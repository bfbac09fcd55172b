/* Windows and held values, on seeded cases:
 *
 *   script   makes a case from a seed          model     says which records it must give
 *   driver   runs it through the engine        promise   says what must hold if memory is short
 *
 * Every case also runs through a second engine, which is now and then restored from a dump.
 * That one changes over to version 2 of the rules on the way, which must not matter to a lone
 * stream. SEEDS="FIRST COUNT" in the environment runs other seeds, and counts what they met. */
#include <stdio.h>

#include "driver.h"
#include "model.h"
#include "promise.h"
#include "support/unit.h"

/* This many seeds are sure to come across every situation. */
#define USUAL_SEEDS 300

struct trial {
    uint64_t seed;
    struct dice dice;
    struct script script;
    struct entries entries;
    struct driver engine;
    struct driver restored;
    size_t action;
    const struct settings *settings;
};

/* Check's own assertions write to a file each time that they pass, which is too slow here. */
#define EXPECT(trial, condition, format, ...)                                                      \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg("seed %" PRIu64 ", action %zu: " format, (trial)->seed, (trial)->action,  \
                         ##__VA_ARGS__);                                                           \
    } while (0)

static void describe(struct buffer *text, const struct record *record)
{
    buffer_format(text,
                  "\n  key %zu, session %" PRId64 ", part %" PRIu64 ", version %" PRIu64
                  ", label %" PRId64 ", overlap %zu, %s%s:",
                  record->key, record->session, record->part, record->version, record->label,
                  record->overlap, close_reason_name(record->closed_by),
                  record->is_incomplete ? ", incomplete" : "");
    ARRAY_EACH (step, record->steps)
        buffer_format(text, " %zu@%" PRId64 "(%" PRId64 ",%" PRId64 ",%" PRId64 ")", step->n,
                      step->place, step->values[0], step->values[1], step->values[2]);
}

/* The records of the latest action: key by key, or else in the order in which they were written. */
static struct buffer describe_latest(const struct records *records, size_t action, bool is_by_key)
{
    struct buffer text = {0};
    size_t first = records->all.count;
    while (first > 0 && records->all.items[first - 1].action == action)
        first--;
    for (size_t key = 0; key < (is_by_key ? KEYS_MAX : 1); key++)
        for (size_t i = first; i < records->all.count; i++)
            if (!is_by_key || records->all.items[i].key == key)
                describe(&text, &records->all.items[i]);
    return text;
}

static void expect_same_records(const struct trial *trial, const struct records *other,
                                const char *name, bool is_by_key)
{
    struct buffer ours = describe_latest(&trial->engine.records, trial->action, is_by_key);
    struct buffer theirs = describe_latest(other, trial->action, is_by_key);
    bool are_same = slice_equal(buffer_slice(&ours), buffer_slice(&theirs));
    if (!are_same)
        fprintf(stderr, "the engine wrote:%s\n%s wrote:%s\n", buffer_text(&ours), name,
                buffer_text(&theirs));
    EXPECT(trial, are_same, "%s wrote other records", name);
    buffer_free(&ours);
    buffer_free(&theirs);
}

static void expect_same_counts(const struct trial *trial, struct counts other, const char *name)
{
#define X(count)                                                                                   \
    EXPECT(trial, trial->engine.counts.count == other.count,                                       \
           #count " is %" PRIu64 ", and %" PRIu64 " in %s", trial->engine.counts.count,            \
           other.count, name);
    COUNTS(X)
    GAUGES(X)
#undef X
}

/* Restoring parses every version of the stream, which would soon take most of the time. */
static bool wants_dump(struct trial *trial)
{
    return dice_one_in(&trial->dice, 20 + 4 * trial->settings->version);
}

static void check_restored(const struct trial *trial)
{
    const struct sessions *a = trial->engine.sessions;
    const struct sessions *b = trial->restored.sessions;
    expect_same_records(trial, &trial->restored.records, "the restored engine", false);
    expect_same_counts(trial, trial->restored.counts, "the restored engine");
    EXPECT(trial, sessions_memory_bytes(a) == sessions_memory_bytes(b),
           "the restored engine counts other memory");
    EXPECT(trial, sessions_next_due_ms(a) == sessions_next_due_ms(b),
           "the restored engine wants another tick");
    /* The largest context may be that of a session which ended before the dump. */
    struct prospect ours = sessions_prospect(a);
    struct prospect theirs = sessions_prospect(b);
    EXPECT(trial,
           ours.files == theirs.files &&
               (ours.bytes == theirs.bytes ||
                ours.largest_context_bytes > theirs.largest_context_bytes),
           "the restored engine foresees other output");
}

static void check_budgets(struct trial *trial)
{
    const struct sessions *sessions = trial->engine.sessions;
    EXPECT(trial,
           sessions_memory_bytes(sessions) <=
               trial->settings->memory_bytes / sessions_rules(sessions)->state_divisor,
           "the memory is over its budget");
    if (!wants_dump(trial))
        return;
    uint64_t foreseen = sessions_prospect(sessions).bytes;
    uint64_t written = driver_weigh_flush(&trial->engine);
    EXPECT(trial, foreseen >= written, "a flush writes %" PRIu64 " bytes, not %" PRIu64, written,
           foreseen);
}

static void take_action(struct trial *trial)
{
    const struct action *action = &trial->script.actions.items[trial->action];
    uint64_t due_ms = sessions_next_due_ms(trial->engine.sessions);
    size_t records_before = trial->engine.records.all.count;
    if (action->kind == ACTION_RELOAD)
        trial->settings = &trial->script.settings.items[action->settings];
    driver_apply(&trial->engine, &trial->entries, trial->action);
    driver_apply(&trial->restored, &trial->entries, trial->action);
    if (wants_dump(trial))
        driver_restore(&trial->restored);
    if (trial->action == trial->seed % trial->script.actions.count)
        driver_change_rules(&trial->restored, 2);
    check_restored(trial);
    check_budgets(trial);
    if (action->kind != ACTION_TICK)
        return;
    /* A server that is left alone ticks only when the engine asks. */
    EXPECT(trial, action->elapsed_ms >= due_ms || trial->engine.records.all.count == records_before,
           "something was due sooner than the engine said");
    EXPECT(trial, sessions_next_due_ms(trial->engine.sessions) > 0, "the tick left something due");
}

static void begin_trial(struct trial *trial, uint64_t seed, bool is_pressed)
{
    *trial = (struct trial){.seed = seed, .dice = {~seed}};
    script_make(&trial->script, seed, is_pressed);
    entries_make(&trial->entries, &trial->script);
    driver_init(&trial->engine, &trial->script);
    driver_init(&trial->restored, &trial->script);
}

static void end_trial(struct trial *trial)
{
    struct sessions *sessions = trial->engine.sessions;
    struct session_stats stats;
    sessions_stats(sessions, 0, &stats);
    EXPECT(trial, sessions_memory_bytes(sessions) == stats.ids * sessions_rules(sessions)->id_bytes,
           "memory is counted for sessions that have ended");
    EXPECT(trial, sessions_prospect(sessions).bytes + stats.steps_open + stats.runs_open == 0,
           "something is left of sessions that have ended");
    driver_release(&trial->engine);
    driver_release(&trial->restored);
    entries_release(&trial->entries);
    script_release(&trial->script);
}

struct seeds {
    uint64_t first;
    uint64_t count;
};

static struct seeds chosen_seeds(void)
{
    char *text = getenv("SEEDS");
    if (!text)
        return (struct seeds){1, USUAL_SEEDS};
    uint64_t first = strtoull(text, &text, 10);
    return (struct seeds){first, strtoull(text, NULL, 10)};
}

static void compare_with_model(uint64_t seed, struct situations *met)
{
    struct trial trial;
    begin_trial(&trial, seed, false);
    struct records expected = {0};
    struct model *model = model_new(&trial.script, &expected, met);
    for (; trial.action < trial.script.actions.count; trial.action++) {
        take_action(&trial);
        model_apply(model, trial.action);
        expect_same_records(&trial, &expected, "the model", true);
        expect_same_counts(&trial, model_counts(model), "the model");
    }
    model_free(model);
    records_release(&expected);
    end_trial(&trial);
}

START_TEST(the_engine_writes_the_records_of_the_model_at_the_same_moments)
{
    struct seeds seeds = chosen_seeds();
    struct situations met = {0};
    for (uint64_t i = 0; i < seeds.count; i++)
        compare_with_model(seeds.first + i, &met);
#define X(name)                                                                                    \
    if (getenv("SEEDS"))                                                                           \
        printf("%10" PRIu64 " %s\n", met.name, #name);                                             \
    ck_assert_msg(met.name > 0 || seeds.count < USUAL_SEEDS, "no seed met %s", #name);
    SITUATIONS(X)
#undef X
    fflush(stdout);
}
END_TEST

START_TEST(the_promise_holds_when_memory_is_short)
{
    struct seeds seeds = chosen_seeds();
    uint64_t closed[CLOSE_REASON_COUNT] = {0};
    for (uint64_t i = 0; i < seeds.count; i++) {
        struct trial trial;
        begin_trial(&trial, seeds.first + i, true);
        for (; trial.action < trial.script.actions.count; trial.action++)
            take_action(&trial);
        promise_check(&trial.script, &trial.engine.records, trial.seed);
        ARRAY_EACH (record, trial.engine.records.all)
            closed[record->closed_by]++;
        end_trial(&trial);
    }
    for (enum close_reason reason = CLOSED_BY_MEMORY; reason <= CLOSED_BY_LATE; reason++)
        ck_assert_msg(closed[reason] > 0 || seeds.count < USUAL_SEEDS, "nothing was closed by %s",
                      close_reason_name(reason));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    if (getenv("SEEDS"))
        tcase_set_timeout(tests, 0);
    tcase_add_test(tests, the_engine_writes_the_records_of_the_model_at_the_same_moments);
    tcase_add_test(tests, the_promise_holds_when_memory_is_short);
}
