/* The input is taken as a record file, and as one message, which is also framed and read back. A
 * message that parses prints as one line of UTF-8, and parses to the same once packed again. */
#include "fuzz.h"
#include "record/filter.h"
#include "record/framing.h"
#include "record/print.h"
#include "record/reader.h"
#include "util/text.h"

/* Returns false if the message is refused. */
static bool print_message(struct slice message, struct buffer *line, struct buffer *packed)
{
    struct example example;
    struct filter filter;
    struct error error;
    if (!example_parse(&example, message, &error))
        return false;
    print_example(line, &example);
    assert(text_is_utf8(buffer_slice(line)) && !memchr(line->data, '\n', line->size));
    if (filter_parse(&filter, "a=1", &error) && filter_matches(&filter, &example))
        assert(strstr(buffer_text(line), "\"a\": "));
    if (packed) {
        const ProtobufCMessage *base = &example.message->base;
        uint8_t *to = buffer_reserve(packed, protobuf_c_message_get_packed_size(base));
        buffer_commit(packed, to + protobuf_c_message_pack(base, to));
    }
    example_release(&example);
    return true;
}

static void check_message(struct slice message)
{
    struct buffer line = {0}, packed = {0}, line_again = {0};
    if (print_message(message, &line, &packed)) {
        bool is_parsed = print_message(buffer_slice(&packed), &line_again, NULL);
        assert(is_parsed && slice_equal(buffer_slice(&line), buffer_slice(&line_again)));
    }
    buffer_free(&line);
    buffer_free(&packed);
    buffer_free(&line_again);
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
