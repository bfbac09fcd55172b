#include "codec/json/flat.h"

#include "codec/json/reader.h"
#include "codec/json/strict.h"
#include "support/unit.h"
#include "util/alloc.h"

#define PICK(seed, texts) (texts)[unit_random(seed, COUNT_OF(texts))]
#define DECLARED_COUNT 5

static const char *const names[] = {
    "a", "ab", "session_id", "a_name_that_is_longer_than_a_label", "a_name_that_just_fills_a_lab",
    "",  "b",  "a}",         "a_name_that_is_longer_than_a_labeL", "a_name_that_just_fills_a_laB",
};
static const char *const scalars[] = {
    "0",
    "-1",
    "12345678901234567",
    "1.5e-3",
    "12.5",
    "123456789012345.6",
    "123456789012345",
    "1234567890123456",
    "0.5",
    "7E1",
    "\"\"",
    "\"x\"",
    "true",
    "false",
    "null",
    "\"},\"",
    "\",\"",
    "\"thirteen byte\"",
    "\"fourteen bytes\"",
    "\"a text of more than sixteen bytes\"",
};
/* What a byte of an event may be replaced with. */
static const char strays[] = "\"\\{}[],: \t\n0-.en\xc3\xff";

/* A sender mostly keeps its order of names, so that labels are both recognised and learnt. */
static void make_event(struct buffer *event, uint64_t *seed)
{
    const char *space = unit_random(seed, 8) == 0 ? " " : "";
    size_t count = 1 + unit_random(seed, unit_random(seed, 20) == 0 ? 2 * FLAT_LABELS : 10);
    event->size = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name =
            unit_random(seed, 8) == 0 ? PICK(seed, names) : names[i % COUNT_OF(names)];
        buffer_format(event, "%c%s\"%s\":%s%s", i == 0 ? '{' : ',', space, name, space,
                      PICK(seed, scalars));
    }
    buffer_add_text(event, "}");
}

/* A cut leaves the rest behind the event's end, where it must not be read. */
static void spoil(struct buffer *event, uint64_t *seed)
{
    size_t at = unit_random(seed, event->size);
    if (unit_random(seed, 3) > 0) {
        event->data[at] = (uint8_t)strays[unit_random(seed, sizeof strays - 1)];
    } else {
        event->data[at] = '}';
        event->size = at + 1;
    }
}

static bool are_alike(const struct fields *fields, const struct value *a, const struct value *b)
{
    for (size_t i = FIELD_FIRST; i < fields->count; i++)
        if (a[i].kind != b[i].kind ||
            (a[i].kind != VALUE_ABSENT && !slice_equal(a[i].text, b[i].text)))
            return false;
    return true;
}

static struct fields make_fields(void)
{
    struct fields fields = {0};
    for (size_t i = 0; i < DECLARED_COUNT; i++)
        fields_add(&fields, names[i], FIELD_FOR_STEP);
    fields_seal(&fields);
    return fields;
}

START_TEST(what_it_takes_is_strict_and_is_what_the_index_gives)
{
    struct fields fields = make_fields();
    struct value *flat_values = alloc_zeroed(fields.count, sizeof *flat_values);
    struct value *values = alloc_zeroed(fields.count, sizeof *values);
    struct scratch scratch = {0};
    struct refusal refusal;
    struct budget budget = {.limit = MIB};
    struct reservation reservation = {.budget = &budget};
    struct json_reader reader;
    json_reader_init(&reader, &fields, &scratch, &refusal);
    struct flat_reader flat = {0};
    struct buffer event = {0};
    buffer_grow(&event, 8 * KIB);
    memset(event.data, 0, event.capacity + BUFFER_PADDING);

    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        make_event(&event, &seed);
        bool is_spoilt = round % 2;
        if (is_spoilt)
            spoil(&event, &seed);
        struct slice text = buffer_slice(&event);
        struct unknown_fields unknown = {0};
        fields_clear_values(&fields, flat_values);
        flat.unordered_left = (unsigned)unit_random(&seed, 2);
        if (!flat_read(&flat, &fields, text, flat_values, &unknown)) {
#ifdef __SSE2__
            if (!is_spoilt)
                ck_abort_msg("it declined %.*s", SLICE_PRINTF(text));
#endif
            continue;
        }
        if (!json_is_strict_object(text) ||
            !json_reader_index_event(&reader, text, &reservation, values) ||
            !are_alike(&fields, flat_values, values) || unknown.count != reader.unknown.count ||
            (unknown.count > 0 && !slice_equal(unknown.first, reader.unknown.first)))
            ck_abort_msg("they differ on %.*s", SLICE_PRINTF(text));
    }
    buffer_free(&event);
    scratch_release(&scratch);
    free(values);
    free(flat_values);
    fields_release(&fields);
}

#ifdef __SSE2__
/* Reads 1,000 events, of which every `period`-th has its members one place further than the rest.
 * Returns how many of them were read without the labels. */
static size_t count_unordered(struct flat_reader *flat, size_t period, size_t members,
                              const char *prefix)
{
    struct fields fields = make_fields();
    struct value *values = alloc_zeroed(fields.count, sizeof *values);
    struct buffer event = {0};
    buffer_grow(&event, 8 * KIB);
    memset(event.data, 0, event.capacity + BUFFER_PADDING);
    size_t unordered = 0;
    for (size_t i = 1; i <= 1000; i++) {
        event.size = 0;
        for (size_t j = 0; j < members; j++)
            buffer_format(&event, "%c\"%s%zu\":1", j == 0 ? '{' : ',', prefix,
                          j + (i % period == 0));
        buffer_add_text(&event, "}");
        struct unknown_fields unknown = {0};
        unordered += flat->unordered_left > 0;
        ck_assert(flat_read(flat, &fields, buffer_slice(&event), values, &unknown));
    }
    buffer_free(&event);
    free(values);
    fields_release(&fields);
    return unordered;
}

START_TEST(the_order_is_ignored_only_while_the_sender_keeps_none)
{
    struct flat_reader flat = {0};
    ck_assert_uint_eq(count_unordered(&flat, SIZE_MAX, 2 * (size_t)FLAT_LABELS, "n"), 0);
    ck_assert_uint_eq(count_unordered(&flat, SIZE_MAX, 4, "a_name_that_is_longer_than_a_label"), 0);
    ck_assert_uint_eq(count_unordered(&flat, 5, 4, "n"), 0);
    ck_assert_uint_gt(count_unordered(&flat, 2, 4, "n"), 800);
    ck_assert_uint_lt(count_unordered(&flat, SIZE_MAX, 4, "n"), 200);
}
#endif

void unit_add_tests(TCase *tests)
{
#ifdef __SSE2__
    tcase_add_test(tests, the_order_is_ignored_only_while_the_sender_keeps_none);
#endif
    tcase_add_test(tests, what_it_takes_is_strict_and_is_what_the_index_gives);
}
