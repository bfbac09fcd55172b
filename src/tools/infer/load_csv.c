#include "tools/infer/load_csv.h"

#include "codec/csv/number.h"
#include "codec/csv/rows.h"
#include "codec/csv/split.h"
#include "ingest/end_rules.h"
#include "tools/infer/table_layout.h"
#include "util/alloc.h"

struct csv_table {
    struct sample *sample;
    struct json_events *events;
    struct csv_rows *rows;
    struct sample_field **fields; /* by column; NULL for one that has no name, or is `_end` */
    bool *is_lost;                /* by column: it has values, and no name to read them by */
    size_t lost_count;
};

static size_t count_columns(const struct csv_row *header, struct slice name)
{
    size_t count = 0;
    for (size_t i = 0; i < header->count; i++)
        count += slice_equal(header->cells[i], name);
    return count;
}

/* As on import, a column joins the field of an earlier file that spells its name a little
 * differently. */
static struct slice choose_path(const struct sample *sample, size_t earlier_count,
                                const struct csv_row *header, struct slice name)
{
    for (size_t i = 0; i < earlier_count && !intern_table_find(&sample->fields, name); i++) {
        struct slice path = slice_of_text(sample_field_by_number(sample, i)->path);
        if (csv_names_alike(path, name) && count_columns(header, path) == 0)
            return path;
    }
    return name;
}

/* As on import, the exact name comes first, and then one that is spelt a little differently. */
static bool is_end(const struct csv_row *header, struct slice name)
{
    struct slice end = slice_of_text(END_RULES_FIELD);
    return slice_equal(name, end) ||
           (csv_names_alike(name, end) && count_columns(header, end) == 0);
}

static void bind_header(struct csv_table *table)
{
    struct sample *sample = table->sample;
    const struct csv_row *header = csv_rows_header(table->rows);
    size_t earlier_count = sample->fields.count;
    sample->has_other_delimiter |= csv_rows_delimiter(table->rows) != ',';
    table->fields = alloc_zeroed(header->count, sizeof(struct sample_field *));
    table->is_lost = alloc_zeroed(header->count, sizeof *table->is_lost);
    /* Adding a field may move the others, so only the pointers from the second round stay valid. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < header->count; i++) {
            struct slice name = header->cells[i];
            if (name.size == 0 || is_end(header, name))
                continue;
            table->fields[i] =
                sample_field_at(sample, choose_path(sample, earlier_count, header, name));
            table->fields[i]->is_numbered = sample->csv.column_count > 0;
            table->fields[i]->is_duplicate |= count_columns(header, name) > 1;
        }
    }
}

static void add_row(struct csv_table *table, const struct csv_row *cells)
{
    struct sample *sample = table->sample;
    if (!table->fields)
        bind_header(table);
    const struct csv_row *header = csv_rows_header(table->rows);
    uint32_t row = sample_add_row(sample, ROW_FLAT);
    for (size_t i = 0; i < cells->count; i++) {
        struct slice cell = cells->cells[i], text = csv_trim(cell);
        struct sample_field *field = table->fields[i];
        if (!field && is_end(header, header->cells[i]) && text.size > 0 && !csv_is_missing(text)) {
            struct value flag = {text, VALUE_TEXT, 0};
            csv_read_flag(text, &flag);
            sample_mark_end(sample, row, &flag);
        }
        if (header->cells[i].size == 0 && text.size > 0 && !table->is_lost[i]) {
            table->is_lost[i] = true;
            table->lost_count++;
        }
        if (!field || cell.size == 0 ||
            (text.size > 0 && text.data[0] == '[' &&
             load_json_list(table->events, field, row, text)))
            continue;
        sample_add_scalar(sample, SAMPLE_CELL, cell);
        sample_add_entry(sample, field, row, sample_scalar_count(sample) - 1, &(struct shape){0});
    }
}

bool load_csv(struct sample *sample, struct json_events *events, struct input_reader *input,
              struct error *error)
{
    if (!sample->has_table)
        sample->csv =
            table_layout_guess(buffer_slice(&input->bytes), input_file_has_ended(input->file));
    sample->has_table |= input->bytes.size > 0;
    struct csv_table table = {
        .sample = sample, .events = events, .rows = csv_rows_new(&sample->csv, NULL)};
    struct input_piece piece;
    enum input_status status;
    bool ok = true;
    while ((status = input_reader_next(input, &piece, error)) == INPUT_PIECE) {
        struct csv_row row;
        enum csv_outcome outcome;
        sample_copy_piece(sample, input, &piece);
        csv_rows_feed(table.rows, piece.text, piece.is_last);
        while ((outcome = csv_rows_next(table.rows, &row, error)) == CSV_ROW ||
               outcome == CSV_BAD_ROW) {
            if (outcome == CSV_ROW)
                add_row(&table, &row);
            else
                sample_skip_row(sample, row.line, error);
        }
        ok = outcome == CSV_DRAINED || input_reader_locate(input, row.line, error);
        if (!ok || (!piece.is_last && csv_rows_header(table.rows) && sample_is_full(sample)))
            break;
    }
    sample->unnamed_columns = MAX(sample->unnamed_columns, table.lost_count);
    free(table.is_lost);
    free(table.fields);
    csv_rows_free(table.rows);
    return ok && status != INPUT_FAILED;
}
