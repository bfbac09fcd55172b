#include "record/iterator.h"

enum read_result iterator_next(struct iterator *iterator, struct error *error)
{
    for (;;) {
        enum read_result result =
            iterator->reader ? reader_next(iterator->reader, &iterator->record, error) : READ_END;
        iterator->count += result == READ_RECORD;
        if (result != READ_END || iterator->opened_count == iterator->files->count)
            return result;
        reader_close(iterator->reader);
        iterator->reader = reader_open(iterator->files->items[iterator->opened_count++], error);
        if (!iterator->reader)
            return READ_FAILED;
    }
}

bool iterator_parse(const struct iterator *iterator, struct example *example, struct error *error)
{
    return example_parse(example, iterator->record.message, error) ||
           reader_locate_error(iterator->reader, error);
}

const char *iterator_path(const struct iterator *iterator)
{
    return iterator->files->items[iterator->opened_count - 1];
}

void iterator_close(struct iterator *iterator)
{
    reader_close(iterator->reader);
    iterator->reader = NULL;
}
