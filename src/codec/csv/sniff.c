#include "codec/csv/sniff.h"

#include <inttypes.h>
#include <strings.h>

#include "codec/csv/number.h"
#include "codec/csv/split.h"

#define ROWS_MAX 64
/* Each open quote costs a search to the sample's end. */
#define OPEN_QUOTES_MAX 4

/* In order of preference: a comma is the likeliest to be part of a cell. */
static const uint8_t delimiters[] = {
    [CSV_DELIMITER_TAB] = '\t',
    [CSV_DELIMITER_SEMICOLON] = ';',
    [CSV_DELIMITER_COMMA] = ',',
    [CSV_DELIMITER_PIPE] = '|',
};

struct first_rows {
    struct slice text;
    bool is_whole;
    size_t offset; /* of the first line that may be the header */
    uint64_t line;
    bool starts_with_header;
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
};

/* The sample, split by one delimiter. */
struct delimiter_candidate {
    uint8_t delimiter;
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

static void outline_cells(const struct csv_split *split, const struct csv_hint *hint,
                          struct row_shape *row)
{
    row->width = split->count;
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
    struct csv_split split = {.delimiter = candidate->delimiter};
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
    /* All is text, so a row that is fuller than the first is just a row. */
    return candidate->rows[first].width == candidate->rows[best].width ? first : best;
}

static void score_candidate(const struct first_rows *sample, struct delimiter_candidate *candidate)
{
    outline_rows(*sample, candidate);
    if (candidate->count == 0)
        return;
    candidate->header = sample->starts_with_header ? 0 : find_best_known(candidate);
    if (!sample->starts_with_header && candidate->rows[candidate->header].known == 0)
        candidate->header = guess_header(candidate);
    size_t width = candidate->rows[candidate->header].width;
    for (size_t i = candidate->header; i < candidate->count && width > 1; i++)
        candidate->agreeing += candidate->rows[i].width == width;
}

static bool is_better(const struct delimiter_candidate *a, const struct delimiter_candidate *b)
{
    size_t a_known = a->rows[a->header].known, b_known = b->rows[b->header].known;
    if (a_known != b_known)
        return a_known > b_known;
    if (a->agreeing != b->agreeing)
        return a->agreeing > b->agreeing;
    return a->agreeing == 0 && a->delimiter == ','; /* a single column */
}

static void choose_candidate(const struct first_rows *sample, uint8_t given,
                             struct delimiter_candidate *best)
{
    *best =
        (struct delimiter_candidate){.delimiter = given ? given : delimiters[CSV_DELIMITER_TAB]};
    score_candidate(sample, best);
    for (size_t i = CSV_DELIMITER_TAB + 1; !given && i < COUNT_OF(delimiters); i++) {
        struct delimiter_candidate candidate = {.delimiter = delimiters[i]};
        score_candidate(sample, &candidate);
        if (is_better(&candidate, best))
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

static size_t find_row_width(const struct delimiter_candidate *candidate)
{
    size_t width = candidate->rows[candidate->count - 1].width;
    for (size_t i = candidate->header + 1; i < candidate->count; i++)
        if (candidate->rows[i].width != width)
            return 0;
    return width;
}

bool csv_sniff(struct slice text, bool is_whole, const struct csv_rules *rules,
               const struct csv_hint *hint, struct csv_layout *layout, struct error *error)
{
    struct first_rows sample = {text, is_whole, 0, 1, rules->header_line > 0, hint};
    uint8_t declared = read_sep_line(text);
    if (declared)
        skip_line(&sample);
    while (sample.line < rules->header_line && sample.offset < text.size)
        skip_line(&sample);

    struct delimiter_candidate candidate;
    choose_candidate(&sample, rules->delimiter ? delimiters[rules->delimiter] : declared,
                     &candidate);
    *layout = (struct csv_layout){candidate.delimiter, sample.offset, sample.line, 0};
    if (candidate.count == 0) {
        layout->header_line = MAX(sample.line, rules->header_line);
        return rules->header_line == 0 || text.size == 0 ||
               error_set(error, "expected the header here, as `csv.header_line` says");
    }
    layout->row_width = find_row_width(&candidate);
    if (sample.starts_with_header)
        return true;
    layout->header_offset = candidate.rows[candidate.header].offset;
    layout->header_line = candidate.rows[candidate.header].line;
    return check_title(&candidate, layout, error);
}
