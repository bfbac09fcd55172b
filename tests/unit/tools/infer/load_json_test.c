#include "support/unit.h"
#include "tools/infer/load_json.h"

static const struct {
    const char *end;
    bool has_end, ends;
} flags[] = {
    {"true", true, true},   {"1", true, true},  {"\"true\"", true, true}, {"\"1\"", true, true},
    {"false", true, false}, {"0", true, false}, {"null", false, false},
};

START_TEST(end_means_what_it_means_to_the_decoder)
{
    struct sample sample;
    sample_init(&sample);
    struct json_events *events = json_events_new(&sample);
    struct buffer body = {0};
    buffer_format(&body, "{\"id\":\"s\",\"_end\":%s}", flags[_i].end);
    uint64_t line = 1;
    struct error error;
    ck_assert(load_json_body(events, buffer_slice(&body), &line, &error));
    ck_assert_int_eq(sample_row(&sample, 0)->has_end, flags[_i].has_end);
    ck_assert_int_eq(sample_row(&sample, 0)->ends, flags[_i].ends);
    buffer_free(&body);
    json_events_free(events);
    sample_release(&sample);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, end_means_what_it_means_to_the_decoder, 0, COUNT_OF(flags));
}
