#include "codec/csv/rows.h"

#include <inttypes.h>

#include "codec/charset.h"
#include "codec/csv/number.h"
#include "util/alloc.h"
#include "util/intern_table.h"
#include "util/text.h"

#define ENCODING_ADVICE "the encoding is mixed or unknown; save as UTF-8, or set `csv.encoding`"
#define BINARY_ADVICE "got binary data; save the file as CSV, in UTF-8 or as `csv.encoding` says"

/* A position in the text. */
struct text_position {
    size_t offset;
    uint64_t line;
};

struct csv_rows {
    struct csv_rules rules;
    const struct csv_hint *hint;
    struct charset_reader charset;
    struct error charset_error; /* the message is empty unless conversion failed */
    struct buffer text;         /* UTF-8 */
    bool has_all;
    struct text_position next;
    /* An unfinished row is split again only when it has doubled, which keeps the work linear. */
    size_t wanted_bytes;
    struct csv_split split;

    struct csv_layout layout;
    struct csv_row header; /* `cells` is NULL until it is found */
    struct slice *names;
    struct buffer header_text;
    size_t named_count;
    size_t named_end;   /* one past the last column that has a name */
    bool has_row_names; /* each row starts with a cell that the header lacks */
};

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

/* Splits the row at `place`, looking no further than the offset `limit`, and moves on. */
static enum csv_outcome split_at(struct csv_rows *rows, struct text_position *position,
                                 size_t limit, struct csv_row *row, struct error *error)
{
    *row = (struct csv_row){.line = position->line};
    if (position->offset >= limit)
        return CSV_DRAINED;
    struct csv_split *split = &rows->split;
    struct slice text = slice_of(rows->text.data + position->offset,
                                 MIN(limit - position->offset, CSV_ROW_MAX_BYTES));
    bool is_cut = position->offset + text.size < rows->text.size;
    enum csv_split_status status = csv_split_row(split, text, rows->has_all && !is_cut);
    if (status == CSV_SPLIT_SHORT && !(is_cut && text.size == CSV_ROW_MAX_BYTES))
        return CSV_DRAINED;
    if (status == CSV_SPLIT_SHORT || status == CSV_SPLIT_UNCLOSED) {
        error_set(error, "%s; close each quote, and write a quote within quotes as \"\"",
                  status == CSV_SPLIT_SHORT ? "the row is longer than 16MiB"
                                            : "a quote in this row is not closed");
        return CSV_UNREADABLE;
    }
    row->raw = split->raw;
    position->offset += split->size;
    position->line += 1 + split->line_breaks;
    if (status == CSV_SPLIT_ROW)
        return CSV_ROW;
    error_set(error,
              "text follows the closing quote in column %zu; write a quote within quotes "
              "as \"\"",
              split->count);
    return CSV_BAD_ROW;
}

static bool is_empty(const struct csv_split *split)
{
    for (size_t i = 0; i < MIN(split->count, CSV_COLUMNS_MAX); i++)
        if (!csv_is_blank(split->cells[i]))
            return false;
    return split->count <= CSV_COLUMNS_MAX;
}

static size_t sample_size(const struct csv_rows *rows)
{
    return MIN(rows->text.size, CSV_SAMPLE_BYTES);
}

/* Splits the sample's next row that is not empty. */
static enum csv_outcome split_sampled(struct csv_rows *rows, struct text_position *position,
                                      struct csv_row *row, struct error *error)
{
    enum csv_outcome outcome;
    do
        outcome = split_at(rows, position, sample_size(rows), row, error);
    while (outcome == CSV_ROW && is_empty(&rows->split));
    return outcome;
}

/* Whether a row is a header */

static bool is_name(const struct csv_rows *rows, struct slice cell)
{
    for (size_t i = 0; i < rows->named_end; i++)
        if (csv_names_alike(rows->names[i], cell))
            return true;
    return false;
}

static bool repeats_header(const struct csv_rows *rows)
{
    for (size_t i = 0; i < rows->named_end; i++)
        if (i >= rows->split.count ||
            (rows->names[i].size > 0 &&
             !csv_names_alike(rows->names[i], csv_trim(rows->split.cells[i]))))
            return false;
    /* If `csv.columns` is [1, 2, 3], such a row is still data. */
    return rows->rules.column_count == 0 || !csv_is_number(rows->names[0]);
}

/* Whether the row is a header with the columns in another order. The rows under it might well be
 * accepted, with their values in the wrong features. Only its first cells are looked up, since each
 * costs a search through the names. */
static bool is_other_header(const struct csv_rows *rows)
{
    const size_t enough = MIN(rows->named_count, 8);
    size_t found = 0;
    struct slice previous = {0};
    for (size_t i = 0; i < MIN(rows->split.count, CSV_COLUMNS_MAX) && found < enough; i++) {
        struct slice cell = csv_trim(rows->split.cells[i]);
        if (cell.size == 0)
            continue;
        /* Numbers are data, even where the names are numbers too. */
        if ((cell.data[0] >= '0' && cell.data[0] <= '9') || slice_equal(cell, previous) ||
            !is_name(rows, cell))
            return false;
        previous = cell;
        found++;
    }
    return found == enough;
}

/* The header */

static bool check_header(const struct csv_split *split, struct error *error)
{
    if (split->count > CSV_COLUMNS_MAX)
        return error_set(error, "expected at most %d columns, got %zu", CSV_COLUMNS_MAX,
                         split->count);
    if (memchr(split->raw.data, '\0', split->raw.size))
        return error_set(error, "expected a header, " BINARY_ADVICE);
    return text_is_utf8(split->raw) || error_set(error, "invalid text: " ENCODING_ADVICE);
}

/* Copies the names, which lie within `raw` or are no longer. */
static void keep_header(struct csv_rows *rows, const struct csv_row *header)
{
    uint8_t *start = buffer_reserve(&rows->header_text, 2 * header->raw.size);
    uint8_t *to = slice_put(start, header->raw);
    rows->names = alloc_zeroed(header->count, sizeof *rows->names);
    rows->header =
        (struct csv_row){rows->names, header->count, header->line, slice_between(start, to)};
    for (size_t i = 0; i < header->count; i++) {
        struct slice name = csv_trim(header->cells[i]);
        rows->names[i] = slice_of(to, csv_is_blank(name) ? 0 : name.size);
        to = slice_put(to, name);
        rows->named_count += rows->names[i].size > 0;
        rows->named_end = rows->names[i].size > 0 ? i + 1 : rows->named_end;
    }
}

/* R's write.table starts each row with its name, for which the header has no cell. A delimiter
 * within a cell also makes a row wider, so every row of the sample must be, and no name may repeat.
 * Unless the names are quoted or count the rows, as R's do by default, it takes two rows and no
 * empty last cell. */
static bool find_row_names(struct csv_rows *rows)
{
    const struct csv_split *split = &rows->split;
    const size_t width = rows->header.count + 1;
    if (rows->layout.row_width != width || rows->named_end + 1 != width || width > CSV_COLUMNS_MAX)
        return false;
    struct intern_table names = {.item_size = 1};
    struct text_position position = rows->next;
    struct csv_row row;
    struct error ignored;
    size_t count = 0, usual = 0, filled = 0;
    while (names.count == count && split_sampled(rows, &position, &row, &ignored) == CSV_ROW) {
        if (repeats_header(rows))
            continue;
        count++;
        if (split->count != width || split->cells[0].size == 0)
            break;
        intern_table_add(&names, split->cells[0]);
        usual += csv_split_is_quoted(split, 0) ||
                 slice_is(split->cells[0], text_of_integer((int64_t)count).text);
        filled += !csv_is_blank(split->cells[width - 1]);
    }
    bool all_are_named = names.count == count;
    intern_table_release(&names);
    return all_are_named && filled > 0 && (usual == count || (filled == count && count > 1));
}

static enum csv_outcome read_header(struct csv_rows *rows, struct csv_row *row, struct error *error)
{
    struct text_position position = {rows->layout.header_offset, rows->layout.header_line};
    enum csv_outcome outcome = split_sampled(rows, &position, row, error);
    if (outcome == CSV_DRAINED && rows->text.size <= CSV_SAMPLE_BYTES)
        return CSV_DRAINED;
    if (outcome == CSV_DRAINED)
        error_set(error, "expected a whole header within the first 256KiB");
    if (outcome != CSV_ROW || !check_header(&rows->split, error))
        return CSV_UNREADABLE;
    rows->next = position;
    keep_header(rows, &(struct csv_row){rows->split.cells, rows->split.count, row->line, row->raw});
    rows->has_row_names = find_row_names(rows);
    return CSV_ROW;
}

/* A header from `csv.columns` */

static void keep_columns(struct csv_rows *rows)
{
    const struct csv_rules *rules = &rows->rules;
    struct slice *names = alloc_zeroed(rules->column_count, sizeof *names);
    struct buffer raw = {0};
    for (size_t i = 0; i < rules->column_count; i++) {
        names[i] = slice_of_text(rules->columns[i]);
        buffer_format(&raw, "%s%s", i > 0 ? ", " : "", rules->columns[i]);
    }
    keep_header(rows,
                &(struct csv_row){names, rules->column_count, rows->next.line, buffer_slice(&raw)});
    rows->named_end = rules->column_count;
    buffer_free(&raw);
    free(names);
}

/* Whether the row that was just split, and ends at `position`, is a header with other names. It has
 * no number, and two signs of one: a name from `csv.columns`, or a word above a column of numbers.
 * A long column counts twice. Only the first columns are looked at, a bit of `words` for each. */
static bool is_unexpected_header(struct csv_rows *rows, struct text_position position)
{
    const struct csv_split *split = &rows->split;
    const size_t long_column = 8, width = MIN(split->count, 64);
    size_t signs = 0, below = 0;
    uint64_t words = 0;
    for (size_t i = 0; i < width; i++) {
        struct slice cell = csv_trim(split->cells[i]);
        if (csv_is_number(cell))
            return false;
        signs += is_name(rows, cell);
        words |= (uint64_t)(cell.size > 0 && !csv_is_missing(cell)) << i;
    }
    struct csv_row row;
    struct error ignored;
    for (; words && split_sampled(rows, &position, &row, &ignored) == CSV_ROW; below++)
        for (size_t i = 0; i < width; i++)
            if (i >= split->count || !csv_is_number(csv_trim(split->cells[i])))
                words &= ~((uint64_t)1 << i);
    if (below > 0)
        signs += (size_t)__builtin_popcountll(words) * (below < long_column ? 1 : 2);
    return signs >= 2;
}

/* A first row that repeats the names is skipped later, as any repeat of a header is. */
static enum csv_outcome take_columns(struct csv_rows *rows, struct csv_row *row,
                                     struct error *error)
{
    rows->next = (struct text_position){rows->layout.header_offset, rows->layout.header_line};
    keep_columns(rows);
    struct text_position position = rows->next;
    if (split_sampled(rows, &position, row, error) != CSV_ROW || repeats_header(rows))
        return CSV_ROW;
    if (memchr(row->raw.data, '\0', row->raw.size))
        error_set(error, "expected a row, " BINARY_ADVICE);
    else if (rows->split.count >= rows->header.count && is_unexpected_header(rows, position))
        error_set(error,
                  "\"%s\" looks like a header, but not that of `csv.columns`; remove `csv.columns` "
                  "to use its names, or add `header_line: %" PRIu64 "` to replace them",
                  text_excerpt(row->raw).text, row->line);
    else
        return CSV_ROW;
    return CSV_UNREADABLE;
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
        struct slice sample = slice_of(buffer_slice(&rows->text).data, sample_size(rows));
        if (!csv_sniff(sample, is_whole, &rows->rules, rows->hint, &rows->layout, error)) {
            header->line = rows->layout.header_line;
            return CSV_UNREADABLE;
        }
        rows->split.delimiter = rows->layout.delimiter;
        rows->split.drops_terminator = rows->layout.has_terminator;
        enum csv_outcome outcome = rows->rules.column_count > 0 ? take_columns(rows, header, error)
                                                                : read_header(rows, header, error);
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
        count == 1 ? "" : "s", has_columns ? "`csv.columns`" : "the header", wanted,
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
                                  : error_set(error, "invalid text: " ENCODING_ADVICE);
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
        outcome = split_at(rows, position, limit, row, error);
    while (outcome == CSV_ROW &&
           ((is_empty(&rows->split) && !has_lone_separator(rows)) || repeats_header(rows)));
    if (outcome != CSV_ROW)
        return outcome;
    if (is_other_header(rows)) {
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
        outcome = read_row(rows, &position, sample_size(rows), &row, &ignored);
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
    enum csv_outcome outcome = split_at(rows, &position, rows->text.size, row, error);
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
        keep_columns(rows);
        return rows;
    }
    buffer_add_slice(&rows->text, dialect->header);
    struct csv_row header;
    if (!split_whole(rows, &header, error) || !check_header(&rows->split, error)) {
        error_prefix(error, "the CSV header");
        csv_rows_free(rows);
        return NULL;
    }
    keep_header(rows, &(struct csv_row){rows->split.cells, rows->split.count, 0, header.raw});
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
