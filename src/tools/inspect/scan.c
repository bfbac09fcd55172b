#include "tools/inspect/scan.h"

#include "record/iterator.h"

bool scan_file(const char *path, scan_visitor *visit, void *context, struct reader_totals *totals,
               struct error *error)
{
    struct iterator records = {.files = &(struct names){(char *[]){(char *)path}, 1}};
    struct example example;
    enum read_result result;
    bool ok = true;
    while (ok && (result = iterator_next(&records, error)) == READ_RECORD &&
           iterator_parse(&records, &example, error)) {
        ok = visit(context, &example, error) || reader_locate_error(records.reader, error);
        example_release(&example);
    }
    if (result == READ_END && totals)
        *totals = reader_totals(records.reader);
    iterator_close(&records);
    return result == READ_END;
}

bool scan_length(const struct example *example, uint64_t *length)
{
    *length = 0;
    for (size_t i = 0; i < example->lists.count; i++)
        *length = MAX(*length, example->lists.items[i].count);
    int64_t stated;
    if (example->is_sequence || !example_find_int64(example, "seqd_length", &stated) || stated < 0)
        return example->is_sequence;
    *length = (uint64_t)stated;
    return true;
}
