#include "codec/csv/state.h"

enum csv_outcome csv_split_at(struct csv_rows *rows, struct text_position *position, size_t limit,
                              struct csv_row *row, struct error *error)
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

enum csv_outcome csv_split_sampled(struct csv_rows *rows, struct text_position *position,
                                   struct csv_row *row, struct error *error)
{
    enum csv_outcome outcome;
    do
        outcome = csv_split_at(rows, position, csv_sample_size(rows), row, error);
    while (outcome == CSV_ROW && csv_split_is_empty(&rows->split));
    return outcome;
}
