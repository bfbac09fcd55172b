#include "codec/csv/header.h"

#include <inttypes.h>

#include "codec/csv/number.h"
#include "util/alloc.h"
#include "util/intern_table.h"
#include "util/text.h"

#define BINARY_ADVICE "got binary data; save the file as CSV, in UTF-8 or as `csv.encoding` says"

/* Whether a row is a header */

static bool is_name(const struct csv_rows *rows, struct slice cell)
{
    for (size_t i = 0; i < rows->named_end; i++)
        if (csv_names_alike(rows->names[i], cell))
            return true;
    return false;
}

bool csv_header_is_repeated(const struct csv_rows *rows)
{
    for (size_t i = 0; i < rows->named_end; i++)
        if (i >= rows->split.count ||
            (rows->names[i].size > 0 &&
             !csv_names_alike(rows->names[i], csv_trim(rows->split.cells[i]))))
            return false;
    /* If `csv.columns` is [1, 2, 3], such a row is still data. */
    return rows->rules.column_count == 0 || !csv_is_number(rows->names[0]);
}

/* Only the row's first cells are looked up, since each
 * costs a search through the names. */
bool csv_header_is_reordered(const struct csv_rows *rows)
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

bool csv_header_check(const struct csv_split *split, struct error *error)
{
    if (split->count > CSV_COLUMNS_MAX)
        return error_set(error, "expected at most %d columns, got %zu", CSV_COLUMNS_MAX,
                         split->count);
    if (memchr(split->raw.data, '\0', split->raw.size))
        return error_set(error, "expected a header, " BINARY_ADVICE);
    return text_is_utf8(split->raw) || error_set(error, "invalid text: " CSV_ENCODING_ADVICE);
}

void csv_header_keep(struct csv_rows *rows, const struct csv_row *header)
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
    while (names.count == count && csv_split_sampled(rows, &position, &row, &ignored) == CSV_ROW) {
        if (csv_header_is_repeated(rows))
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
    enum csv_outcome outcome = csv_split_sampled(rows, &position, row, error);
    if (outcome == CSV_DRAINED && rows->text.size <= CSV_SAMPLE_BYTES)
        return CSV_DRAINED;
    if (outcome == CSV_DRAINED)
        error_set(error, "expected a whole header within the first 256KiB");
    if (outcome != CSV_ROW || !csv_header_check(&rows->split, error))
        return CSV_UNREADABLE;
    rows->next = position;
    csv_header_keep(rows,
                    &(struct csv_row){rows->split.cells, rows->split.count, row->line, row->raw});
    rows->has_row_names = find_row_names(rows);
    return CSV_ROW;
}

/* A header from `csv.columns` */

void csv_header_keep_columns(struct csv_rows *rows)
{
    const struct csv_rules *rules = &rows->rules;
    struct slice *names = alloc_zeroed(rules->column_count, sizeof *names);
    struct buffer raw = {0};
    for (size_t i = 0; i < rules->column_count; i++) {
        names[i] = slice_of_text(rules->columns[i]);
        buffer_format(&raw, "%s%s", i > 0 ? ", " : "", rules->columns[i]);
    }
    csv_header_keep(
        rows, &(struct csv_row){names, rules->column_count, rows->next.line, buffer_slice(&raw)});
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
    for (; words && csv_split_sampled(rows, &position, &row, &ignored) == CSV_ROW; below++)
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
    csv_header_keep_columns(rows);
    struct text_position position = rows->next;
    if (csv_split_sampled(rows, &position, row, error) != CSV_ROW || csv_header_is_repeated(rows))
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

enum csv_outcome csv_header_find(struct csv_rows *rows, struct csv_row *row, struct error *error)
{
    return rows->rules.column_count > 0 ? take_columns(rows, row, error)
                                        : read_header(rows, row, error);
}
