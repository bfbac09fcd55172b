/* Which stream gives way when memory is short, under each version of the rules and across the
 * change-over. The model adds up and searches everything for every decision, and must write the
 * engine's records in the engine's order. The engine is now and then restored from a dump. */
#include "driver.h"
#include "session/bench.h"

#define SEEDS 40
#define TURNS 800
#define STREAMS 4
#define KEYS 26
#define MEMORY_BYTES 8000
#define STEPS_MAX 30 /* so many fit into a session's first buffer */

/* What both versions count, with a key of one letter and no context. */
#define RESTING_BYTES 169
#define STEPS_BYTES 80
#define ID_BYTES 40

#define YAML "session_key: k\nsteps: {t: int64}\nclose: {max_steps: 30}\n"

struct session {
    bool is_open;
    size_t steps; /* 0 while it rests */
    uint64_t since_ms;
};

struct seen_id {
    uint64_t number;
    uint64_t since_ms;
};

struct neighbour {
    char name[2];
    struct session sessions[KEYS];
    ARRAY(struct seen_id) ids; /* oldest first */
};

/* Each event has a millisecond of its own, so no two things are equally old. */
struct model {
    struct neighbour streams[STREAMS];
    uint8_t version;
    uint64_t now_ms;
    struct buffer records;
};

/* Some neighbouring streams. */
struct span {
    struct neighbour *first;
    struct neighbour *end;
};

static void describe(struct buffer *to, const char *stream, int key, size_t steps,
                     enum close_reason reason)
{
    buffer_format(to, " %s/%c:%zu:%s", stream, key, steps, close_reason_name(reason));
}

/* The model */

static size_t bytes_of_ids(const struct neighbour *stream)
{
    return stream->ids.count * ID_BYTES;
}

static size_t bytes_of_resting(const struct neighbour *stream)
{
    size_t bytes = 0;
    for (size_t key = 0; key < KEYS; key++)
        if (stream->sessions[key].is_open && stream->sessions[key].steps == 0)
            bytes += RESTING_BYTES;
    return bytes;
}

static size_t bytes_of_sessions(const struct neighbour *stream)
{
    size_t bytes = bytes_of_resting(stream);
    for (size_t key = 0; key < KEYS; key++)
        bytes += stream->sessions[key].steps > 0 ? RESTING_BYTES + STEPS_BYTES : 0;
    return bytes;
}

static size_t sum(struct span span, size_t (*bytes_of)(const struct neighbour *))
{
    size_t bytes = 0;
    for (const struct neighbour *stream = span.first; stream < span.end; stream++)
        bytes += bytes_of(stream);
    return bytes;
}

static struct span all_of(struct model *model)
{
    return (struct span){model->streams, model->streams + STREAMS};
}

static size_t used_bytes(struct model *model)
{
    return sum(all_of(model), bytes_of_ids) + sum(all_of(model), bytes_of_sessions);
}

static struct span who_gives_way(struct model *model, size_t (*bytes_of)(const struct neighbour *))
{
    struct neighbour *largest = model->streams;
    for (struct neighbour *stream = largest; stream < model->streams + STREAMS; stream++)
        if (bytes_of(stream) > bytes_of(largest))
            largest = stream;
    return model->version == 1 ? all_of(model) : (struct span){largest, largest + 1};
}

static void forget_oldest_id(struct span among)
{
    struct neighbour *oldest = NULL;
    for (struct neighbour *stream = among.first; stream < among.end; stream++)
        if (stream->ids.count > 0 &&
            (!oldest || stream->ids.items->since_ms < oldest->ids.items->since_ms))
            oldest = stream;
    assert(oldest);
    ARRAY_REMOVE(oldest->ids, 0);
}

static void cut(struct model *model, struct neighbour *stream, struct session *session,
                enum close_reason reason)
{
    describe(&model->records, stream->name, 'a' + (int)(session - stream->sessions), session->steps,
             reason);
    session->steps = 0;
}

static void give_up_quietest_session(struct model *model, struct span among)
{
    bool takes_resting = sum(among, bytes_of_resting) > sum(among, bytes_of_sessions) / 2;
    struct neighbour *owner = NULL;
    struct session *quietest = NULL;
    for (struct neighbour *stream = among.first; stream < among.end; stream++) {
        for (struct session *each = stream->sessions; each < stream->sessions + KEYS; each++) {
            if (each->is_open && (each->steps == 0) == takes_resting &&
                (!quietest || each->since_ms < quietest->since_ms)) {
                owner = stream;
                quietest = each;
            }
        }
    }
    assert(quietest);
    if (takes_resting)
        quietest->is_open = false;
    else
        cut(model, owner, quietest, CLOSED_BY_MEMORY);
}

/* An `id` of 0 is none. */
static void model_add(struct model *model, struct neighbour *stream, size_t key, uint64_t id)
{
    model->now_ms++;
    ARRAY_EACH (seen, stream->ids)
        if (seen->number == id)
            return;
    if (id > 0)
        ARRAY_ADD(stream->ids, (struct seen_id){id, model->now_ms});
    struct session *session = &stream->sessions[key];
    if (session->steps == STEPS_MAX)
        cut(model, stream, session, CLOSED_BY_MAX_STEPS);
    *session = (struct session){true, session->steps + 1, model->now_ms};

    while (sum(all_of(model), bytes_of_ids) > MEMORY_BYTES / 4)
        forget_oldest_id(who_gives_way(model, bytes_of_ids));
    while (used_bytes(model) > MEMORY_BYTES / 2)
        give_up_quietest_session(model, who_gives_way(model, bytes_of_sessions));
}

/* The engine */

static void take(void *context, const struct sequence *sequence)
{
    describe(context, sequence->stream->name, sequence->key.data[0], sequence->step_count,
             sequence->closed_by);
}

static struct sink sink_of(struct bench *bench)
{
    return (struct sink){take, bench_retire, .context = &bench->seen};
}

static struct stream *parse_stream(const char *name, const char *yaml)
{
    struct error error;
    struct stream *stream = config_parse_stream(slice_of_text(name), slice_of_text(yaml), &error);
    ck_assert_msg(stream, "%s", error.message);
    return stream;
}

static void configure(struct bench *bench, struct stream *const *streams, size_t count)
{
    entry_add_settings(&bench->entry, streams, count, MEMORY_BYTES, 1);
    bench_apply(bench);
}

static void change_rules(struct bench *bench, uint8_t version)
{
    entry_add_rules(&bench->entry, version);
    bench_apply(bench);
}

/* bench_apply() asserts, and Check writes to a file for each assertion that passes. */
static void apply_quietly(struct bench *bench)
{
    struct error error;
    if (!sessions_apply(bench->sessions, buffer_slice(&bench->entry), &error))
        ck_abort_msg("%s", error.message);
    bench->entry.size = 0;
}

static void engine_add(struct bench *bench, const struct stream *stream, size_t key, uint64_t id)
{
    struct id hash = id_of(slice_of_text("id"), slice_of(&id, sizeof id));
    entry_add_tick(&bench->entry, 1, 0);
    apply_quietly(bench);
    entry_begin_batch(&bench->entry, stream, (struct origin){0});
    bench_add(bench, (char[]){(char)('a' + key), '\0'}, NONE, 1,
              (struct event){.ids = &hash, .id_count = id > 0});
    apply_quietly(bench);
}

static void restore(struct bench *bench)
{
    struct sessions *copy = copy_by_dump(bench->sessions, sink_of(bench));
    sessions_free(bench->sessions);
    bench->sessions = copy;
}

/* The tests */

static void expect_alike(struct bench *bench, struct model *model, int seed)
{
    if (!slice_equal(buffer_slice(&bench->seen), buffer_slice(&model->records)) ||
        sessions_memory_bytes(bench->sessions) != used_bytes(model))
        ck_abort_msg("seed %d, at %" PRIu64 " ms: the engine wrote \"%s\" and holds %zu bytes, the "
                     "model \"%s\" and %zu",
                     seed, model->now_ms, buffer_text(&bench->seen),
                     sessions_memory_bytes(bench->sessions), buffer_text(&model->records),
                     used_bytes(model));
    bench->seen.size = model->records.size = 0;
}

START_TEST(the_engine_gives_way_as_the_model_does)
{
    struct dice dice = {(uint64_t)_i};
    struct model model = {.version = 1};
    struct bench bench = {.sessions = sessions_new(sink_of(&bench))};
    struct stream *streams[STREAMS];
    for (size_t i = 0; i < STREAMS; i++) {
        model.streams[i].name[0] = (char)('p' + i);
        streams[i] = parse_stream(model.streams[i].name, YAML);
    }
    configure(&bench, streams, STREAMS);

    uint64_t change_over_ms = DICE_PICK(&dice, 0, TURNS / 4, TURNS / 2, TURNS);
    uint64_t id_percent = DICE_PICK(&dice, 0, 20, 90);
    size_t loud = 0;
    size_t turns_with_records = 0;
    while (model.now_ms < TURNS) {
        if (model.now_ms == change_over_ms)
            change_rules(&bench, ++model.version);
        if (dice_one_in(&dice, 100))
            restore(&bench);
        if (dice_one_in(&dice, 150))
            loud = dice_between(&dice, 0, STREAMS - 1);
        size_t index = dice_percent(&dice, 70) ? loud : dice_between(&dice, 0, STREAMS - 1);
        size_t key = dice_between(&dice, 0, index == loud ? KEYS - 1 : 2);
        uint64_t id = dice_percent(&dice, id_percent) ? dice_between(&dice, 1, 200) : 0;
        engine_add(&bench, streams[index], key, id);
        model_add(&model, &model.streams[index], key, id);
        turns_with_records += model.records.size > 0;
        expect_alike(&bench, &model, _i);
    }
    ck_assert_uint_gt(turns_with_records, TURNS / 10);

    for (size_t i = 0; i < STREAMS; i++) {
        free(model.streams[i].ids.items);
        stream_free(streams[i]);
    }
    buffer_free(&model.records);
    bench_release(&bench);
}
END_TEST

START_TEST(from_version_2_a_larger_stream_makes_room_for_the_defaults_that_a_reload_adds)
{
    struct bench bench = {.sessions = sessions_new(sink_of(&bench))};
    struct stream *streams[] = {parse_stream("loud", YAML), parse_stream("quiet", YAML)};
    change_rules(&bench, (uint8_t)_i);
    configure(&bench, streams, COUNT_OF(streams));
    for (size_t key = 0; key < KEYS; key++)
        engine_add(&bench, streams[0], key, 0);
    engine_add(&bench, streams[1], 0, 0);
    bench.seen.size = 0;

    stream_free(streams[1]);
    streams[1] =
        parse_stream("quiet", "version: 2\nsession_key: k\n"
                              "steps: {t: int64, u: {type: float, shape: [60], default: 0}}");
    configure(&bench, streams, COUNT_OF(streams));
    ck_assert_uint_le(sessions_memory_bytes(bench.sessions), MEMORY_BYTES / 2);
    bench_flush(&bench);
    ck_assert_ptr_nonnull(
        strstr(buffer_text(&bench.seen), _i == 1 ? "quiet/a:1:schema" : "quiet/a:1:flush"));

    stream_free(streams[0]);
    stream_free(streams[1]);
    bench_release(&bench);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_engine_gives_way_as_the_model_does, 0, SEEDS);
    tcase_add_loop_test(
        tests, from_version_2_a_larger_stream_makes_room_for_the_defaults_that_a_reload_adds, 1, 3);
}
