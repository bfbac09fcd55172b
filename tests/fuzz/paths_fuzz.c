/* The input is a choice of memory, a path, and an event. The table of fields finds what the
 * evaluator finds from the event's root, all of it can be read, and the memory comes back. */
#include "codec/json/envelope.h"
#include "codec/json/reader.h"
#include "codec/json/split.h"
#include "fuzz.h"
#include "util/alloc.h"

#define LIST_DEPTH_MAX 8

static void check_parse(struct slice name)
{
    struct field_path path;
    struct error error;
    bool is_parsed = path_parse(name, &path, &error);
    assert(path.count >= 1 && path.steps[0].kind == PATH_KEY && (is_parsed || path.count == 1));
    assert(slice_equal(path_span(&path, 0, path.count), path_literal(name)));
}

static void read_all(struct list_reader *lists, struct value value, size_t depth)
{
    /* Lets ASan see that the padding is there. */
    (void)*(const volatile uint8_t *)(value.text.data + value.text.size + BUFFER_PADDING - 1);
    if (value.kind == VALUE_LIST && depth < LIST_DEPTH_MAX)
        for (struct value item; lists->read(lists, &value, &item, 1) > 0;)
            read_all(lists, item, depth + 1);
}

/* Whether the reader has found a value, or else refused the event. */
static bool read_event(const char *name, struct slice event, struct reservation *reservation)
{
    struct fields fields = {0};
    struct source source = fields_add(&fields, name, FIELD_FOR_EVENT);
    fields_seal(&fields);
    assert(fields.count <= FIELD_FIRST + fields_count_for(name));
    struct value *values = alloc_zeroed(fields.count, sizeof *values);
    struct scratch scratch = {0};
    struct refusal refusal;
    struct json_reader reader;
    json_reader_init(&reader, &fields, &scratch, &refusal);

    bool is_open = json_reader_open_event(&reader, event, reservation, values);
    bool is_given = is_open && value_is_given(source_read(source, values));
    if (is_given)
        read_all(&reader.lists, *source_read(source, values), 0);

    json_index_end(&reader.index, reservation);
    scratch_end(&scratch, reservation);
    scratch_release(&scratch);
    free(values);
    fields_release(&fields);
    return is_given || !is_open;
}

void fuzz(struct slice input)
{
    struct budget budget = {.limit = take_choice(&input, 2) ? 700 : GIB};
    struct reservation reservation = {.budget = &budget};
    struct slice part = take_part(&input);
    char *name = alloc_format("%.*s", SLICE_PRINTF(part));
    check_parse(slice_of_text(name));
    struct buffer body = padded_copy(input);
    struct slice event = split_trim(buffer_slice(&body)), found;

    struct budget_arena arena = {.reservation = &reservation};
    bool is_found = envelope_find(event, name, &arena, &found) == PATH_FOUND;
    budget_arena_clear(&arena);
    if (event.size > 0 && strcmp(name, FEATURE_FROM_RECEIVED) != 0) {
        bool is_read = read_event(name, event, &reservation);
        /* After a backslash outside a string, tokenizer and scan may disagree on where strings are.
         */
        assert(is_read || !is_found || memchr(event.data, '\\', event.size));
    }
    assert(reservation.held == 0);
    buffer_free(&body);
    free(name);
}
