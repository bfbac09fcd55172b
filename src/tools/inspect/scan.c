#include "tools/inspect/scan.h"

static bool scan_records(struct reader *reader, scan_visitor *visit, void *context,
                         struct error *error)
{
    for (;;) {
        struct record record;
        enum read_result result = reader_next(reader, &record, error);
        if (result != READ_RECORD)
            return result == READ_END;
        struct example example;
        if (!example_parse(&example, record.message, error))
            return reader_blame(reader, error);
        bool ok = visit(context, &example, error);
        example_release(&example);
        if (!ok)
            return reader_blame(reader, error);
    }
}

bool scan_file(const char *path, scan_visitor *visit, void *context, struct reader_totals *totals,
               struct error *error)
{
    struct reader *reader = reader_open(path, error);
    bool ok = reader && scan_records(reader, visit, context, error);
    if (ok && totals)
        *totals = reader_totals(reader);
    reader_close(reader);
    return ok;
}

bool scan_stated_length(const struct example *example, int64_t *length)
{
    const struct column *column = columns_find(&example->context, slice_of_text("seqd_length"));
    const Tf__Feature *feature = column ? column->features[0] : NULL;
    if (!feature || feature->kind_case != TF__FEATURE__KIND_INT64_LIST ||
        feature->int64_list->n_value != 1)
        return false;
    *length = feature->int64_list->value[0];
    return true;
}

bool scan_length(const struct example *example, uint64_t *length)
{
    *length = 0;
    for (size_t i = 0; i < example->lists.count; i++)
        *length = MAX(*length, example->lists.items[i].count);
    int64_t stated;
    if (example->is_sequence || !scan_stated_length(example, &stated) || stated < 0)
        return example->is_sequence;
    *length = (uint64_t)stated;
    return true;
}
