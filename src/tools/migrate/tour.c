#include "tools/migrate/tour.h"

enum read_result tour_next(struct tour *tour, struct error *error)
{
    for (;;) {
        enum read_result result =
            tour->reader ? reader_next(tour->reader, &tour->record, error) : READ_END;
        tour->count += result == READ_RECORD;
        if (result != READ_END || tour->opened_count == tour->files->count)
            return result;
        reader_close(tour->reader);
        tour->reader = reader_open(tour->files->items[tour->opened_count++], error);
        if (!tour->reader)
            return READ_FAILED;
    }
}

bool tour_parse(const struct tour *tour, struct example *example, struct error *error)
{
    return example_parse(example, tour->record.message, error) || reader_blame(tour->reader, error);
}

const char *tour_path(const struct tour *tour)
{
    return tour->files->items[tour->opened_count - 1];
}

void tour_end(struct tour *tour)
{
    reader_close(tour->reader);
    tour->reader = NULL;
}
