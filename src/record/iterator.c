#include "record/iterator.h"

static enum read_result read_record(struct iterator *iterator, struct error *error)
{
    for (;;) {
        if (iterator->reader) {
            enum read_result result = reader_next(iterator->reader, &iterator->record, error);
            if (result != READ_END)
                return result;
            iterator->bytes += reader_totals(iterator->reader).bytes;
        }
        if (iterator->opened_count == iterator->files->count)
            return READ_END;
        reader_close(iterator->reader);
        iterator->reader = reader_open(iterator->files->items[iterator->opened_count++], error);
        if (!iterator->reader)
            return READ_FAILED;
    }
}

bool iterator_seek(struct iterator *iterator, uint64_t number, struct error *error)
{
    enum read_result result = iterator->has_failed ? READ_FAILED : READ_RECORD;
    while (result == READ_RECORD && iterator->count < number) {
        result = read_record(iterator, error);
        iterator->count += result == READ_RECORD;
    }
    iterator->has_failed = result == READ_FAILED;
    if (result != READ_RECORD)
        return false;
    return example_parse(&iterator->example, iterator->record.message, error) ||
           iterator_fail(iterator, error);
}

bool iterator_fail(struct iterator *iterator, struct error *error)
{
    iterator->has_failed = true;
    return reader_locate_error(iterator->reader, error);
}

const char *iterator_path(const struct iterator *iterator)
{
    return iterator->files->items[iterator->opened_count - 1];
}

bool iterator_close(struct iterator *iterator)
{
    example_release(&iterator->example);
    reader_close(iterator->reader);
    return !iterator->has_failed;
}
