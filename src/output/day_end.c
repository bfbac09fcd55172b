#include "output/day_end.h"

#include "output/state.h"
#include "util/alloc.h"
#include "util/log.h"

void output_note_day(struct output *output, int64_t wall_ms)
{
    if (output->supplement.days.first == DAY_NONE && wall_ms != 0)
        output->supplement.days.first = day_of_ms(wall_ms);
}

bool output_has_days_to_mark(const struct output *output, int64_t wall_ms)
{
    int64_t today = day_of_ms(wall_ms);
    const struct tree_node *earliest = tree_first(&output->open_by_day);
    return (earliest && earliest->key < today) ||
           days_find_due(&output->supplement.days, today) != DAY_NONE;
}

static struct day_place place_of(const struct output *output, const struct open_day *open)
{
    return (struct day_place){open->stream, open->day, output->settings.node};
}

/* `markers` has an item for each open day. Only those of this day are filled. */
static bool make_markers(const struct output *output, int64_t day, struct marker *markers,
                         struct error *error)
{
    const struct days *days = &output->supplement.days;
    for (size_t i = 0; i < days->open_count; i++) {
        if (days->open[i].day != day)
            continue;
        markers[i] =
            (struct marker){days->open[i].totals, .partitions = output->settings.partition_count};
        if (!erased_load(output->settings.output_dir, place_of(output, &days->open[i]),
                         &markers[i].erased, error))
            return false;
    }
    return true;
}

static bool publish_markers(struct output *output, int64_t day, const struct marker *markers,
                            struct error *error)
{
    struct days *days = &output->supplement.days;
    for (size_t i = 0; i < days->open_count && !output->failed; i++)
        if (days->open[i].day == day)
            output->failed = !meta_add_marker(output->meta, place_of(output, &days->open[i]),
                                              &markers[i], &output->failure);
    days_mark(days, day);
    /* This tells the ledger that has the markers from the one before, as the supplement needs. */
    output->ledger.serial_us++;
    return output_commit(output, error);
}

static bool mark_day(struct output *output, int64_t day, const struct names *streams,
                     struct error *error)
{
    struct days *days = &output->supplement.days;
    for (size_t i = 0; i < streams->count; i++)
        days_totals(days, streams->items[i], day);
    struct marker *markers = alloc_zeroed(days->open_count, sizeof *markers);
    bool done =
        make_markers(output, day, markers, error) && publish_markers(output, day, markers, error);
    free(markers);
    return done;
}

bool output_mark_days(struct output *output, int64_t wall_ms, const struct names *streams,
                      struct error *error)
{
    int64_t today = day_of_ms(wall_ms);
    output_seal_before(output, today);
    if (output_needs_commit(output) && !output_commit(output, error))
        return false;
    struct file lock = {0};
    bool done = erased_lock(&lock, output->settings.output_dir, true, error);
    for (int64_t day; done && (day = days_find_due(&output->supplement.days, today)) != DAY_NONE;)
        done = mark_day(output, day, streams, error);
    file_close(&lock);
    if (output->failed)
        return false;
    /* A fault in an erase's files is no reason to refuse events. */
    bool has_fault = !done && !error_is_held_lock(error);
    if (has_fault && !output->has_warned_of_markers)
        log_message(LEVEL_WARNING, "cannot mark a day as complete: %s", error->message);
    output->has_warned_of_markers = has_fault;
    return true;
}
