#include "tools/infer/events.h"

#include "codec/json/escape.h"
#include "codec/json/grammar.h"
#include "codec/json/reader.h"
#include "codec/json/split.h"
#include "ingest/end_rules.h"
#include "tools/infer/labels.h"
#include "util/alloc.h"
#include "util/text.h"

#define STEPS_FIELD "_steps"
#define OBJECT_DEPTH_MAX 16

/* The functions here take the number of a token in the open event, which is well formed. */
struct events {
    struct sample *sample;
    struct fields fields;
    struct value *values;
    struct scratch scratch;
    struct json_reader reader;
    struct refusal refusal;
    struct budget budget;
    struct reservation reservation;
    struct buffer path;
    struct buffer string;
    struct buffer wrapped;
    bool has_sought_steps;
};

struct events *events_new(struct sample *sample)
{
    struct events *events = alloc_zeroed(1, sizeof *events);
    events->sample = sample;
    fields_add(&events->fields, ENDINGS_FIELD, FIELD_FOR_EVENT);
    fields_seal(&events->fields);
    events->values = alloc_zeroed(events->fields.count, sizeof *events->values);
    json_reader_init(&events->reader, &events->fields, &events->scratch, &events->refusal);
    events->budget.limit = SIZE_MAX / 2;
    events->reservation.budget = &events->budget;
    return events;
}

void events_free(struct events *events)
{
    json_index_end(&events->reader.index, &events->reservation);
    scratch_release(&events->scratch);
    fields_release(&events->fields);
    buffer_free(&events->path);
    buffer_free(&events->string);
    buffer_free(&events->wrapped);
    free(events->values);
    free(events);
}

/* Tokens */

static bool open_event(struct events *events, struct slice text)
{
    json_index_end(&events->reader.index, &events->reservation);
    return json_open_event(&events->reader, text, &events->reservation, events->values);
}

static uint8_t first_byte(const struct events *events, uint32_t at)
{
    const struct json_text *text = &events->reader.index.text;
    return text->bytes[text->starts[at]];
}

/* Whether an item or a member starts here, rather than their list or object ending. */
static bool has_more(const struct events *events, uint32_t at)
{
    return !json_is_closing(first_byte(events, at));
}

/* The token after a value and its comma. A member's value is two tokens after its key. */
static uint32_t after(const struct events *events, uint32_t at)
{
    size_t depth = 0;
    do {
        uint8_t byte = first_byte(events, at++);
        depth += byte == '[' || byte == '{';
        depth -= json_is_closing(byte);
    } while (depth > 0);
    return at + (first_byte(events, at) == ',');
}

/* A string lasts until the next is read. */
static struct value read_scalar(struct events *events, uint32_t at)
{
    const struct json_text *json = &events->reader.index.text;
    struct slice text =
        slice_of(json->bytes + json->starts[at], json->starts[at + 1] - json->starts[at]);
    while (json_is_space(text.data[text.size - 1]))
        text.size--;
    if (slice_is(text, "null"))
        return (struct value){text, VALUE_NULL, 0};
    if (slice_is(text, "true") || slice_is(text, "false"))
        return (struct value){text, VALUE_BOOLEAN, 0};
    if (text.data[0] != '"')
        return (struct value){text, VALUE_NUMBER, 0};
    text = slice_of(text.data + 1, text.size - 2);
    uint8_t *start = buffer_reserve(&events->string, text.size);
    uint8_t *end = json_unescape(text, start);
    return end ? (struct value){slice_between(start, end), VALUE_TEXT, 0}
               : (struct value){text, VALUE_BAD_ESCAPE, 0};
}

static bool is_null(struct events *events, uint32_t at)
{
    return first_byte(events, at) == 'n' && read_scalar(events, at).kind == VALUE_NULL;
}

/* The value of the event's member with this key, or 0. */
static uint32_t find_member(struct events *events, const char *key)
{
    for (uint32_t at = 1; has_more(events, at); at = after(events, at + 2))
        if (slice_is(read_scalar(events, at).text, key) && !is_null(events, at + 2))
            return at + 2;
    return 0;
}

/* Values */

static const char *add_atom(struct events *events, uint32_t at)
{
    static const enum atom_kind kinds[] = {
        [VALUE_NULL] = ATOM_NULL,
        [VALUE_NUMBER] = ATOM_NUMBER,
        [VALUE_TEXT] = ATOM_TEXT,
        [VALUE_BOOLEAN] = ATOM_BOOLEAN,
    };
    struct value value = read_scalar(events, at);
    if (value.kind == VALUE_BAD_ESCAPE || !value_check_syntax(&value, NULL, &events->refusal))
        return "some of its values are not valid JSON";
    sample_add_atom(events->sample, kinds[value.kind], value.text);
    return NULL;
}

/* Adds a value's atoms and measures it. Returns its flaw, or NULL. */
static const char *add_atoms(struct events *events, uint32_t at, size_t depth, struct shape *shape)
{
    static const char uneven[] = "it holds lists of uneven shape";
    uint8_t byte = first_byte(events, at);
    if (byte == '{')
        return "it is a list of objects";
    if (byte != '[')
        return depth == shape->rank ? add_atom(events, at) : uneven;
    if (depth == shape->rank)
        return depth == FEATURE_RANK_MAX ? "its lists are nested too deeply" : uneven;
    int64_t length = 0;
    for (at++; has_more(events, at); at = after(events, at), length++) {
        const char *flaw = add_atoms(events, at, depth + 1, shape);
        if (flaw)
            return flaw;
    }
    if (shape->sizes[depth] > 0 && shape->sizes[depth] != length)
        return uneven;
    shape->sizes[depth] = length;
    return length == 0 && depth > 0 ? uneven : NULL;
}

static void add_entry(struct events *events, struct trait *trait, uint32_t row, uint32_t at)
{
    struct shape shape = {0};
    while (shape.rank < FEATURE_RANK_MAX && first_byte(events, at + (uint32_t)shape.rank) == '[')
        shape.rank++;
    uint32_t first_atom = sample_atom_count(events->sample);
    const char *flaw = add_atoms(events, at, 0, &shape);
    sample_add_entry(events->sample, trait, row, first_atom, &shape);
    if (flaw)
        trait->flaw = flaw;
}

/* Adds the value at `at` under the key at `key`, which lies `depth` objects below its row. */
static void add_member(struct events *events, uint32_t row, uint32_t key, uint32_t at, size_t depth)
{
    struct slice name = read_scalar(events, key).text;
    if (depth == 0 && slice_is(name, ENDINGS_FIELD)) {
        sample_row(events->sample, row)->has_end = !is_null(events, at);
        sample_row(events->sample, row)->ends = first_byte(events, at) == 't';
        return;
    }
    size_t parent_size = events->path.size;
    buffer_add_text(&events->path, depth > 0 ? "." : "");
    buffer_add_slice(&events->path, name);
    struct trait *trait = sample_trait_at(events->sample, buffer_slice(&events->path));
    bool has_dot = memchr(name.data, '.', name.size);
    bool is_object = first_byte(events, at) == '{';
    trait->is_beyond_csv = true;
    trait->has_objects |= is_object;
    if (has_dot && (depth > 0 || is_object))
        trait->flaw = "a dotted path cannot pass through a key that has a dot";
    else if (is_object && depth == OBJECT_DEPTH_MAX)
        trait->flaw = "its objects are nested too deeply";
    else if (is_object)
        for (at++; has_more(events, at); at = after(events, at + 2))
            add_member(events, row, at, at + 2, depth + 1);
    else if (!is_null(events, at))
        add_entry(events, trait, row, at);
    events->path.size = parent_size;
}

/* Adds the object's members, but not the one whose value is at `except`. */
static void add_object(struct events *events, uint32_t row, uint32_t at, uint32_t except)
{
    for (at++; has_more(events, at); at = after(events, at + 2))
        if (at + 2 != except)
            add_member(events, row, at, at + 2, 0);
}

/* Steps */

static bool is_list_of_objects(const struct events *events, uint32_t at)
{
    if (first_byte(events, at) != '[')
        return false;
    for (at++; has_more(events, at); at = after(events, at))
        if (first_byte(events, at) != '{')
            return false;
    return true;
}

static bool add_columns(struct events *events, uint32_t at, struct error *error)
{
    struct sample *sample = events->sample;
    uint32_t first_row = sample_row_count(sample);
    bool is_first = true;
    for (uint32_t key = at + 1; has_more(events, key); key = after(events, key + 2)) {
        if (is_null(events, key + 2))
            continue;
        if (first_byte(events, key + 2) != '[')
            return error_set(error, "expected each column of steps to be a list");
        uint32_t row = first_row;
        for (at = key + 3; has_more(events, at); at = after(events, at), row++) {
            if (is_first)
                sample_add_row(sample, ROW_STEP);
            if (row < sample_row_count(sample))
                add_member(events, row, key, at, 0);
        }
        if (row != sample_row_count(sample))
            return error_set(error, "expected columns of equal length, but \"%s\" differs",
                             text_excerpt(read_scalar(events, key).text).text);
        is_first = false;
    }
    return true;
}

static bool add_event(struct events *events, struct error *error)
{
    struct sample *sample = events->sample;
    const char *steps_at = sample->steps_at ? sample->steps_at : STEPS_FIELD;
    uint32_t steps = find_member(events, steps_at);
    add_object(events, sample_add_row(sample, steps ? ROW_HEAD : ROW_FLAT), 0, steps);
    if (!steps)
        return true;
    if (first_byte(events, steps) == '{')
        return add_columns(events, steps, error);
    if (!is_list_of_objects(events, steps))
        return error_set(error, "%s: expected a list of steps or an object of columns",
                         text_excerpt(slice_of_text(steps_at)).text);
    for (uint32_t at = steps + 1; has_more(events, at); at = after(events, at))
        add_object(events, sample_add_row(sample, ROW_STEP), at, 0);
    return true;
}

/* Bodies */

/* Opens the next event. SPLIT_BROKEN also stands for one that is malformed. */
static enum split_status open_next(struct events *events, struct splitter *splitter,
                                   struct piece *piece, struct error *error)
{
    enum split_status status;
    while ((status = split_next(splitter, piece, error)) == SPLIT_PIECE &&
           !open_event(events, piece->text)) {
        if (!piece->is_guess) {
            *error = events->refusal.error;
            return SPLIT_BROKEN;
        }
        split_take_back(splitter, piece);
    }
    return status;
}

/* Notes what looks most like the open event's session key, and tells if it was `seen` before. */
static bool repeats_session(struct events *events, struct intern_table *seen)
{
    uint32_t best = 0;
    size_t best_rank = LABEL_KEY_WEAK;
    for (uint32_t at = 1; has_more(events, at); at = after(events, at + 2)) {
        char *name = alloc_format("%.*s", SLICE_PRINTF(read_scalar(events, at).text));
        size_t rank = json_is_punctuation(first_byte(events, at + 2)) ? 0 : label_key_rank(name);
        best = rank > best_rank ? at + 2 : best;
        best_rank = MAX(rank, best_rank);
        free(name);
    }
    if (!best || find_member(events, ENDINGS_FIELD))
        return false;
    struct slice key = read_scalar(events, best).text;
    bool repeats = intern_table_find(seen, key);
    if (!repeats)
        intern_table_add(seen, key);
    return repeats;
}

/* Steps are a list of objects that every event of the first body has. Of several, the longest.
 * Where a session has many events they are its steps, and hold others only under a plain name. */
static void seek_steps(struct events *events, struct slice body)
{
    struct use {
        size_t events;
        size_t tokens;
    };
    struct intern_table keys = {.item_size = sizeof(struct use)};
    struct intern_table sessions = {.item_size = 1};
    struct splitter splitter;
    struct piece piece;
    struct error ignored;
    size_t count = 0, most_tokens = 0;
    bool has_own_steps = false, has_repeats = false;
    for (split_begin(&splitter, body);
         open_next(events, &splitter, &piece, &ignored) == SPLIT_PIECE;) {
        has_own_steps |= find_member(events, STEPS_FIELD) != 0;
        has_repeats |= repeats_session(events, &sessions);
        count += !find_member(events, ENDINGS_FIELD);
        for (uint32_t at = 1; has_more(events, at); at = after(events, at + 2)) {
            struct slice key = read_scalar(events, at).text;
            if (key.size == 0 || key.data[0] == '_' || !is_list_of_objects(events, at + 2))
                continue;
            struct use *use = intern_table_find(&keys, key);
            use = use ? use : intern_table_add(&keys, key);
            use->events++;
            use->tokens += has_more(events, at + 3) ? after(events, at + 2) - at : 0;
        }
    }
    for (size_t i = 0; i < keys.count && !has_own_steps; i++) {
        const struct use *use = intern_table_item(&keys, i);
        struct slice key = intern_table_key(&keys, i);
        if (use->events < count || use->tokens <= most_tokens ||
            (has_repeats && !slice_is(key, "events") && !slice_is(key, "steps")))
            continue;
        most_tokens = use->tokens;
        free(events->sample->steps_at);
        events->sample->steps_at = alloc_format("%.*s", SLICE_PRINTF(key));
    }
    events->has_sought_steps = count > 0 || keys.count > 0;
    intern_table_release(&sessions);
    intern_table_release(&keys);
}

bool events_add(struct events *events, struct slice body, uint64_t *line, struct error *error)
{
    if (!events->has_sought_steps)
        seek_steps(events, body);
    struct splitter splitter;
    struct piece piece = {body, false};
    enum split_status status;
    split_begin(&splitter, body);
    do
        status = open_next(events, &splitter, &piece, error);
    while (status == SPLIT_PIECE && add_event(events, error));
    for (const uint8_t *at = body.data; status != SPLIT_END && at < piece.text.data; at++)
        *line += *at == '\n';
    return status == SPLIT_END;
}

bool events_add_list(struct events *events, struct trait *trait, uint32_t row, struct slice cell)
{
    const uint32_t list = 3;
    events->wrapped.size = 0;
    buffer_add_text(&events->wrapped, "{\"\":");
    buffer_add_slice(&events->wrapped, cell);
    buffer_add_text(&events->wrapped, "}");
    if (!open_event(events, buffer_slice(&events->wrapped)) ||
        has_more(events, after(events, list)))
        return false;
    add_entry(events, trait, row, list);
    return true;
}
