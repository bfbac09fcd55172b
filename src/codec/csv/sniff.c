#include "codec/csv/sniff.h"

#include <inttypes.h>
#include <strings.h>

#include "codec/csv/number.h"
#include "codec/csv/split.h"

#define ROWS_MAX 64
/* Each open quote costs a search to the sample's end. */
#define OPEN_QUOTES_MAX 4

/* In order of preference: a comma is the likeliest to be part of a cell. */
static const struct csv_delimiter delimiters[] = {
    {.text = "\t"}, {.text = ";"}, {.text = ","}, {.text = "|"}};
static const struct csv_delimiter whitespace = {.text = " ", .is_whitespace = true};

struct first_rows {
    struct slice text;
    bool is_whole;
    size_t offset; /* of the first line that may be the header */
    uint64_t line;
    bool starts_with_header;
    size_t column_count; /* of `csv.columns`; unless it is 0, all rows are data */
    const struct csv_hint *hint;
};

/* What matters of a row that is not empty. */
struct row_shape {
    size_t offset;
    uint64_t line;
    size_t width;
    size_t filled;
    size_t known;
    bool has_number;
    bool has_terminator;
    bool may_own_terminator; /* it could as well be the end of the last cell's text */
};

/* The sample, split by one delimiter. */
struct delimiter_candidate {
    struct csv_delimiter delimiter;
    struct row_shape rows[ROWS_MAX];
    size_t count;
    size_t header;
    size_t agreeing;
};

static struct slice rest_of(const struct first_rows *sample, size_t offset)
{
    return slice_of(sample->text.data + offset, sample->text.size - offset);
}

static void skip_line(struct first_rows *sample)
{
    sample->offset += csv_line_size(rest_of(sample, sample->offset));
    sample->line++;
}

/* The delimiter that Excel's first line `sep=;` declares, or 0. */
static uint8_t read_sep_line(struct slice text)
{
    size_t start = text.size > 0 && text.data[0] == '"';
    if (text.size < start + 5 || strncasecmp((const char *)text.data + start, "sep=", 4) != 0)
        return 0;
    uint8_t delimiter = text.data[start + 4];
    for (size_t i = start + 5, size = csv_line_size(text); i < size; i++)
        if (text.data[i] != delimiter && !strchr("\" \r\n", text.data[i]))
            return 0;
    return delimiter < 0x80 && !strchr("\"\r\n", delimiter) ? delimiter : 0;
}

/* Whether the text is like a number, a date or a time. */
static bool is_figures(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!strchr("0123456789+-.,:/ eETZ", text.data[i]))
            return false;
    return true;
}

static void outline_terminator(const struct csv_split *split, const struct csv_hint *hint,
                               struct row_shape *row)
{
    size_t last = MIN(split->count, CSV_COLUMNS_MAX) - 1;
    struct slice cell = split->cells[last];
    bool is_quoted = csv_split_is_quoted(split, last);
    /* A `from` may name the column with its semicolon. */
    row->has_terminator =
        is_quoted || !hint || !hint->knows(hint, slice_of(cell.data, cell.size + 1));
    row->may_own_terminator = !is_quoted && !is_figures(cell) && !csv_is_missing(cell);
}

static void outline_cells(const struct csv_split *split, const struct csv_hint *hint,
                          struct row_shape *row)
{
    row->width = split->count;
    if (split->had_terminator)
        outline_terminator(split, hint, row);
    for (size_t i = 0; i < MIN(split->count, CSV_COLUMNS_MAX); i++) {
        struct slice cell = csv_trim(split->cells[i]);
        if (csv_is_blank(cell))
            continue;
        bool is_number = csv_is_number(cell);
        row->filled++;
        row->has_number |= is_number;
        /* Names may be numbers, but looking up every number of every row would be slow. */
        if (hint && (!is_number || row->offset == 0))
            row->known += hint->knows(hint, cell);
    }
}

static void outline_rows(struct first_rows sample, struct delimiter_candidate *candidate)
{
    struct csv_split split = {.delimiter = candidate->delimiter,
                              .drops_terminator = !strchr(candidate->delimiter.text, ';')};
    size_t open_quotes = 0;
    while (sample.offset < sample.text.size && candidate->count < ROWS_MAX &&
           open_quotes < OPEN_QUOTES_MAX) {
        enum csv_split_status status =
            csv_split_row(&split, rest_of(&sample, sample.offset), sample.is_whole);
        if (status != CSV_SPLIT_ROW) {
            open_quotes += status != CSV_SPLIT_STRAY;
            skip_line(&sample);
            continue;
        }
        struct row_shape *row = &candidate->rows[candidate->count];
        *row = (struct row_shape){.offset = sample.offset, .line = sample.line};
        outline_cells(&split, sample.hint, row);
        candidate->count += row->filled > 0;
        sample.offset += split.size;
        sample.line += 1 + split.line_breaks;
    }
    csv_split_release(&split);
}

static size_t find_best_known(const struct delimiter_candidate *candidate)
{
    size_t best = 0;
    for (size_t i = 1; i < candidate->count; i++) {
        const struct row_shape *row = &candidate->rows[i], *other = &candidate->rows[best];
        if (row->known > other->known ||
            (row->known == other->known && row->width > other->width && other->filled == 1))
            best = i;
    }
    return best;
}

/* Finds the header without known names: a title fills few cells, and a header has no numbers. */
static size_t guess_header(const struct delimiter_candidate *candidate)
{
    size_t most = 0;
    for (size_t i = 0; i < candidate->count; i++)
        most = MAX(most, candidate->rows[i].filled);
    size_t first = 0;
    while (2 * candidate->rows[first].filled <= most)
        first++;
    size_t best = first;
    for (size_t i = first; i < candidate->count; i++) {
        const struct row_shape *row = &candidate->rows[i];
        if (row->has_number && (i > first || row->filled == most))
            return i > first || i == 0 ? best : i - 1;
        best = row->filled > candidate->rows[best].filled ? i : best;
    }
    /* All is text, so a row that is fuller than the first is just a row. It may have a row name. */
    const struct row_shape *top = &candidate->rows[first], *fullest = &candidate->rows[best];
    bool may_have_name =
        fullest->width == top->width + 1 && top->filled == top->width && top->width > 1;
    return top->width == fullest->width || may_have_name ? first : best;
}

static void score_candidate(const struct first_rows *sample, struct delimiter_candidate *candidate)
{
    outline_rows(*sample, candidate);
    if (candidate->count == 0)
        return;
    if (!sample->starts_with_header && sample->column_count == 0) {
        candidate->header = find_best_known(candidate);
        if (candidate->rows[candidate->header].known == 0)
            candidate->header = guess_header(candidate);
    }
    size_t width =
        sample->column_count > 0 ? sample->column_count : candidate->rows[candidate->header].width;
    for (size_t i = candidate->header; i < candidate->count && width > 1; i++) {
        const struct row_shape *row = &candidate->rows[i];
        /* Without a header, nothing else shows that a delimiter ends each row. */
        bool has_spare =
            sample->column_count > 0 && row->width == width + 1 && row->filled == width;
        candidate->agreeing += row->width == width || has_spare;
    }
}

static bool is_better(const struct delimiter_candidate *a, const struct delimiter_candidate *b)
{
    const struct row_shape *a_header = &a->rows[a->header], *b_header = &b->rows[b->header];
    if (a_header->known != b_header->known)
        return a_header->known > b_header->known;
    /* A semicolon that only ends the rows divides nothing. */
    if (a_header->has_terminator && a_header->filled > 1 && b_header->filled == 1)
        return true;
    if (a->agreeing != b->agreeing)
        return a->agreeing > b->agreeing;
    return a->agreeing == 0 && a->delimiter.text[0] == ','; /* a single column */
}

static void choose_candidate(const struct first_rows *sample, const struct csv_delimiter *given,
                             struct delimiter_candidate *best)
{
    *best = (struct delimiter_candidate){.delimiter = given->text[0] ? *given : delimiters[0]};
    score_candidate(sample, best);
    if (given->text[0])
        return;
    for (size_t i = 1; i < COUNT_OF(delimiters); i++) {
        struct delimiter_candidate candidate = {.delimiter = delimiters[i]};
        score_candidate(sample, &candidate);
        if (is_better(&candidate, best))
            *best = candidate;
    }
    /* Any text has spaces, so they divide cells only if nothing else gives a known name. */
    if (sample->hint && best->rows[best->header].known == 0) {
        struct delimiter_candidate candidate = {.delimiter = whitespace};
        score_candidate(sample, &candidate);
        if (candidate.header == 0 && candidate.rows[0].known > 1)
            *best = candidate;
    }
}

/* Whether a row above the header is one of its table, or of an earlier table with other columns. */
static bool is_data(const struct delimiter_candidate *candidate, const struct row_shape *row)
{
    const struct row_shape *header = &candidate->rows[candidate->header];
    if (row > candidate->rows && row[-1].known > 1 && row[-1].width == row->width &&
        row->filled > 1)
        return true;
    /* A note such as `Year,2020` fills two cells. */
    return row->has_number && row->width == header->width &&
           (row->filled >= header->filled || (row->filled > 2 && 2 * row->filled > header->filled));
}

/* Lines above the header are skipped as a title, so refuse one that looks like data: it would be
 * lost. */
static bool check_title(const struct delimiter_candidate *candidate, struct csv_layout *layout,
                        struct error *error)
{
    const struct row_shape *header = &candidate->rows[candidate->header];
    for (const struct row_shape *row = candidate->rows; row < header; row++) {
        if (!is_data(candidate, row))
            continue;
        layout->header_line = row->line;
        return error_set(error,
                         "this looks like data, but the header seems to be line %" PRIu64
                         "; if it is, write `csv: {header_line: %" PRIu64 "}`",
                         header->line, header->line);
    }
    return true;
}

/* `first` is the first row of data, here and in the next function. */
static size_t find_row_width(const struct delimiter_candidate *candidate, size_t first)
{
    size_t width = candidate->rows[candidate->count - 1].width;
    for (size_t i = first; i < candidate->count; i++)
        if (candidate->rows[i].width != width)
            return 0;
    return width;
}

/* Text may well end with a semicolon, as code does. So the semicolon is a terminator only if the
 * header has it too, or if most rows have it and none after text. */
static bool find_terminator(const struct delimiter_candidate *candidate, size_t first)
{
    if (first > 0 && candidate->rows[first - 1].has_terminator)
        return true;
    size_t count = 0;
    for (size_t i = first; i < candidate->count; i++) {
        if (candidate->rows[i].may_own_terminator)
            return false;
        count += candidate->rows[i].has_terminator;
    }
    return 2 * count > candidate->count - first;
}

bool csv_sniff(struct slice text, bool is_whole, const struct csv_rules *rules,
               const struct csv_hint *hint, struct csv_layout *layout, struct error *error)
{
    bool has_columns = rules->column_count > 0;
    struct first_rows sample = {
        .text = text,
        .is_whole = is_whole,
        .line = 1,
        .starts_with_header = rules->header_line > 0,
        .column_count = rules->column_count,
        .hint = has_columns ? NULL : hint,
    };
    struct csv_delimiter declared = {.text = {(char)read_sep_line(text)}};
    if (declared.text[0])
        skip_line(&sample);
    /* `csv.columns` replaces the header, so that is skipped too. */
    while (sample.line < rules->header_line + has_columns && sample.offset < text.size)
        skip_line(&sample);

    struct delimiter_candidate candidate;
    choose_candidate(&sample, rules->delimiter.text[0] ? &rules->delimiter : &declared, &candidate);
    *layout = (struct csv_layout){.delimiter = candidate.delimiter,
                                  .header_offset = sample.offset,
                                  .header_line = sample.line};
    bool is_past_header =
        sample.line > rules->header_line && (is_whole || sample.offset < text.size);
    if (candidate.count == 0) {
        if (rules->header_line == 0 || text.size == 0 || (has_columns && is_past_header))
            return true;
        layout->header_line = rules->header_line;
        return error_set(error, "expected the header here, as `csv.header_line` says");
    }
    size_t first = has_columns ? 0 : candidate.header + 1;
    layout->row_width = find_row_width(&candidate, first);
    layout->has_terminator = find_terminator(&candidate, first);
    if (sample.starts_with_header || has_columns)
        return true;
    layout->header_offset = candidate.rows[candidate.header].offset;
    layout->header_line = candidate.rows[candidate.header].line;
    return check_title(&candidate, layout, error);
}
