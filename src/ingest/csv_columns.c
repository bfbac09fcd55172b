#include "ingest/csv_columns.h"

#include "codec/csv/split.h"
#include "codec/scratch.h"
#include "ingest/end_rules.h"
#include "util/alloc.h"
#include "util/text.h"

/* The ways in which features read a field. Several features may read the same one. */
enum column_reader {
    AS_TEXT = 1 << 0,
    AS_NUMBER = 1 << 1,
    AS_EXACT = 1 << 2, /* a number of which every digit counts */
    AS_FLAG = 1 << 3,
    AS_DATE = 1 << 4, /* text for a `format`, or a piece of a timestamp */
    AS_NAN = 1 << 5,
    AS_LIST = 1 << 6,
    AS_ID = 1 << 7,
};

static struct slice name_of(const struct csv_columns *columns, uint32_t number)
{
    const struct field *field = &columns->fields->items[number];
    return slice_of(field->name, field->size);
}

/* A column is named by a whole `from`, dots and all. If none is, see bind_path_starts(). */
static bool is_column_field(const struct csv_columns *columns, uint32_t number)
{
    const struct field *field = &columns->fields->items[number];
    return field->is_read && field->parent == FIELD_NONE;
}

static uint32_t find_field(const struct csv_columns *columns, struct slice name,
                           bool (*matches)(struct slice, struct slice))
{
    for (uint32_t number = FIELD_FIRST; number < columns->fields->count; number++)
        if (is_column_field(columns, number) && matches(name_of(columns, number), name))
            return number;
    return FIELD_NONE;
}

static bool knows(const struct csv_hint *hint, struct slice name)
{
    const struct csv_columns *columns = CONTAINER_OF(hint, struct csv_columns, hint);
    const struct path_starts *starts = &columns->fields->text_starts;
    for (size_t i = 0; i < starts->count; i++)
        if (columns->fields->items[starts->items[i].field].starts_brackets &&
            csv_names_alike(name_of(columns, starts->items[i].field), name))
            return true;
    return find_field(columns, name, csv_names_alike);
}

static unsigned readings_of(const struct feature *feature)
{
    unsigned list = feature->rank > 0 && !feature_is_gathered(feature) ? AS_LIST : 0;
    if (feature->type == FEATURE_INT64)
        return list | AS_NUMBER | AS_EXACT | AS_FLAG;
    if (feature->type == FEATURE_FLOAT)
        return list | AS_NUMBER | (feature->allow_nan ? AS_NAN : 0);
    if (feature->type != FEATURE_TIMESTAMP)
        return list | AS_TEXT;
    bool is_pieced = feature->rank == 0 && feature_is_gathered(feature);
    return list | (feature->format || is_pieced ? AS_DATE : AS_NUMBER | AS_EXACT);
}

static void note_field(struct csv_columns *columns, const char *name, unsigned readings)
{
    columns->readings[find_field(columns, path_literal(slice_of_text(name)), slice_equal)] |=
        readings;
}

static void note_feature(struct csv_columns *columns, const struct feature *feature, unsigned more)
{
    for (size_t i = 0; i < feature->from_count; i++)
        note_field(columns, feature->from[i], readings_of(feature) | more);
}

void csv_columns_init(struct csv_columns *columns, const struct stream *stream,
                      const struct fields *fields, struct scratch *scratch, struct refusal *refusal)
{
    *columns = (struct csv_columns){
        .hint = {knows},
        .fields = fields,
        .readings = alloc_zeroed(fields->count, sizeof *columns->readings),
        .marks.setting = stream->csv.decimal,
        .refusal = refusal,
        .list_values = alloc_zeroed(fields->count, sizeof *columns->list_values),
    };
    json_reader_init(&columns->json, fields, scratch, refusal);
    note_feature(columns, &stream->key, AS_ID);
    for (size_t i = 0; i < stream->context_count; i++)
        note_feature(columns, &stream->context[i], 0);
    for (size_t i = 0; i < stream->step_count; i++)
        note_feature(columns, &stream->steps[i], 0);
    note_field(columns, END_RULES_FIELD, AS_FLAG);
    const struct feature *id =
        stream->dedupe_by ? stream_find_feature(stream, stream->dedupe_by) : NULL;
    if (id)
        note_feature(columns, id, AS_ID);
    else if (stream->dedupe_by)
        note_field(columns, stream->dedupe_by, AS_ID);
}

void csv_columns_release(struct csv_columns *columns)
{
    free(columns->readings);
    free(columns->field_of);
    buffer_free(&columns->numbers);
    buffer_free(&columns->lists);
    free(columns->list_values);
}

/* The header */

static bool is_bound(const struct csv_columns *columns, uint32_t number)
{
    for (size_t i = 0; i < columns->header.count; i++)
        if (columns->field_of[i] == number)
            return true;
    return false;
}

static bool bind_field(struct csv_columns *columns, uint32_t number,
                       bool (*matches)(struct slice, struct slice), struct error *error)
{
    const struct slice *names = columns->header.cells;
    struct slice name = name_of(columns, number);
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < columns->header.count; i++) {
        uint32_t taker = columns->field_of[i];
        if (!matches(name, names[i]) || (taker && slice_equal(name_of(columns, taker), names[i])))
            continue;
        if (taker)
            return error_set(error,
                             "column %zu (\"%s\") could be %s or %s; spell it as one of them",
                             i + 1, text_excerpt(names[i]).text,
                             text_excerpt(name_of(columns, taker)).text, text_excerpt(name).text);
        if (found != SIZE_MAX)
            return error_set(error,
                             "columns %zu (\"%s\") and %zu (\"%s\") both match %s; rename one, or "
                             "give the exact name in `from`",
                             found + 1, text_excerpt(names[found]).text, i + 1,
                             text_excerpt(names[i]).text, text_excerpt(name).text);
        found = i;
        columns->field_of[i] = number;
    }
    return true;
}

static bool bind_fields(struct csv_columns *columns, bool (*matches)(struct slice, struct slice),
                        struct error *error)
{
    for (uint32_t number = FIELD_FIRST; number < columns->fields->count; number++)
        if (is_column_field(columns, number) && !is_bound(columns, number) &&
            !bind_field(columns, number, matches, error))
            return false;
    return true;
}

/* A path that names no column as a whole may start in one, whose cells hold JSON. */
static bool bind_path_starts(struct csv_columns *columns,
                             bool (*matches)(struct slice, struct slice), struct error *error)
{
    const struct path_starts *starts = &columns->fields->text_starts;
    for (size_t i = 0; i < starts->count; i++) {
        uint32_t number = starts->items[i].field;
        if (is_bound(columns, starts->items[i].path->key))
            continue;
        if (!is_bound(columns, number) && !bind_field(columns, number, matches, error))
            return false;
        columns->has_paths |= is_bound(columns, number);
    }
    return true;
}

static bool check_any_bound(const struct csv_columns *columns, struct error *error)
{
    for (size_t i = 0; i < columns->header.count; i++)
        if (columns->field_of[i] != FIELD_NONE)
            return true;
    return error_set(
        error,
        "expected a header that names the stream's fields, got \"%s\"; name the "
        "columns in `csv.columns`, or check `from`, `csv.delimiter`, `csv.encoding` and "
        "`csv.header_line`",
        text_excerpt(columns->header.raw).text);
}

static void learn_decimal_marks(void *context, const struct csv_row *row)
{
    struct csv_columns *columns = context;
    for (size_t i = 0; i < row->count; i++) {
        uint32_t number = columns->field_of[i];
        if (number != FIELD_NONE && (columns->readings[number] & AS_NUMBER))
            csv_marks_learn(&columns->marks, csv_trim(row->cells[i]));
    }
}

bool csv_columns_bind(struct csv_columns *columns, struct csv_rows *rows, struct error *error)
{
    columns->header = *csv_rows_header(rows);
    columns->field_of = alloc_zeroed(columns->header.count, sizeof *columns->field_of);
    if (!bind_fields(columns, slice_equal, error) ||
        !bind_fields(columns, csv_names_alike, error) ||
        !bind_path_starts(columns, slice_equal, error) ||
        !bind_path_starts(columns, csv_names_alike, error) || !check_any_bound(columns, error))
        return false;
    columns->marks.delimiter = csv_rows_delimiter(rows);
    csv_rows_preview(rows, learn_decimal_marks, columns);
    return true;
}

/* The cells */

static bool refuse_rounded(struct csv_columns *columns, const char *field, struct slice text)
{
    return refuse(columns->refusal, REJECT_VALUE, field,
                  "\"%s\" has lost digits, as long numbers do in a spreadsheet; export the column "
                  "as text, or declare it `type: float` if it is a measure",
                  text_excerpt(text).text);
}

/* Whether a spreadsheet has turned an id into 1.2E+15. Hexadecimal ids such as 12e45678 pass. */
static bool is_rounded_id(struct slice text)
{
    return memmem(text.data, text.size, "E+", 2) && csv_is_number(text);
}

/* Text that is not a number stays as it is, for the feature to take or refuse. */
static bool read_number(struct csv_columns *columns, const char *field, unsigned readings,
                        struct value *value)
{
    struct slice text = csv_trim(value->text), plain;
    uint8_t *to = columns->numbers.data + columns->numbers.size;
    enum csv_number kind =
        csv_number_read(&columns->marks, text, to, &plain, &columns->refusal->error);
    if (kind == CSV_NUMBER_AMBIGUOUS)
        return refusal_blame(columns->refusal, REJECT_VALUE, field);
    if (kind == CSV_NUMBER_NONE)
        return true;
    if ((readings & AS_EXACT) && csv_is_rounded(plain))
        return refuse_rounded(columns, field, text);
    if (readings & (AS_TEXT | AS_DATE))
        return kind == CSV_NUMBER_PLAIN ||
               refuse(columns->refusal, REJECT_VALUE, field,
                      "expected a plain number, since it is also read as text, got \"%s\"",
                      text_excerpt(text).text);
    columns->numbers.size += kind == CSV_NUMBER_REWRITTEN ? plain.size : 0;
    value->text = plain;
    return true;
}

static bool read_cell(struct csv_columns *columns, uint32_t number, struct slice cell,
                      struct value *value)
{
    unsigned readings = columns->readings[number];
    const char *field = columns->fields->items[number].path;
    struct slice text = csv_trim(cell);
    if ((readings & AS_LIST) && text.size > 0 && text.data[0] == '[') {
        *value = (struct value){text, VALUE_LIST, 0};
        return true;
    }
    bool is_typed = (readings & (AS_NUMBER | AS_FLAG | AS_DATE)) && !(readings & AS_TEXT);
    *value = (struct value){is_typed ? text : cell, VALUE_TEXT, 0};
    if (is_typed && (text.size == 0 || csv_is_missing(text))) {
        if (!((readings & AS_NAN) &&
              (slice_is_caseless(text, "NaN") || slice_is_caseless(text, "-NaN"))))
            value->kind = text.size == 0 ? VALUE_ABSENT : VALUE_NULL;
        return true;
    }
    if (is_typed && (readings & AS_FLAG) && csv_read_flag(text, value))
        return true;
    if (readings & AS_NUMBER)
        return read_number(columns, field, readings, value);
    return !(readings & AS_ID) || !is_rounded_id(text) || refuse_rounded(columns, field, text);
}

/* The JSON reader holds one object at a time, so a row's lists are put into one. */
static bool join_lists(struct csv_columns *columns, struct reservation *reservation,
                       const struct value *values)
{
    struct buffer *object = &columns->lists;
    object->size = 0;
    for (uint32_t i = FIELD_FIRST; i < columns->fields->count; i++) {
        if (values[i].kind != VALUE_LIST)
            continue;
        struct slice name = name_of(columns, i);
        if (!scratch_make_room(reservation, object, 6 * name.size + values[i].text.size + 80))
            return refuse_for_memory(columns->refusal);
        buffer_add_text(object, object->size == 0 ? "{" : ",");
        text_add_json(object, name);
        buffer_add_text(object, ":");
        buffer_add_slice(object, values[i].text);
    }
    buffer_add_text(object, "}");
    return true;
}

static bool read_lists(struct csv_columns *columns, struct reservation *reservation, size_t count,
                       struct value *values)
{
    if (!join_lists(columns, reservation, values))
        return false;
    bool is_open = json_reader_open_event(&columns->json, buffer_slice(&columns->lists),
                                          reservation, columns->list_values);
    if (!is_open && columns->refusal->is_out_of_memory)
        return false;
    for (uint32_t i = FIELD_FIRST; i < columns->fields->count; i++) {
        if (values[i].kind != VALUE_LIST)
            continue;
        const struct value *list = &columns->list_values[i];
        if (!is_open && count > 1)
            return refuse(columns->refusal, REJECT_SYNTAX, NULL, "one of the lists is not JSON");
        if (!is_open || list->kind != VALUE_LIST || !slice_equal(list->text, values[i].text))
            return refuse_value(columns->refusal, REJECT_SYNTAX, columns->fields->items[i].path,
                                "a JSON list", &values[i]);
        values[i] = *list;
    }
    return true;
}

static void count_unknown(struct csv_columns *columns, const struct csv_row *row)
{
    columns->unknown.count = 0;
    for (size_t i = 0; i < row->count; i++) {
        struct slice name = columns->header.cells[i];
        if (!columns->field_of[i] && name.size > 0 && row->cells[i].size > 0)
            unknown_add(&columns->unknown, name);
    }
}

/* In a column that only paths read, `NA` is absent, and other text that none enters is unknown. */
static bool follow_paths(struct csv_columns *columns, const struct csv_row *row,
                         struct reservation *reservation, struct value *values)
{
    for (size_t i = 0; i < row->count; i++) {
        uint32_t number = columns->field_of[i];
        const struct field *field = &columns->fields->items[number];
        if (number == FIELD_NONE || field->is_read || row->cells[i].size == 0)
            continue;
        struct slice text = values[number].text = csv_trim(row->cells[i]);
        if (!field_takes_text(field, text))
            unknown_add(&columns->unknown, columns->header.cells[i]);
        if (csv_is_missing(text))
            values[number].kind = VALUE_NULL;
    }
    return json_reader_follow_text_paths(&columns->json, reservation, values);
}

/* Takes each cell as plain text, since `skip` may yet match one. Returns false. */
static bool read_refused_row(struct csv_columns *columns, const struct csv_row *row,
                             struct reservation *reservation, struct value *values)
{
    for (size_t i = 0; i < row->count; i++)
        if (columns->field_of[i] != FIELD_NONE && row->cells[i].size > 0)
            values[columns->field_of[i]] = (struct value){row->cells[i], VALUE_TEXT, 0};
    if (columns->has_paths && !columns->refusal->is_out_of_memory)
        follow_paths(columns, row, reservation, values);
    return false;
}

bool csv_columns_read(struct csv_columns *columns, const struct csv_row *row,
                      struct reservation *reservation, struct value *values)
{
    count_unknown(columns, row);
    learn_decimal_marks(columns, row);
    columns->numbers.size = 0;
    if (!scratch_make_room(reservation, &columns->numbers, row->raw.size))
        return refuse_for_memory(columns->refusal);
    for (uint32_t i = FIELD_FIRST; i < columns->fields->count; i++)
        values[i] = (struct value){slice_of_text(""), VALUE_ABSENT, 0};
    size_t list_count = 0;
    for (size_t i = 0; i < row->count; i++) {
        uint32_t number = columns->field_of[i];
        if (number == FIELD_NONE || row->cells[i].size == 0)
            continue;
        if (!read_cell(columns, number, row->cells[i], &values[number]))
            return read_refused_row(columns, row, reservation, values);
        list_count += values[number].kind == VALUE_LIST;
    }
    if (list_count > 0 && !read_lists(columns, reservation, list_count, values))
        return read_refused_row(columns, row, reservation, values);
    return !columns->has_paths || follow_paths(columns, row, reservation, values);
}

void csv_columns_end(struct csv_columns *columns, struct reservation *reservation)
{
    scratch_give_back(reservation, &columns->numbers);
    scratch_give_back(reservation, &columns->lists);
    json_index_end(&columns->json.index, reservation);
}
