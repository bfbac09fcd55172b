#include "codec/json/reader.h"

#include "codec/json/escape.h"
#include "codec/json/grammar.h"
#include "util/text.h"

/* The functions here take the number of a token and return that of the next. None moves past a
 * closing bracket that it did not open, and the last token is one, so none leaves the index. */

/* In place of a next token: the text is malformed. */
#define MALFORMED 0

static inline uint8_t first_byte(const struct json_text *text, uint32_t token)
{
    return text->bytes[text->starts[token]];
}

static inline struct slice token_text(const struct json_text *text, uint32_t token)
{
    const uint8_t *end = text->bytes + text->starts[token + 1];
    while (json_is_space(end[-1]))
        end--;
    return slice_between(text->bytes + text->starts[token], end);
}

static uint32_t refuse_token(const struct json_reader *reader, uint32_t token, const char *expected)
{
    const struct json_text *text = &reader->index.text;
    struct slice rest = slice_between(text->bytes + text->starts[token],
                                      text->bytes + text->starts[text->last] + 1);
    refuse(reader->refusal, REJECT_SYNTAX, NULL, "invalid JSON at byte %u: expected %s, got %s",
           text->starts[token], expected, text_excerpt(rest).text);
    return MALFORMED;
}

static const char *describe_expectation(enum expectation expects)
{
    static const char *const descriptions[] = {
        [EXPECT_VALUE] = "a value",
        [EXPECT_FIRST_ITEM] = "a value or ']'",
        [EXPECT_FIRST_KEY] = "a quoted key or '}'",
        [EXPECT_KEY] = "a quoted key",
        [EXPECT_COLON] = "':'",
        [EXPECT_SEPARATOR] = "',' or the matching bracket",
    };
    return descriptions[expects];
}

static uint32_t skip_container(const struct json_reader *reader, uint32_t at)
{
    const struct json_text text = reader->index.text;
    struct grammar grammar = {0};
    while (at < text.last) {
        uint8_t c = first_byte(&text, at);
        enum expectation expected = grammar.expects;
        if (!grammar_take(&grammar, c))
            return refuse_token(reader, at, describe_expectation(expected));
        at++;
        if (grammar.depth == 0)
            return at;
        /* Long lists of plain values are common, and need no more than this. */
        while (c == '[' && !json_is_punctuation(first_byte(&text, at)) &&
               first_byte(&text, at + 1) == ',') {
            grammar.expects = grammar.depth > GRAMMAR_DEPTH ? grammar.expects : EXPECT_VALUE;
            at += 2;
        }
    }
    return refuse_token(reader, text.last, "more closing brackets");
}

static void resolve_escapes(const uint8_t *bytes, uint8_t *mirror, struct value *string)
{
    if (!memchr(string->text.data, '\\', string->text.size))
        return;
    uint8_t *start = mirror + (string->text.data - bytes);
    uint8_t *end = json_unescape(string->text, start);
    if (end)
        string->text = slice_between(start, end);
    else
        string->kind = VALUE_BAD_ESCAPE;
}

static inline struct slice string_text(const struct json_text *text, uint32_t token)
{
    struct slice quoted = token_text(text, token);
    return slice_of(quoted.data + 1, quoted.size - 2);
}

static inline struct slice read_key(const struct json_text *text, uint32_t token)
{
    if (!text->mirror)
        return string_text(text, token);
    struct value key = {string_text(text, token), VALUE_TEXT, 0};
    resolve_escapes(text->bytes, text->mirror, &key);
    return key.text;
}

static enum value_kind classify_word(struct slice word)
{
    if (slice_is(word, "null"))
        return VALUE_NULL;
    return slice_is(word, "true") || slice_is(word, "false") ? VALUE_BOOLEAN : VALUE_NUMBER;
}

static uint32_t take_container(const struct json_reader *reader, uint32_t at, struct value *value)
{
    const struct json_text *text = &reader->index.text;
    uint32_t next = skip_container(reader, at);
    if (next != MALFORMED)
        *value = (struct value){
            slice_between(text->bytes + text->starts[at], text->bytes + text->starts[next - 1] + 1),
            first_byte(text, at) == '[' ? VALUE_LIST : VALUE_OBJECT,
            at,
        };
    return next;
}

/* `text` is the caller's copy of the reader's, which can stay in registers. */
static inline __attribute__((always_inline)) uint32_t take_value(const struct json_reader *reader,
                                                                 const struct json_text *text,
                                                                 uint32_t at, struct value *value)
{
    uint8_t c = first_byte(text, at);
    if (c == '"') {
        value->text = string_text(text, at);
        value->kind = VALUE_TEXT;
        if (text->mirror)
            resolve_escapes(text->bytes, text->mirror, value);
    } else if (json_is_punctuation(c)) {
        return take_container(reader, at, value);
    } else {
        value->text = token_text(text, at);
        value->kind = c <= '9' ? VALUE_NUMBER : classify_word(value->text);
    }
    return at + 1;
}

static uint32_t skip_unknown(struct json_reader *reader, struct slice name, uint32_t at)
{
    unknown_add(&reader->unknown, name);
    bool is_plain = !json_is_punctuation(first_byte(&reader->index.text, at));
    return is_plain ? at + 1 : skip_container(reader, at);
}

/* Notes the children of field `parent` that have one of `uses`, from the object at `at`. */
static uint32_t read_object(struct json_reader *reader, uint32_t at, uint32_t parent, unsigned uses,
                            struct value *values)
{
    const struct json_text text = reader->index.text;
    const struct fields fields = *reader->fields;
    if (first_byte(&text, at + 1) == '}')
        return at + 2;
    do {
        if (first_byte(&text, ++at) != '"')
            return refuse_token(reader, at, "a quoted key");
        if (first_byte(&text, at + 1) != ':')
            return refuse_token(reader, at + 1, "':'");
        struct slice name = read_key(&text, at);
        uint32_t number = fields_find(&fields, parent, name);
        at = fields.items[number].uses & uses ? take_value(reader, &text, at + 2, &values[number])
                                              : skip_unknown(reader, name, at + 2);
        if (at == MALFORMED)
            return MALFORMED;
    } while (first_byte(&text, at) == ',');
    return first_byte(&text, at) == '}' ? at + 1 : refuse_token(reader, at, "',' or '}'");
}

/* Parents come before their children, so one sweep reaches every depth. */
static bool follow_paths(struct json_reader *reader, unsigned uses, struct value *values)
{
    const struct fields *fields = reader->fields;
    for (uint32_t i = FIELD_FIRST; fields->has_paths && i < fields->count; i++)
        if (values[i].kind == VALUE_OBJECT && fields->items[i].has_children &&
            read_object(reader, values[i].position, i, uses, values) == MALFORMED)
            return false;
    return true;
}

/* A list's position is the token before its next item: the opening bracket, or a comma. */
static size_t read_list(struct list_reader *lists, struct value *list, struct value *items,
                        size_t room)
{
    const struct json_reader *reader = CONTAINER_OF(lists, struct json_reader, lists);
    const struct json_text text = reader->index.text;
    uint32_t at = list->position;
    if (first_byte(&text, at) == '[' && first_byte(&text, at + 1) == ']')
        return 0;
    size_t count = 0;
    /* A run of numbers, each directly before its comma, needs no more than this. */
    for (; count < room && !json_is_closing(first_byte(&text, at)); count++, at += 2) {
        const uint8_t *start = text.bytes + text.starts[at + 1];
        if ((uint8_t)(*start - '-') > '9' - '-')
            break;
        const uint8_t *end = text.bytes + text.starts[at + 2];
        if (end[-1] <= ' ')
            break;
        items[count] = (struct value){slice_between(start, end), VALUE_NUMBER, 0};
    }
    while (count < room && at != MALFORMED && !json_is_closing(first_byte(&text, at))) {
        at = take_value(reader, &text, at + 1, &items[count]);
        count += at != MALFORMED;
    }
    list->position = at == MALFORMED ? text.last : at;
    return count;
}

void json_reader_init(struct json_reader *reader, const struct fields *fields,
                      struct scratch *scratch, struct refusal *refusal)
{
    *reader = (struct json_reader){
        .lists = {read_list}, .fields = fields, .refusal = refusal, .index.scratch = scratch};
}

bool json_open_event(struct json_reader *reader, struct slice event,
                     struct reservation *reservation, struct value *values)
{
    const unsigned uses = FIELD_FOR_EVENT | FIELD_FOR_STEP;
    if (!json_index_build(&reader->index, event, reservation, reader->refusal))
        return false;
    reader->unknown.count = 0;
    fields_clear_values(reader->fields, values);
    uint32_t next = read_object(reader, 0, FIELD_NONE, uses, values);
    if (next != MALFORMED && next <= reader->index.text.last)
        next = refuse_token(reader, next, "nothing after the object");
    return next != MALFORMED && follow_paths(reader, uses, values);
}

bool json_read_step(struct json_reader *reader, const struct value *object, struct value *values)
{
    fields_clear_values(reader->fields, values);
    return read_object(reader, object->position, FIELD_NONE, FIELD_FOR_STEP, values) != MALFORMED &&
           json_follow_step_paths(reader, values);
}

bool json_follow_step_paths(struct json_reader *reader, struct value *values)
{
    return follow_paths(reader, FIELD_FOR_STEP, values);
}
