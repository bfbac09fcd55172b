#include "config/load.h"
#include "config/versions.h"
#include "support/unit.h"

#define STREAM(audio, feature, rest)                                                               \
    "{session_key: k, audio: {" audio "}, steps: {w: {" feature "}" rest "}"
#define AUDIO "feature: w, sample_rate: 8000"
#define WAVE "type: float, shape: [4]"
#define PLAIN(version) "{version: " #version ", session_key: k, steps: {w: {" WAVE "}}}"
#define AT(version, rate) STREAM("feature: w, sample_rate: " #rate, WAVE, "}, version: " #version)

static struct stream *parse(const char *source, struct error *error)
{
    return config_parse_stream(slice_of_text("s"), slice_of_text(source), error);
}

/* A stream, and a part of its message. */
static const char *const refusals[][2] = {
    {STREAM("sample_rate: 8000", WAVE, "}"), "feature is missing"},
    {STREAM("feature: w", WAVE, "}"), "sample_rate is missing"},
    {STREAM("feature: w, sample_rate: 0", WAVE, "}"), "expected a whole number from 1"},
    {STREAM("feature: x, sample_rate: 8000", WAVE, "}"), "the name of a feature under steps"},
    {STREAM(AUDIO, "type: int64, shape: [4]", "}"), "w must be a float with the shape"},
    {STREAM(AUDIO, "type: float", "}"), "w must be a float with the shape"},
    {STREAM(AUDIO, "type: float, shape: [-1]", "}"), "w must be a float with the shape"},
    {STREAM(AUDIO, "type: float, shape: [4, 2, 1]", "}"), "w must be a float with the shape"},
    {STREAM(AUDIO ", channels: 2", WAVE, "}"), "write its shape as [4, 2]"},
    {STREAM(AUDIO, WAVE ", min: 0", "}"), "remove min, max and missing from w"},
    {STREAM(AUDIO, WAVE ", hold: true, default: 0", ", t: {type: int64, default: 0}}"),
     "remove `hold` from w"},
    {STREAM(AUDIO, WAVE, ", t: int64}"), "no value for the step feature t"},
    {STREAM(AUDIO, WAVE, ", t: {type: int64, default: 0}}, order_by: t"), "remove order_by"},
    {STREAM(AUDIO, WAVE, "}, context: {w_padding: int64}"), "w_padding"},
    {STREAM(AUDIO, WAVE, "}, context: {w_sample_rate: int64}"), "w_sample_rate"},
};

START_TEST(a_mistake_is_refused_with_its_cause)
{
    struct error error;
    ck_assert_msg(!parse(refusals[_i][0], &error), "took %s", refusals[_i][0]);
    ck_assert_msg(strstr(error.message, refusals[_i][1]), "%s", error.message);
}

START_TEST(channels_follow_the_shape_and_the_stored_source_keeps_all)
{
    struct error error;
    struct stream *first = parse(STREAM(AUDIO, "type: float, shape: [4, 2]", "}"), &error);
    ck_assert_msg(first, "%s", error.message);
    struct stream *stored = parse(first->source, &error);
    ck_assert_msg(stored, "%s", error.message);
    ck_assert_ptr_eq(stored->audio.feature, &stored->steps[0]);
    ck_assert_uint_eq(stored->audio.sample_rate, 8000);
    ck_assert_uint_eq(stored->audio.channels, 2);
    stream_free(first);
    stream_free(stored);
}

/* Before, after, and a part of the message if the change is refused. */
static const char *const changes[][3] = {
    {AT(1, 8000), AT(1, 8000), NULL},
    {PLAIN(1), AT(2, 8000), NULL},
    {PLAIN(1), AT(1, 8000), "write `version: 2`"},
    {AT(1, 8000), AT(2, 16000), "this was w at 8000 Hz in version 1"},
    {AT(1, 8000), PLAIN(2), "this was w at 8000 Hz in version 1"},
};

START_TEST(audio_can_be_added_but_never_changed)
{
    struct error error;
    struct stream *before = parse(changes[_i][0], &error);
    struct stream *after = parse(changes[_i][1], &error);
    ck_assert_msg(before && after, "%s", error.message);
    bool is_allowed = versions_check(after, (const struct stream *const *)&before, 1, &error);
    ck_assert_int_eq(is_allowed, !changes[_i][2]);
    ck_assert_msg(is_allowed || strstr(error.message, changes[_i][2]), "%s", error.message);
    stream_free(before);
    stream_free(after);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_mistake_is_refused_with_its_cause, 0, COUNT_OF(refusals));
    tcase_add_test(tests, channels_follow_the_shape_and_the_stored_source_keeps_all);
    tcase_add_loop_test(tests, audio_can_be_added_but_never_changed, 0, COUNT_OF(changes));
}
