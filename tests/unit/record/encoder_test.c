#include "record/encoder.h"

#include <inttypes.h>

#include "example.pb-c.h"
#include "support/unit.h"
#include "util/alloc.h"

#define FEATURES_MAX 6
#define STEPS_MAX 140 /* more than the encoder takes at once */
#define ENTRIES_MAX (FEATURES_MAX * 2 * (FEATURE_RANK_MAX + 1) + 6)

/* One random stream and sequence, built twice: as seqd's rows and as protobuf-c's structs. */
struct trial {
    uint64_t seed;
    struct buffer allocations; /* pointers to free */
    struct stream stream;
    struct sequence sequence;
    Tf__Features context;
    Tf__FeatureLists lists;
    Tf__Feature *defaults[FEATURES_MAX];
};

static uint64_t pick(struct trial *trial, uint64_t bound)
{
    return unit_random(&trial->seed, bound);
}

static void *keep(struct trial *trial, void *memory)
{
    buffer_add(&trial->allocations, &memory, sizeof memory);
    return memory;
}

static void *make(struct trial *trial, size_t count, size_t size)
{
    return keep(trial, alloc_zeroed(count, size));
}

/* A copy with no padding behind it, so that a sanitizer sees any read past the end. */
static struct slice settle(struct trial *trial, struct buffer *bytes)
{
    struct slice copy = slice_of(make(trial, bytes->size, 1), bytes->size);
    slice_put((uint8_t *)copy.data, buffer_slice(bytes));
    buffer_free(bytes);
    return copy;
}

static ProtobufCBinaryData binary_of(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

/* Mostly small; else close to where a length's varint grows. */
static size_t pick_size(struct trial *trial)
{
    if (pick(trial, 400) == 0)
        return 16368 + pick(trial, 24);
    return pick(trial, 5) == 0 ? 112 + pick(trial, 24) : pick(trial, 20);
}

static Tf__Feature *new_feature(struct trial *trial, enum feature_type type, size_t count)
{
    Tf__Feature *feature = make(trial, 1, sizeof *feature);
    tf__feature__init(feature);
    if (type == FEATURE_FLOAT) {
        feature->kind_case = TF__FEATURE__KIND_FLOAT_LIST;
        tf__float_list__init(feature->float_list = make(trial, 1, sizeof(Tf__FloatList)));
        feature->float_list->value = make(trial, count, sizeof(float));
        feature->float_list->n_value = count;
    } else if (type == FEATURE_STRING || type == FEATURE_BYTES) {
        feature->kind_case = TF__FEATURE__KIND_BYTES_LIST;
        tf__bytes_list__init(feature->bytes_list = make(trial, 1, sizeof(Tf__BytesList)));
        feature->bytes_list->value = make(trial, count, sizeof(ProtobufCBinaryData));
        feature->bytes_list->n_value = count;
    } else {
        feature->kind_case = TF__FEATURE__KIND_INT64_LIST;
        tf__int64_list__init(feature->int64_list = make(trial, 1, sizeof(Tf__Int64List)));
        feature->int64_list->value = make(trial, count, sizeof(int64_t));
        feature->int64_list->n_value = count;
    }
    return feature;
}

static ProtobufCBinaryData pick_bytes(struct trial *trial, struct buffer *payload)
{
    size_t size = pick_size(trial);
    uint8_t *bytes = make(trial, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)pick(trial, 256);
    buffer_add_byte(payload, 0x0a);
    buffer_add_sized(payload, slice_of(bytes, size));
    return (ProtobufCBinaryData){size, bytes};
}

static Tf__Feature *pick_value(struct trial *trial, enum feature_type type, struct slice *payload)
{
    bool is_text = type == FEATURE_STRING || type == FEATURE_BYTES;
    size_t count = is_text ? pick(trial, 3) : pick_size(trial) / (type == FEATURE_FLOAT ? 4 : 1);
    bool one_byte_each = pick(trial, 2);
    Tf__Feature *feature = new_feature(trial, type, count);
    struct buffer bytes = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = pick(trial, 0);
        if (is_text) {
            feature->bytes_list->value[i] = pick_bytes(trial, &bytes);
        } else if (type == FEATURE_FLOAT) {
            memcpy(&feature->float_list->value[i], &bits, sizeof(float));
            buffer_add(&bytes, &bits, sizeof(float));
        } else {
            bits >>= one_byte_each ? 57 : pick(trial, 64);
            feature->int64_list->value[i] = (int64_t)bits;
            buffer_add_varint(&bytes, bits);
        }
    }
    *payload = settle(trial, &bytes);
    return feature;
}

static void expect_context(struct trial *trial, const char *name, Tf__Feature *value)
{
    Tf__Features__Entry *entry = make(trial, 1, sizeof *entry);
    tf__features__entry__init(entry);
    entry->key = binary_of(name);
    entry->value = value;
    trial->context.feature[trial->context.n_feature++] = entry;
}

static void expect_numbers(struct trial *trial, const char *name, const int64_t *values,
                           size_t count)
{
    Tf__Feature *feature = new_feature(trial, FEATURE_INT64, count);
    memcpy(feature->int64_list->value, values, count * sizeof *values);
    expect_context(trial, name, feature);
}

static void expect_number(struct trial *trial, const char *name, int64_t value)
{
    expect_numbers(trial, name, &value, 1);
}

static void expect_text(struct trial *trial, const char *name, const char *text)
{
    Tf__Feature *feature = new_feature(trial, FEATURE_STRING, 1);
    feature->bytes_list->value[0] = binary_of(text);
    expect_context(trial, name, feature);
}

/* Unique, of any length, and on either side of the seqd_* names. */
static char *pick_name(struct trial *trial)
{
    static const char *const stems[] = {"A", "Z", "item", "item_", "seqd", "seqe", "z"};
    const char *stem = stems[pick(trial, COUNT_OF(stems))];
    int width = (int)pick_size(trial);
    return keep(trial, alloc_format("%s%0*zu", stem, width, trial->allocations.size));
}

static void pick_shape(struct trial *trial, struct feature *feature, bool is_step)
{
    feature->rank = pick(trial, 2) ? pick(trial, FEATURE_RANK_MAX + 1) : pick(trial, 3);
    feature->is_ragged = feature->rank > 0 && pick(trial, 3) == 0;
    bool has_dims = !feature->is_ragged && pick(trial, 2);
    for (size_t i = 0; i < feature->rank; i++) {
        feature->shape[i] = i == 0 && feature->is_ragged ? -1 : 1 + (int64_t)pick(trial, 200);
        if (has_dims)
            expect_number(trial, feature->dims[i] = pick_name(trial), feature->shape[i]);
    }
    if (is_step && !has_dims && feature->rank >= 2)
        expect_numbers(trial, keep(trial, alloc_format("%s_shape", feature->name)), feature->shape,
                       feature->rank);
}

static int compare_features(const void *a, const void *b)
{
    return strcmp(((const struct feature *)a)->name, ((const struct feature *)b)->name);
}

static struct feature *pick_features(struct trial *trial, size_t count, bool is_step)
{
    struct feature *features = make(trial, count, sizeof *features);
    for (size_t i = 0; i < count; i++) {
        features[i].name = pick_name(trial);
        features[i].type = (enum feature_type)pick(trial, FEATURE_TIMESTAMP + 1);
        pick_shape(trial, &features[i], is_step);
    }
    qsort(features, count, sizeof *features, compare_features);
    return features;
}

static void pick_stream(struct trial *trial)
{
    struct stream *stream = &trial->stream;
    stream->version = 1 + pick(trial, 300);
    expect_number(trial, "seqd_schema_version", (int64_t)stream->version);
    stream->key.name = pick_name(trial);
    stream->key.type = pick(trial, 2) ? FEATURE_STRING : FEATURE_INT64;
    stream->step_count = 1 + pick(trial, FEATURES_MAX);
    stream->steps = pick_features(trial, stream->step_count, true);
    stream->context_count = pick(trial, FEATURES_MAX + 1);
    stream->context = pick_features(trial, stream->context_count, false);
    for (size_t i = 0; i < stream->context_count; i++) {
        struct feature *feature = &stream->context[i];
        feature->has_default = pick(trial, 2);
        if (!feature->has_default)
            continue;
        struct slice payload;
        trial->defaults[i] = pick_value(trial, feature->type, &payload);
        if (payload.size > 0)
            feature->default_payload = (struct buffer){(uint8_t *)payload.data, payload.size, 0};
    }
}

static void pick_added_context(struct trial *trial)
{
    struct sequence *sequence = &trial->sequence;
    int64_t keys[] = {0, -1, INT64_MIN, INT64_MAX, (int64_t)pick(trial, 0)};
    int64_t key = keys[pick(trial, COUNT_OF(keys))];
    char *key_text = keep(trial, alloc_format("%" PRId64, key));
    if (trial->stream.key.type == FEATURE_INT64)
        expect_number(trial, trial->stream.key.name, key);
    else
        expect_text(trial, trial->stream.key.name, key_text = pick_name(trial));
    sequence->key = slice_of_text(key_text);
    sequence->session = (int64_t)pick(trial, 0);
    sequence->part = pick(trial, 300);
    sequence->closed_by = (enum close_reason)pick(trial, CLOSE_REASON_COUNT);
    expect_number(trial, "seqd_session", sequence->session);
    expect_number(trial, "seqd_part", (int64_t)sequence->part);
    expect_text(trial, "seqd_closed_by", close_reason_name(sequence->closed_by));
}

static void pick_declared_context(struct trial *trial)
{
    bool is_empty = pick(trial, 5) == 0;
    struct buffer row = {0};
    for (size_t i = 0; i < trial->stream.context_count; i++) {
        const struct feature *feature = &trial->stream.context[i];
        struct slice payload = {0};
        bool is_absent = is_empty || pick(trial, 3) == 0;
        Tf__Feature *value =
            is_absent ? trial->defaults[i] : pick_value(trial, feature->type, &payload);
        if (value)
            expect_context(trial, feature->name, value);
        if (!is_empty)
            row_add_context_cell(&row, payload);
    }
    trial->sequence.context = row.size > 0 ? settle(trial, &row) : (struct slice){0};
}

static void expect_empty_lists(struct trial *trial)
{
    tf__feature_lists__init(&trial->lists);
    trial->lists.feature_list = make(trial, FEATURES_MAX, sizeof(void *));
    for (size_t i = 0; i < trial->stream.step_count; i++) {
        Tf__FeatureLists__Entry *entry = make(trial, 1, sizeof *entry);
        tf__feature_lists__entry__init(entry);
        entry->key = binary_of(trial->stream.steps[i].name);
        tf__feature_list__init(entry->value = make(trial, 1, sizeof *entry->value));
        entry->value->feature = make(trial, STEPS_MAX, sizeof(void *));
        trial->lists.feature_list[trial->lists.n_feature_list++] = entry;
    }
}

/* Checks encoder_step_size() on the way. */
static const uint8_t *pick_step(struct trial *trial)
{
    struct buffer row = {0};
    size_t added = 0, slack = 0;
    for (size_t i = 0; i < trial->stream.step_count; i++) {
        struct slice payload;
        Tf__Feature *value = pick_value(trial, trial->stream.steps[i].type, &payload);
        Tf__FeatureList *list = trial->lists.feature_list[i]->value;
        list->feature[list->n_feature++] = value;
        buffer_add_sized(&row, payload);
        added += proto_field_size(tf__feature__get_packed_size(value));
        if (payload.size == 0 || value->kind_case == TF__FEATURE__KIND_BYTES_LIST)
            slack += payload.size <= ENCODER_SHORT_PAYLOAD_MAX ? 2 : 5;
    }
    struct slice step = settle(trial, &row);
    ck_assert_uint_ge(encoder_step_size(step, trial->stream.step_count), added);
    ck_assert_uint_le(encoder_step_size(step, trial->stream.step_count), added + slack);
    return step.data;
}

static void pick_steps(struct trial *trial)
{
    expect_empty_lists(trial);
    size_t count = pick(trial, pick(trial, 4) ? 4 : STEPS_MAX);
    const uint8_t **steps = make(trial, count, sizeof *steps);
    for (size_t i = 0; i < count; i++)
        steps[i] = pick_step(trial);
    trial->sequence.steps = steps;
    trial->sequence.step_count = count;
    expect_number(trial, "seqd_length", (int64_t)count);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp((const char *)(*(Tf__Features__Entry *const *)a)->key.data,
                  (const char *)(*(Tf__Features__Entry *const *)b)->key.data);
}

static struct slice pack_expected(struct trial *trial)
{
    Tf__Features context = trial->context;
    context.feature = make(trial, context.n_feature, sizeof(void *));
    memcpy(context.feature, trial->context.feature, context.n_feature * sizeof(void *));
    qsort(context.feature, context.n_feature, sizeof(void *), compare_entries);
    Tf__SequenceExample message = TF__SEQUENCE_EXAMPLE__INIT;
    message.context = &context;
    message.feature_lists = &trial->lists;
    uint8_t *bytes = make(trial, tf__sequence_example__get_packed_size(&message), 1);
    return slice_of(bytes, tf__sequence_example__pack(&message, bytes));
}

static void run_trial(uint64_t seed)
{
    struct trial trial = {.seed = seed, .context = TF__FEATURES__INIT};
    trial.context.feature = make(&trial, ENTRIES_MAX, sizeof(void *));
    trial.sequence.stream = &trial.stream;
    pick_stream(&trial);
    size_t constant_count = trial.context.n_feature;
    struct encoder *encoder = encoder_new(&trial.stream);
    struct buffer output = {0};
    /* Several through one encoder into one buffer: nothing may carry over. */
    for (int round = 0; round < 3; round++) {
        trial.context.n_feature = constant_count;
        pick_added_context(&trial);
        pick_declared_context(&trial);
        pick_steps(&trial);
        size_t start = output.size;
        encoder_add(encoder, &trial.sequence, &output);
        struct slice actual = slice_of(output.data + start, output.size - start);
        ck_assert_msg(slice_equal(actual, pack_expected(&trial)), "seed %" PRIu64, seed);
    }
    encoder_free(encoder);
    buffer_free(&output);
    for (size_t i = 0; i < trial.allocations.size / sizeof(void *); i++)
        free(((void **)trial.allocations.data)[i]);
    buffer_free(&trial.allocations);
}

START_TEST(random_sequences_are_byte_for_byte_what_protobuf_c_packs)
{
    for (uint64_t seed = 1; seed <= 1000; seed++)
        run_trial(seed);
}
END_TEST

START_TEST(an_empty_step_is_an_empty_list_of_its_type)
{
    struct feature feature = {.name = "a", .type = FEATURE_INT64};
    struct stream stream = {
        .key = {.name = "k", .type = FEATURE_STRING}, .steps = &feature, .step_count = 1};
    const uint8_t *steps[] = {(const uint8_t[]){0}, (const uint8_t[]){1, 7}};
    struct sequence sequence = {.key = slice_of_text("s"), .steps = steps, .step_count = 2};
    struct encoder *encoder = encoder_new(&stream);
    struct buffer output = {0};
    encoder_add(encoder, &sequence, &output);

    static const uint8_t lists[] = {0x12, 18,   0x0a, 16,   0x0a, 1,    'a', 0x12, 11, 0x0a,
                                    2,    0x1a, 0,    0x0a, 5,    0x1a, 3,   0x0a, 1,  7};
    ck_assert_mem_eq(output.data + output.size - sizeof lists, lists, sizeof lists);
    buffer_free(&output);
    encoder_free(encoder);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, random_sequences_are_byte_for_byte_what_protobuf_c_packs);
    tcase_add_test(tests, an_empty_step_is_an_empty_list_of_its_type);
}
