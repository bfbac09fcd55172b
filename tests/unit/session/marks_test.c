/* A retry stores just the events that were rejected before, however their positions were marked. */
#include "session/bench.h"

#define POSITIONS 2500

enum fate {
    ACCEPTED,
    REJECTED,
    ELSEWHERE,
};

static const struct id request = {{1}};

static void change_over(struct bench *bench)
{
    entry_add_rules(&bench->entry, 2);
    bench_apply(bench);
}

/* Each event is a session of its own, whose step is its position. */
static void send_try(struct bench *bench, const enum fate *fates, uint64_t serial)
{
    entry_begin_batch(&bench->entry, bench->stream, (struct origin){&request, serial});
    for (int64_t i = 0; i < POSITIONS; i++) {
        if (fates[i] == ACCEPTED)
            bench_add(bench, "a", 1, i, (struct event){.ends = true});
        else
            entry_add_event(&bench->entry,
                            &(struct event){.is_rejected = fates[i] == REJECTED,
                                            .has_rate = fates[i] == REJECTED,
                                            .elsewhere_count = fates[i] == ELSEWHERE});
    }
    bench_apply(bench);
}

/* Stretches of any length, some of which cross the end of a block. On the last try none is
 * rejected. */
static void choose_fates(enum fate *fates, bool is_last, uint64_t *seed)
{
    for (size_t i = 0; i < POSITIONS;) {
        enum fate fate = is_last || unit_random(seed, 2) ? ACCEPTED : REJECTED;
        size_t count = 1 + unit_random(seed, unit_random(seed, 20) ? 3 : 700);
        for (; count > 0 && i < POSITIONS; count--, i++)
            fates[i] = fate == ACCEPTED && i % 7 == 3 ? ELSEWHERE : fate;
    }
}

START_TEST(every_event_is_stored_once_whichever_tries_accept_it)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    uint64_t seed = (uint64_t)_i + 1;
    bool is_stored[POSITIONS] = {0};
    for (int try = 0; try < 4; try++) {
        if (try == _i % 3)
            change_over(&bench);
        enum fate fates[POSITIONS];
        choose_fates(fates, try == 3, &seed);
        send_try(&bench, fates, (uint64_t)_i % 2);
        struct buffer expected = {0};
        for (size_t i = 0; i < POSITIONS; i++) {
            if (fates[i] == ACCEPTED && !is_stored[i])
                buffer_format(&expected, "%sa/0:1[%zu]end", expected.size ? " " : "", i);
            is_stored[i] |= fates[i] == ACCEPTED;
        }
        ck_assert_msg(strcmp(buffer_text(&bench.seen), buffer_text(&expected)) == 0,
                      "try %d stored %.200s", try, buffer_text(&bench.seen));
        bench.seen.size = 0;
        buffer_free(&expected);
    }
    bench_release(&bench);
}

START_TEST(only_the_first_rules_remember_an_id_for_each_rejected_event)
{
    struct bench bench = {0};
    bench_configure(&bench, SCHEMA, GIB);
    if (_i == 2)
        change_over(&bench);
    enum fate fates[POSITIONS];
    for (size_t i = 0; i < POSITIONS; i++)
        fates[i] = i == 1 ? ACCEPTED : REJECTED;
    send_try(&bench, fates, 0);
    /* The request's id; then one event alone, and a stretch in each of three blocks. */
    size_t id_count = 1 + (_i == 2 ? 1 + 3 * 2 : POSITIONS - 1);
    ck_assert_uint_eq(sessions_memory_bytes(bench.sessions),
                      id_count * sessions_rules(bench.sessions)->id_bytes);
    bench_release(&bench);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_event_is_stored_once_whichever_tries_accept_it, 0, 18);
    tcase_add_loop_test(tests, only_the_first_rules_remember_an_id_for_each_rejected_event, 1, 3);
}
