#include "tools/import/archiver.h"

#include "output/days.h"
#include "util/alloc.h"

/* An item's key is its day, and its rank is its event's number. A confirmation has a serial below
 * these, and so comes just before its line. */
#define SERIAL_OF_UNCONFIRMED (UINT64_MAX - 1)
#define SERIAL_OF_LINE UINT64_MAX

struct archiver {
    const struct import_job *job;
    struct progress_meter *meter;
    struct sorter *by_day;

    /* While writing. */
    struct output *output;
    int64_t confirmed;
    uint64_t written;
};

struct archiver *archiver_new(const struct import_job *job, const struct sort_settings *sorting)
{
    struct archiver *archiver = alloc_bytes(sizeof *archiver);
    *archiver =
        (struct archiver){.job = job, .meter = sorting->meter, .by_day = sorter_new(sorting)};
    return archiver;
}

void archiver_free(struct archiver *archiver)
{
    if (!archiver)
        return;
    sorter_free(archiver->by_day);
    free(archiver);
}

/* An import's times of arrival are those of its files, which change when they are copied. So
 * --date decides the day of its lines too. */
static bool add(struct archiver *archiver, struct arrival arrival, uint64_t serial,
                struct slice line, struct error *error)
{
    const struct import_job *job = archiver->job;
    int64_t time_us = job->has_date && !job->is_replay ? job->date_us : arrival.received_us;
    uint32_t day = __builtin_bswap32((uint32_t)day_of_ms(time_us / 1000));
    struct sort_item item = {slice_of(&day, sizeof day), arrival.number, serial, line};
    return sorter_add(archiver->by_day, &item, error);
}

bool archiver_add(struct archiver *archiver, struct arrival arrival, struct slice line,
                  bool needs_confirming, struct error *error)
{
    return add(archiver, arrival, needs_confirming ? SERIAL_OF_UNCONFIRMED : SERIAL_OF_LINE, line,
               error);
}

bool archiver_confirm(struct archiver *archiver, struct arrival arrival, struct error *error)
{
    return add(archiver, arrival, sorter_count(archiver->by_day), slice_of_text(""), error);
}

static bool write_line(void *context, const struct sort_item *item, struct error *error)
{
    struct archiver *archiver = context;
    if (item->serial < SERIAL_OF_UNCONFIRMED) {
        archiver->confirmed = item->rank;
    } else if (item->serial == SERIAL_OF_LINE || item->rank == archiver->confirmed) {
        int64_t day = __builtin_bswap32(u32_get(item->key.data));
        output_add_line(archiver->output, archiver->job->stream, day * DAY_MS, item->payload);
        archiver->written++;
    }
    return progress_meter_count_item(archiver->meter, error);
}

bool archiver_write(struct archiver *archiver, struct output *output, uint64_t *count,
                    struct error *error)
{
    progress_meter_begin_stage(archiver->meter, "archiving", sorter_count(archiver->by_day));
    archiver->output = output;
    bool ok = sorter_drain(archiver->by_day, write_line, archiver, error);
    *count = archiver->written;
    return ok;
}
