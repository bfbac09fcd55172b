#include "codec/json/float_list.h"

#include "codec/fast_scalar.h"
#include "codec/json/cursor.h"
#include "support/unit.h"

#define ITEMS_MAX 24

static void add_item(struct buffer *text, uint64_t *seed)
{
    static const char *const others[] = {
        "1",   "12.5", "1.",   "-.5",     "0.12345678", "1.5e3", "1.2.3", "--1.5", "a.5",
        "1.a", "1.5 ", "null", "\"1.5\"", "[1.5,2.5]",  "-",     "/.5",   "1.;",   "1.\xc3\xa9",
    };
    if (unit_random(seed, 30) == 0) {
        buffer_add_text(text, others[unit_random(seed, COUNT_OF(others))]);
        return;
    }
    buffer_add_text(text, unit_random(seed, 2) ? "-" : "");
    bool is_zero = unit_random(seed, 20) == 0;
    for (size_t i = 0, count = 2 + unit_random(seed, 7); i < count; i++)
        buffer_format(text, i == 1 ? ".%d" : "%d", is_zero ? 0 : (int)unit_random(seed, 10));
}

/* Another list follows, whose items must not be taken. */
static void make_event(struct buffer *text, uint64_t *seed)
{
    const char *comma = unit_random(seed, 2) ? "," : ", ";
    text->size = 0;
    buffer_add_text(text, "{\"\":[");
    for (size_t i = 0, count = unit_random(seed, ITEMS_MAX); i < count; i++) {
        buffer_add_text(text, i > 0 ? comma : "");
        add_item(text, seed);
    }
    buffer_add_text(text, unit_random(seed, 2) ? "]}" : "],\"b\":[1.5,1.5,1.5,1.5]}");
}

START_TEST(the_vector_path_agrees_with_the_scalar_one)
{
    struct fast_scalar fast = fast_scalar_for(&(struct feature){.type = FEATURE_FLOAT});
    struct scratch scratch = {0};
    struct refusal refusal;
    struct budget budget = {.limit = MIB};
    struct reservation reservation = {.budget = &budget};
    struct json_index index = {.scratch = &scratch, .refusal = &refusal};
    struct buffer text = {0};
    uint64_t seed = 1;
    size_t taken = 0;
    for (int round = 0; round < 50000; round++) {
        make_event(&text, &seed);
        struct json_item list;
        if (!json_index_build(&index, buffer_slice(&text), &reservation))
            ck_abort_msg("it cannot index %s", buffer_text(&text));
        struct json_cursor cursor = json_cursor_enter(&index, JSON_ROOT);
        if (!json_cursor_next(&cursor, &list))
            ck_abort_msg("it cannot read %s", buffer_text(&text));

        struct value items[ITEMS_MAX], rest[ITEMS_MAX], whole = list.value;
        uint8_t floats[ITEMS_MAX * sizeof(float)], alone[FAST_SCALAR_ROOM];
        size_t count = json_cursor_read_items(&index, &whole, items, ITEMS_MAX);
        size_t room = unit_random(&seed, ITEMS_MAX + 1);
        size_t done = json_read_short_floats(&index.text, &list.value, floats, room);
        bool agrees = done <= MIN(room, count) &&
                      done + json_cursor_read_items(&index, &list.value, rest, ITEMS_MAX) == count;
        for (size_t i = 0; agrees && i < done; i++)
            agrees = items[i].kind == VALUE_NUMBER && fast_scalar_put(&fast, &items[i], alone) &&
                     memcmp(alone, floats + i * sizeof(float), sizeof(float)) == 0;
        if (!agrees)
            ck_abort_msg("they differ on %s", buffer_text(&text));
        taken += done;
    }
#ifdef __x86_64__
    ck_assert(taken > 100000 || !__builtin_cpu_supports("avx2"));
#endif
    buffer_free(&text);
    scratch_release(&scratch);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_vector_path_agrees_with_the_scalar_one);
}
