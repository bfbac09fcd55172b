#include "ingest/line_dialect.h"

#include "codec/json/member.h"
#include "codec/json/scan.h"
#include "ingest/line_reader.h"
#include "util/alloc.h"
#include "util/text.h"

/* No header is longer than a sample, and JSON may write each of its bytes as six. */
#define MEMBER_MAX_BYTES (8 * CSV_SAMPLE_BYTES)

static void forget(struct line_dialect *dialect)
{
    csv_reader_free(dialect->reader);
    dialect->reader = NULL;
    for (size_t i = 0; i < dialect->written.column_count; i++)
        free(dialect->written.columns[i]);
    free(dialect->written.columns);
    dialect->written = (struct csv_dialect){0};
    dialect->member.size = dialect->header.size = 0;
}

void line_dialect_release(struct line_dialect *dialect)
{
    forget(dialect);
    buffer_free(&dialect->member);
    buffer_free(&dialect->header);
    csv_split_release(&dialect->split);
}

/* The member */

static bool read_delimiter(struct line_dialect *dialect, struct slice value, struct error *error)
{
    struct csv_delimiter *delimiter = &dialect->written.delimiter;
    struct slice text;
    if (!line_read_text(value, "delimiter", &dialect->header, &text, error))
        return false;
    delimiter->is_whitespace = slice_is(text, "whitespace");
    if (text.size <= CSV_DELIMITER_MAX_BYTES)
        slice_put((uint8_t *)delimiter->text, delimiter->is_whitespace ? slice_of_text(" ") : text);
    return (delimiter->text[0] && !strpbrk(delimiter->text, "\"\r\n")) ||
           error_set(error, "\"delimiter\": expected 1 to %d bytes, and no quote or line end",
                     CSV_DELIMITER_MAX_BYTES);
}

static bool read_columns(struct line_dialect *dialect, struct slice list, struct error *error)
{
    struct csv_dialect *written = &dialect->written;
    if (list.size == 0 || list.data[0] != '[')
        return error_set(error, "expected \"header\" or \"columns\"");
    written->columns = alloc_zeroed(MIN(list.size, CSV_COLUMNS_MAX), sizeof *written->columns);
    struct json_scan scan = json_scan_of(list);
    struct slice value, name;
    enum json_scan_status status;
    while ((status = json_scan_next(&scan, NULL, &value)) == JSON_SCAN_ITEM &&
           written->column_count < CSV_COLUMNS_MAX) {
        if (!line_read_text(value, "columns", &dialect->header, &name, error))
            return false;
        written->columns[written->column_count++] = alloc_text_of(name);
    }
    return (status == JSON_SCAN_END && written->column_count > 0) ||
           error_set(error, "\"columns\": expected 1 to %d names", CSV_COLUMNS_MAX);
}

static bool read_member(struct line_dialect *dialect, struct slice member, struct error *error)
{
    struct csv_dialect *written = &dialect->written;
    if (member.size > MEMBER_MAX_BYTES)
        return error_set(error, "it is longer than any header");
    struct slice header = json_member(member, "header"), decimal = json_member(member, "decimal");
    uint64_t width;
    if (!read_delimiter(dialect, json_member(member, "delimiter"), error) ||
        !line_read_number(json_member(member, "width"), "width", &width, error) ||
        !(header.size > 0
              ? line_read_text(header, "header", &dialect->header, &written->header, error)
              : read_columns(dialect, json_member(member, "columns"), error)))
        return false;
    written->row_width = width;
    written->decimal = slice_is(decimal, "\"comma\"")   ? CSV_DECIMAL_COMMA
                       : slice_is(decimal, "\"point\"") ? CSV_DECIMAL_POINT
                                                        : CSV_DECIMAL_AUTO;
    written->has_terminator = slice_is(json_member(member, "terminator"), "true");
    written->has_row_names = slice_is(json_member(member, "row_names"), "true");
    buffer_add_slice(&dialect->member, member);
    return true;
}

/* The stream's corrections */

static size_t count_cells(struct line_dialect *dialect, struct csv_delimiter delimiter,
                          struct slice row)
{
    dialect->split.delimiter = delimiter;
    bool is_split = row.size > 0 && row.size <= CSV_ROW_MAX_BYTES &&
                    csv_split_row(&dialect->split, row, true) == CSV_SPLIT_ROW;
    return is_split ? dialect->split.count : 0;
}

static bool takes_delimiter(struct line_dialect *dialect, struct slice row)
{
    const struct csv_delimiter *set = &dialect->stream->csv.delimiter;
    const struct csv_delimiter *written = &dialect->written.delimiter;
    return set->text[0] &&
           (strcmp(set->text, written->text) != 0 ||
            set->is_whitespace != written->is_whitespace) &&
           count_cells(dialect, *set, row) > 1;
}

static bool takes_columns(struct line_dialect *dialect, struct csv_delimiter delimiter,
                          struct slice row)
{
    const struct csv_rules *set = &dialect->stream->csv;
    return set->column_count > 0 && (!dialect->written.header.data || set->header_line > 0) &&
           count_cells(dialect, delimiter, row) == set->column_count;
}

static struct csv_reader *open_reader(struct line_dialect *dialect, struct csv_dialect chosen,
                                      struct error *error)
{
    const struct csv_rules *set = &dialect->stream->csv;
    if (dialect->has_new_columns) {
        chosen.header = slice_of(NULL, 0);
        chosen.columns = set->columns;
        chosen.column_count = set->column_count;
        chosen.has_row_names = false;
    }
    if (set->decimal != CSV_DECIMAL_AUTO)
        chosen.decimal = set->decimal;
    csv_reader_free(dialect->reader);
    dialect->reader = csv_reader_new_in_dialect(dialect->stream, dialect->scratch, &chosen, error);
    return dialect->reader;
}

/* For a row that 0.1.0 kept. Without `csv.delimiter`, the delimiter is the first that gives a cell
 * for each column. */
static struct csv_reader *open_without_member(struct line_dialect *dialect, struct slice row,
                                              struct error *error)
{
    static const struct csv_delimiter usual[] = {
        {.text = ","}, {.text = ";"}, {.text = "\t"}, {.text = "|"}};
    const struct csv_rules *set = &dialect->stream->csv;
    if (set->column_count == 0) {
        error_set(error, "0.1.0 kept this CSV row without its header; name its columns in "
                         "`csv.columns` to read it");
        return NULL;
    }
    struct csv_dialect chosen = {.delimiter = set->delimiter};
    for (size_t i = 0; !chosen.delimiter.text[0] && i < COUNT_OF(usual); i++)
        if (count_cells(dialect, usual[i], row) == set->column_count)
            chosen.delimiter = usual[i];
    if (!chosen.delimiter.text[0])
        chosen.delimiter = usual[0];
    forget(dialect);
    dialect->has_new_columns = true;
    return open_reader(dialect, chosen, error);
}

struct csv_reader *line_dialect_find_reader(struct line_dialect *dialect, struct slice member,
                                            struct slice row, struct error *error)
{
    if (member.size == 0)
        return open_without_member(dialect, row, error);
    if (!slice_equal(member, buffer_slice(&dialect->member))) {
        forget(dialect);
        if (!read_member(dialect, member, error)) {
            error_prefix(error, "\"csv\"");
            return NULL;
        }
    }
    struct csv_dialect chosen = dialect->written;
    bool has_new_delimiter = takes_delimiter(dialect, row);
    if (has_new_delimiter)
        chosen.delimiter = dialect->stream->csv.delimiter;
    dialect->split.drops_terminator = chosen.has_terminator;
    bool has_new_columns = takes_columns(dialect, chosen.delimiter, row);
    if (dialect->reader && dialect->has_new_delimiter == has_new_delimiter &&
        dialect->has_new_columns == has_new_columns)
        return dialect->reader;
    dialect->has_new_delimiter = has_new_delimiter;
    dialect->has_new_columns = has_new_columns;
    return open_reader(dialect, chosen, error);
}
