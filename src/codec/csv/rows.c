#include "codec/csv/rows.h"

#include "codec/csv/header.h"
#include "util/alloc.h"
#include "util/text.h"

struct csv_rows *csv_rows_new(const struct csv_rules *rules, const struct csv_hint *hint)
{
    struct csv_rows *rows = alloc_zeroed(1, sizeof *rows);
    if (rules)
        rows->rules = *rules;
    rows->hint = hint;
    rows->charset.name = rows->rules.encoding;
    rows->charset.may_be_windows_1252 = true;
    return rows;
}

void csv_rows_free(struct csv_rows *rows)
{
    if (!rows)
        return;
    charset_release(&rows->charset);
    buffer_free(&rows->text);
    csv_split_release(&rows->split);
    free(rows->names);
    buffer_free(&rows->header_text);
    free(rows);
}

void csv_rows_feed(struct csv_rows *rows, struct slice piece, bool is_last)
{
    assert(!rows->has_all);
    if (rows->next.offset > 0) {
        rows->text.size -= rows->next.offset;
        memmove(rows->text.data, rows->text.data + rows->next.offset, rows->text.size);
        rows->next.offset = 0;
    }
    charset_convert(&rows->charset, piece, is_last, &rows->text, &rows->charset_error);
    rows->has_all = is_last;
}

enum csv_outcome csv_rows_open(struct csv_rows *rows, struct csv_row *header, struct error *error)
{
    *header = (struct csv_row){0};
    if (rows->charset_error.message[0]) {
        *error = rows->charset_error;
        return CSV_UNREADABLE;
    }
    if (!rows->header.cells) {
        bool is_whole = rows->text.size <= CSV_SAMPLE_BYTES;
        if (is_whole && !rows->has_all)
            return CSV_DRAINED;
        struct slice sample = slice_of(buffer_slice(&rows->text).data, csv_sample_size(rows));
        if (!csv_sniff(sample, is_whole, &rows->rules, rows->hint, &rows->layout, error)) {
            header->line = rows->layout.header_line;
            return CSV_UNREADABLE;
        }
        rows->split.delimiter = rows->layout.delimiter;
        rows->split.drops_terminator = rows->layout.has_terminator;
        enum csv_outcome outcome = csv_header_find(rows, header, error);
        if (outcome != CSV_ROW)
            return outcome;
    }
    *header = rows->header;
    return CSV_ROW;
}

/* The rows */

/* A lone comma or semicolon under a name is a value, as in a table of words. */
static bool has_lone_separator(const struct csv_rows *rows)
{
    for (size_t i = 0; i < rows->named_end && rows->split.count >= rows->named_end; i++)
        if (rows->names[i].size > 0 &&
            (slice_is(rows->split.cells[i], ",") || slice_is(rows->split.cells[i], ";")))
            return true;
    return false;
}

static bool refuse_width(const struct csv_rows *rows, size_t wanted, struct error *error)
{
    size_t count = rows->split.count;
    bool has_columns = rows->rules.column_count > 0;
    return error_set(
        error, "the row has %zu cell%s, but %s has %zu%s; %s, or check `csv.delimiter`%s", count,
        text_plural(count), has_columns ? "`csv.columns`" : "the header", wanted,
        rows->has_row_names ? ", and other rows start with a row name too" : "",
        count < wanted + rows->has_row_names ? "keep the delimiters of empty cells"
                                             : "quote cells that hold the delimiter",
        has_columns ? "" : " and `csv.header_line`");
}

/* Even an empty cell too many may mean that an unquoted delimiter has shifted the others. */
static bool check_width(const struct csv_rows *rows, struct error *error)
{
    const struct csv_split *split = &rows->split;
    if (rows->has_row_names)
        return split->count == rows->header.count + 1 ||
               refuse_width(rows, rows->header.count, error);
    if (split->count < rows->named_end)
        return refuse_width(rows, rows->named_end, error);
    size_t stray = rows->named_end;
    while (stray < MIN(split->count, CSV_COLUMNS_MAX) && csv_is_blank(split->cells[stray]))
        stray++;
    if (split->count > rows->header.count &&
        (split->count != rows->layout.row_width || stray < split->count))
        return refuse_width(rows, rows->header.count, error);
    return stray == split->count ||
           error_set(error,
                     "column %zu holds \"%s\", but the header's names end before it; name the "
                     "column, or quote cells that hold the delimiter",
                     stray + 1, text_excerpt(split->cells[stray]).text);
}

static bool check_row(const struct csv_rows *rows, const struct csv_row *row, struct error *error)
{
    return text_is_utf8(row->raw) ? check_width(rows, error)
                                  : error_set(error, "invalid text: " CSV_ENCODING_ADVICE);
}

static void fill_row(struct csv_rows *rows, struct csv_row *row)
{
    /* Only a header that was split into the same array can end with unnamed columns. */
    for (size_t i = rows->named_end; i < rows->header.count; i++)
        rows->split.cells[i] = rows->names[i];
    row->cells = rows->split.cells + rows->has_row_names;
    row->count = rows->header.count;
}

static enum csv_outcome read_row(struct csv_rows *rows, struct text_position *position,
                                 size_t limit, struct csv_row *row, struct error *error)
{
    enum csv_outcome outcome;
    do
        outcome = csv_split_at(rows, position, limit, row, error);
    while (outcome == CSV_ROW && ((csv_split_is_empty(&rows->split) && !has_lone_separator(rows)) ||
                                  csv_header_is_repeated(rows)));
    if (outcome != CSV_ROW)
        return outcome;
    if (csv_header_is_reordered(rows)) {
        error_set(error, "a second header has the columns in another order; divide the file here");
        return CSV_UNREADABLE;
    }
    if (!check_row(rows, row, error))
        return CSV_BAD_ROW;
    fill_row(rows, row);
    return CSV_ROW;
}

enum csv_outcome csv_rows_next(struct csv_rows *rows, struct csv_row *row, struct error *error)
{
    enum csv_outcome outcome = csv_rows_open(rows, row, error);
    if (outcome != CSV_ROW)
        return outcome;
    if (!rows->has_all && rows->text.size - rows->next.offset < rows->wanted_bytes)
        return CSV_DRAINED;
    outcome = read_row(rows, &rows->next, rows->text.size, row, error);
    size_t left = rows->text.size - rows->next.offset;
    rows->wanted_bytes = outcome == CSV_DRAINED ? MIN(2 * left, CSV_ROW_MAX_BYTES) : 0;
    return outcome;
}

void csv_rows_preview(struct csv_rows *rows, void (*visit)(void *context, const struct csv_row *),
                      void *context)
{
    struct text_position position = rows->next;
    struct csv_row row;
    struct error ignored;
    for (enum csv_outcome outcome = CSV_ROW; outcome == CSV_ROW || outcome == CSV_BAD_ROW;) {
        outcome = read_row(rows, &position, csv_sample_size(rows), &row, &ignored);
        if (outcome == CSV_ROW)
            visit(context, &row);
    }
}

const struct csv_row *csv_rows_header(const struct csv_rows *rows)
{
    return rows->header.cells ? &rows->header : NULL;
}

uint64_t csv_rows_line(const struct csv_rows *rows)
{
    return rows->next.line;
}

uint8_t csv_rows_delimiter(const struct csv_rows *rows)
{
    return (uint8_t)rows->layout.delimiter.text[0];
}

/* Single rows */

struct csv_dialect csv_rows_dialect(const struct csv_rows *rows)
{
    return (struct csv_dialect){
        .delimiter = rows->layout.delimiter,
        .decimal = rows->rules.decimal,
        .header = rows->rules.column_count > 0 ? slice_of(NULL, 0) : rows->header.raw,
        .columns = rows->rules.columns,
        .column_count = rows->rules.column_count,
        .row_width = rows->layout.row_width,
        .has_terminator = rows->layout.has_terminator,
        .has_row_names = rows->has_row_names,
    };
}

/* Fails unless the reader's text is one row. */
static bool split_whole(struct csv_rows *rows, struct csv_row *row, struct error *error)
{
    struct text_position position = {0};
    enum csv_outcome outcome = csv_split_at(rows, &position, rows->text.size, row, error);
    row->raw = buffer_slice(&rows->text);
    rows->next.offset = rows->text.size;
    if (outcome == CSV_DRAINED || (outcome == CSV_ROW && position.offset < rows->text.size))
        return error_set(error, "expected one row; check `csv.delimiter`");
    return outcome == CSV_ROW;
}

struct csv_rows *csv_rows_new_in_dialect(const struct csv_dialect *dialect, struct error *error)
{
    struct csv_rules rules = {
        .decimal = dialect->decimal,
        .columns = dialect->columns,
        .column_count = dialect->header.data ? 0 : dialect->column_count,
    };
    struct csv_rows *rows = csv_rows_new(&rules, NULL);
    rows->has_all = true;
    rows->split.delimiter = rows->layout.delimiter = dialect->delimiter;
    rows->split.drops_terminator = rows->layout.has_terminator = dialect->has_terminator;
    rows->layout.row_width = dialect->row_width;
    rows->has_row_names = dialect->has_row_names;
    if (rules.column_count > 0) {
        csv_header_keep_columns(rows);
        return rows;
    }
    buffer_add_slice(&rows->text, dialect->header);
    struct csv_row header;
    if (!split_whole(rows, &header, error) || !csv_header_check(&rows->split, error)) {
        error_prefix(error, "the CSV header");
        csv_rows_free(rows);
        return NULL;
    }
    csv_header_keep(rows, &(struct csv_row){rows->split.cells, rows->split.count, 0, header.raw});
    return rows;
}

enum csv_outcome csv_rows_read_alone(struct csv_rows *rows, struct slice text, const char *encoding,
                                     struct csv_row *row, struct error *error)
{
    rows->text.size = 0;
    struct charset_reader charset = {.name = encoding};
    if (!encoding || !charset_convert(&charset, text, true, &rows->text, error))
        buffer_add_slice(&rows->text, text);
    charset_release(&charset);
    if (!split_whole(rows, row, error) || !check_row(rows, row, error))
        return CSV_BAD_ROW;
    fill_row(rows, row);
    return CSV_ROW;
}

size_t csv_rows_memory_bytes(const struct csv_rows *rows)
{
    return rows->text.capacity + rows->header_text.capacity + rows->split.unescaped.capacity +
           (rows->split.capacity + rows->header.count) * sizeof(struct slice);
}
