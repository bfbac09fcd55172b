#include "tools/infer/table_layout.h"

#include <ctype.h>

#include "codec/charset.h"
#include "codec/csv/number.h"
#include "codec/csv/split.h"
#include "schema/number.h"
#include "tools/infer/field_name.h"
#include "tools/infer/time_guess.h"
#include "util/alloc.h"
#include "util/text.h"

#define ROWS_MAX 128
#define COLUMNS_SEEN 32
#define UNUSUAL_MAX 8

/* In import's order of preference. */
static const struct csv_delimiter usual[] = {
    {.text = "\t"}, {.text = ";"}, {.text = ","}, {.text = "|"}};

struct table_row {
    struct slice text; /* from its start to the end of the sample */
    uint64_t line;
    size_t width;
};

/* The first rows, divided by one delimiter. */
struct division {
    struct csv_delimiter delimiter;
    struct table_row rows[ROWS_MAX]; /* without empty lines */
    size_t count;
    size_t width;    /* of most rows */
    size_t top;      /* the first row of that width */
    size_t agreeing; /* the rows of that width */
    /* A bit for each column, about the rows below the top. */
    uint32_t has_values;
    uint32_t has_words;
};

static bool split_row(const struct division *table, struct slice text, bool is_whole,
                      struct csv_split *split)
{
    split->delimiter = table->delimiter;
    split->drops_terminator = !strchr(table->delimiter.text, ';');
    return csv_split_row(split, text, is_whole) == CSV_SPLIT_ROW;
}

static bool is_absent(struct slice cell)
{
    return cell.size == 0 || csv_is_missing(cell);
}

static bool is_value(struct slice cell)
{
    return csv_is_number(cell) || time_guess_is_time(cell);
}

/* Dividing */

static void find_rows(struct division *table, struct slice text, bool is_whole)
{
    struct csv_split split = {0};
    for (uint64_t line = 1; text.size > 0 && table->count < ROWS_MAX; line++) {
        size_t size = csv_line_size(text);
        if (split_row(table, text, is_whole, &split)) {
            if (!csv_is_blank(split.raw))
                table->rows[table->count++] = (struct table_row){text, line, split.count};
            size = split.size;
            line += split.line_breaks;
        } else if (table->count > 0) {
            table->rows[table->count++] = (struct table_row){text, line, 0};
        }
        text = slice_of(text.data + size, text.size - size);
    }
    csv_split_release(&split);
}

static bool is_comment(const struct table_row *row)
{
    return row->text.data[0] && strchr("#%@", row->text.data[0]);
}

static void find_width(struct division *table)
{
    for (size_t i = 0; i < table->count; i++) {
        size_t count = 0;
        for (size_t j = i; j < table->count && table->rows[i].width > 0; j++)
            count += table->rows[j].width == table->rows[i].width;
        /* Of the comments above a table, only the last can be its header. */
        bool is_title = is_comment(&table->rows[i]) && i + 1 < table->count &&
                        is_comment(&table->rows[i + 1]) &&
                        !is_comment(&table->rows[table->count - 1]);
        if (count > table->agreeing && !is_title) {
            table->agreeing = count;
            table->width = table->rows[i].width;
            table->top = i;
        }
    }
}

static void survey_columns(struct division *table)
{
    struct csv_split split = {0};
    for (size_t i = table->top + 1; i < table->count; i++) {
        if (table->rows[i].width != table->width ||
            !split_row(table, table->rows[i].text, true, &split))
            continue;
        for (size_t j = 0; j < MIN(split.count, COLUMNS_SEEN); j++) {
            struct slice cell = csv_trim(split.cells[j]);
            if (!is_absent(cell) && !(table->has_words >> j & 1))
                *(is_value(cell) ? &table->has_values : &table->has_words) |= 1U << j;
        }
    }
    table->has_values &= ~table->has_words;
    csv_split_release(&split);
}

static struct division divide(struct slice text, bool is_whole, struct csv_delimiter delimiter)
{
    struct division table = {.delimiter = delimiter};
    find_rows(&table, text, is_whole);
    find_width(&table);
    survey_columns(&table);
    return table;
}

/* The delimiter */

/* Whether it has several columns that are filled, in nearly all rows from the top on. */
static bool is_regular(const struct division *table)
{
    return __builtin_popcount(table->has_values | table->has_words) > 1 &&
           10 * table->agreeing >= 8 * (table->count - table->top) &&
           table->agreeing > MIN(table->top, ROWS_MAX / 4) / 2;
}

static int count_value_columns(const struct division *table)
{
    return __builtin_popcount(table->has_values);
}

/* Whether an unusual delimiter explains the text better than the best so far. */
static bool is_better(const struct division *table, const struct division *best)
{
    if (!is_regular(table) || (!table->has_values && table->agreeing < table->count))
        return false;
    /* A single column of times has spaces and colons too. */
    if (!is_regular(best))
        return best->width != 1 || !best->has_values;
    if (table->rows[table->top].line > best->rows[best->top].line ||
        table->agreeing < best->agreeing)
        return false;
    if (strstr(table->delimiter.text, best->delimiter.text))
        return true;
    return count_value_columns(table) > count_value_columns(best) &&
           (!best->has_values || (best->has_words && !table->has_words));
}

/* Those that are left out are common within numbers, dates and names. */
static bool may_delimit(uint8_t byte)
{
    return byte > 0 && byte < 0x80 && !isalnum(byte) && !strchr(" \t\r\n\"'.-+_/()[]{}", byte);
}

/* The size of the run of punctuation, or of the sign such as § or ¦, that starts the text. */
static size_t measure_delimiter(struct slice text)
{
    if (text.size > 1 && text.data[0] == 0xc2)
        return 2;
    size_t size = 0;
    while (size < text.size && may_delimit(text.data[size]))
        size++;
    return size;
}

/* Tries whitespace, and the first runs of punctuation in a row of data. */
static void try_unusual(struct division *best, struct slice text, bool is_whole, struct slice row)
{
    struct csv_delimiter tried[UNUSUAL_MAX] = {{.text = " ", .is_whitespace = true}};
    size_t count = 1;
    /* The colons of a log's clock divide nothing. */
    size_t clock_end = time_guess_find_clock(row);
    bool has_clock = clock_end > 0 && clock_end < row.size && strchr(" ]Z+", row.data[clock_end]);
    for (size_t at = 0, size; at < row.size && count < UNUSUAL_MAX; at += MAX(size, 1)) {
        size = measure_delimiter(slice_of(row.data + at, row.size - at));
        struct csv_delimiter run = {0};
        memcpy(run.text, row.data + at, size <= CSV_DELIMITER_MAX_BYTES ? size : 0);
        bool is_new = run.text[strspn(run.text, ",;")] && strcmp(run.text, "|") != 0 &&
                      !(has_clock && strcmp(run.text, ":") == 0);
        for (size_t i = 0; i < count; i++)
            is_new &= strcmp(run.text, tried[i].text) != 0;
        if (is_new)
            tried[count++] = run;
    }
    for (size_t i = 0; i < count; i++) {
        struct division table = divide(text, is_whole, tried[i]);
        if (is_better(&table, best))
            *best = table;
    }
}

static struct division choose_usual(struct slice text, bool is_whole)
{
    struct division best = {0};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        struct division table = divide(text, is_whole, usual[i]);
        bool is_first_choice = !is_regular(&best) && usual[i].text[0] == ',';
        if (is_first_choice ||
            (is_regular(&table) && (!is_regular(&best) || table.agreeing > best.agreeing)))
            best = table;
    }
    return best;
}

/* The header */

/* Whether the row's numbers count up by one, from 0 as pandas names columns, or from a year. */
static bool counts_columns(const struct csv_split *row)
{
    size_t count = 0;
    int64_t first = 0;
    for (size_t i = 0; i < MIN(row->count, COLUMNS_SEEN); i++) {
        struct number number;
        int64_t value;
        if (!number_parse(csv_trim(row->cells[i]), &number))
            continue;
        if (!number_is_integer_text(csv_trim(row->cells[i])) ||
            number_to_int64(&number, 0, &value) != NUMBER_EXACT)
            return false;
        first = count == 0 ? value : first;
        if ((first != 0 && (first < 1900 || first > 2100)) || value != first + (int64_t)count++)
            return false;
    }
    return count > 2;
}

/* Whether a cell of the top row comes again in its column, in a row that is no copy of the top. */
static bool recurs(const struct division *table, const struct csv_split *top)
{
    struct csv_split row = {0};
    bool found = false;
    for (size_t i = table->top + 1; !found && i < table->count; i++) {
        if (table->rows[i].width != table->width ||
            !split_row(table, table->rows[i].text, true, &row) || slice_equal(row.raw, top->raw))
            continue;
        for (size_t j = 0; j < MIN(row.count, COLUMNS_SEEN); j++)
            found |= !is_absent(csv_trim(row.cells[j])) && slice_equal(row.cells[j], top->cells[j]);
    }
    csv_split_release(&row);
    return found;
}

static bool is_data(const struct division *table, const struct csv_split *top)
{
    bool has_value = false, has_name = false;
    for (size_t i = 0; i < MIN(top->count, COLUMNS_SEEN); i++) {
        struct slice cell = csv_trim(top->cells[i]);
        if (is_absent(cell))
            continue;
        if (table->has_values >> i & 1 && !is_value(cell))
            return false;
        has_value |= table->has_values >> i & 1;
        has_name |= field_name_key_rank(text_excerpt(cell).text) > FIELD_NAME_KEY_WEAK;
    }
    if (has_value)
        return !counts_columns(top) && (!has_name || recurs(table, top));
    return !has_name && recurs(table, top);
}

static bool lacks_header(const struct division *table)
{
    /* A row of another width above the table may be its header, as R writes it. */
    const struct table_row *above = table->top > 0 ? &table->rows[table->top - 1] : NULL;
    if (table->width > CSV_COLUMNS_MAX || table->agreeing < 2 ||
        (above && !is_comment(above) && (above->width != 1 || !table->has_values)) ||
        (!is_regular(table) && !(table->width == 1 && table->has_values)))
        return false;
    struct csv_split top = {0};
    bool lacks = split_row(table, table->rows[table->top].text, true, &top) && is_data(table, &top);
    csv_split_release(&top);
    return lacks;
}

static void name_columns(struct csv_rules *rules, const struct division *table)
{
    rules->header_line = table->top > 0 ? table->rows[table->top].line - 1 : 0;
    rules->column_count = table->width;
    rules->columns = alloc_zeroed(table->width, sizeof *rules->columns);
    for (size_t i = 0; i < table->width; i++)
        rules->columns[i] = alloc_format("column_%zu", i + 1);
}

static struct csv_rules guess_rules(struct slice text, bool is_whole)
{
    struct csv_rules rules = {0};
    struct division table = choose_usual(text, is_whole);
    if (table.count == 0)
        return rules;
    struct csv_delimiter usual_choice = table.delimiter;
    struct slice row = table.rows[table.count / 2].text;
    try_unusual(&table, text, is_whole, slice_of(row.data, csv_line_size(row)));
    if (lacks_header(&table))
        name_columns(&rules, &table);
    if (rules.columns || strcmp(table.delimiter.text, usual_choice.text) != 0)
        rules.delimiter = table.delimiter;
    return rules;
}

struct csv_rules table_layout_guess(struct slice start, bool is_whole)
{
    struct charset_reader charset = {.may_be_windows_1252 = true};
    struct buffer text = {0};
    struct error left_to_reading;
    charset_convert(&charset, start, is_whole, &text, &left_to_reading);
    struct csv_rules rules = guess_rules(buffer_slice(&text), is_whole);
    buffer_free(&text);
    charset_release(&charset);
    return rules;
}
