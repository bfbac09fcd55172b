/* The input is taken as a record file, and as one message, which is also framed and read back. A
 * message that parses prints as one line of UTF-8, and gives sound Arrow arrays: by the features
 * that it shows, and, if it fits them, by those of a schema. */
#include "arrow/survey.h"
#include "fuzz.h"
#include "record/file_reader.h"
#include "record/filter.h"
#include "record/framing.h"
#include "record/print.h"
#include "util/alloc.h"
#include "util/text.h"

#define ROWS 9
#define DEFAULT(payload, bytes)                                                                    \
    .has_default = true, .default_payload = {(uint8_t *)(payload), .size = (bytes)}

static const char padded_text[3 + BUFFER_PADDING] = "\n\1x";

static const struct arrow_field declared[] = {
    {{"a", FEATURE_INT64, .rank = 1, .shape = {-1}, .width = 1, .is_ragged = true,
      DEFAULT("\1\2", 2)},
     true},
    {{"b", FEATURE_BYTES, .rank = 2, .shape = {1, 2}, .width = 2}, false},
    {{"c", FEATURE_FLOAT, .rank = 2, .shape = {-1, 2}, .width = 2, .is_ragged = true}, false},
    {{"d", FEATURE_STRING, .width = 1, DEFAULT(padded_text, 3)}, true},
    {{"seqd_length", FEATURE_INT64, .width = 1, DEFAULT("\0", 1)}, false},
};

/* Returns the last offset. */
static int64_t check_offsets(const struct ArrowArray *array)
{
    const int32_t *offsets = array->buffers[1];
    assert(offsets[0] == 0);
    for (int64_t i = 0; i < array->length; i++)
        assert(offsets[i] <= offsets[i + 1]);
    return offsets[array->length];
}

static const struct ArrowArray *check_child(const struct ArrowArray *array, int64_t length)
{
    assert(array->n_children == 1 && array->children[0]->length == length);
    return array->children[0];
}

/* Walks the array as its type says, and reads all of its values for the sanitizer's sake. */
static void check_column(const struct ArrowArray *array, const struct arrow_field *field)
{
    const struct feature *feature = &field->feature;
    assert(array->length == ROWS && (array->null_count == 0 || array->null_count == ROWS));
    for (int lists = field->is_step + feature->is_ragged; lists > 0; lists--)
        array = check_child(array, check_offsets(array));
    for (size_t i = feature->is_ragged; i < feature->rank; i++)
        array = check_child(array, array->length * feature->shape[i]);
    enum list_kind kind = payload_list_kind(feature);
    struct slice data =
        slice_of(array->buffers[array->n_buffers - 1],
                 kind == LIST_OF_BYTES ? (size_t)check_offsets(array)
                                       : (size_t)array->length * values_item_size(kind));
    struct buffer copy = {0};
    buffer_add_slice(&copy, data);
    buffer_free(&copy);
    assert(feature->type != FEATURE_STRING || text_is_utf8(data));
}

static void check_batch(const struct example *example, const struct arrow_field *fields,
                        size_t count, uint64_t version)
{
    struct arrow_builder *builder =
        arrow_builder_new((struct arrow_settings){fields, count, count, version, ROWS});
    struct error error;
    size_t rows = 0;
    while (rows < ROWS && arrow_builder_add(builder, example, &error))
        rows++;
    /* What a survey found always fits, unless one feature list has two kinds. */
    assert(rows == ROWS || version > 0 || strstr(error.message, "_list, got "));
    if (rows == ROWS) {
        struct ArrowArray batch;
        assert(arrow_builder_is_full(builder));
        arrow_builder_finish(builder, &batch);
        for (size_t i = 0; i < count; i++)
            check_column(batch.children[i], &fields[i]);
        batch.release(&batch);
    }
    arrow_builder_free(builder);
}

static void check_survey(const struct example *example)
{
    struct survey survey = {0};
    struct error error;
    if (survey_add(&survey, example, &error)) {
        struct arrow_field *fields = alloc_zeroed(survey.count, sizeof *fields);
        for (size_t i = 0; i < survey.count; i++)
            fields[i] = survey_field(&survey, i);
        check_batch(example, fields, survey.count, 0);
        free(fields);
    }
    survey_release(&survey);
}

static void check_printing(const struct example *example)
{
    struct buffer line = {0};
    struct filter filter;
    struct error error;
    print_example(&line, example);
    assert(text_is_utf8(buffer_slice(&line)) && !memchr(line.data, '\n', line.size));
    if (filter_parse(&filter, "a=1", &error) && filter_matches(&filter, example))
        assert(strstr(buffer_text(&line), "\"a\": "));
    buffer_free(&line);
}

static void check_message(struct slice message)
{
    struct example example = {0};
    struct error error;
    struct buffer padded = padded_copy(message);
    if (example_parse(&example, buffer_slice(&padded), &error)) {
        check_printing(&example);
        check_survey(&example);
        check_batch(&example, declared, COUNT_OF(declared), 1);
    }
    example_release(&example);
    buffer_free(&padded);
}

/* Returns how many of the file's records are `wanted`. */
static size_t read_file(struct slice content, struct slice wanted)
{
    struct path path = path_format("%s/records", scratch_folder());
    scratch_write(path.text, content);
    struct error error;
    struct reader *reader = reader_open(path.text, &error);
    if (!reader)
        return 0;
    size_t count = 0;
    for (struct record record; reader_next(reader, &record, &error) == READ_RECORD;)
        count += slice_equal(record.message, wanted);
    reader_close(reader);
    return count;
}

void fuzz(struct slice input)
{
    check_message(input);
    read_file(input, input);

    struct buffer file = {0};
    size_t start = framing_begin(&file);
    buffer_add_slice(&file, input);
    framing_end(&file, start);
    buffer_add_slice(&file, input);
    size_t count = read_file(buffer_slice(&file), input);
    assert(count == 1);
    buffer_free(&file);
}
