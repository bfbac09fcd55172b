#include "tools/import/line_sorter.h"

#include "util/alloc.h"

/* The key of the first sort. Its numbers are big-endian, so that it sorts bytewise. */
struct arrival_key {
    uint64_t order;
    uint64_t index;
    XXH128_hash_t hash;
};

/* In both sorters an item's rank is its outcome. In the second its serial is its number. A payload
 * starts with the line's id, in the first. Then comes the packed event, or the rejected line, the
 * file and the message. */
struct line_sorter {
    struct line_sorter_settings settings;
    struct sorter *by_arrival;
    struct sorter *by_id;
    struct buffer scratch;
    struct buffer packed;

    /* While draining. */
    struct buffer last_key;
    uint64_t line_count;
    XXH128_hash_t hash;
};

struct line_sorter *line_sorter_new(struct line_sorter_settings settings)
{
    struct line_sorter *sorter = alloc_zeroed(1, sizeof *sorter);
    sorter->settings = settings;
    sorter->by_arrival = sorter_new(settings.sorting);
    sorter->by_id = sorter_new(settings.sorting);
    return sorter;
}

void line_sorter_free(struct line_sorter *sorter)
{
    sorter_free(sorter->by_arrival);
    sorter_free(sorter->by_id);
    buffer_free(&sorter->scratch);
    buffer_free(&sorter->packed);
    buffer_free(&sorter->last_key);
    free(sorter);
}

bool line_sorter_add(struct line_sorter *sorter, const struct decoded_line *line,
                     struct error *error)
{
    struct buffer *payload = &sorter->scratch;
    payload->size = 0;
    buffer_add_sized(payload, line->id);
    if (line->outcome == LINE_TAKEN) {
        buffer_add_slice(payload, event_pack(&sorter->packed, &line->event, line->received_us));
    } else {
        buffer_add_sized(payload, line->rejected);
        buffer_add_sized(payload, line->file);
        buffer_add_sized(payload, line->message);
    }
    struct arrival_key key = {__builtin_bswap64((uint64_t)line->order),
                              __builtin_bswap64(line->index), line->hash};
    struct sort_item item = {slice_of(&key, sizeof key), line->outcome,
                             sorter_count(sorter->by_arrival), buffer_slice(payload)};
    return sorter_add(sorter->by_arrival, &item, error);
}

static bool pass_on(struct line_sorter *sorter, int64_t outcome, uint64_t number,
                    struct slice payload, struct error *error)
{
    if (outcome == LINE_TAKEN) {
        struct arrival arrival = {.number = (int64_t)number};
        struct event event = event_unpack(payload, &arrival.received_us);
        return grouper_add(sorter->settings.grouper, &event, arrival, error);
    }
    struct import_summary *summary = sorter->settings.summary;
    struct cursor from = cursor_of(payload);
    struct slice rejected = cursor_sized(&from);
    struct slice file = cursor_sized(&from);
    struct slice message = cursor_sized(&from);
    bool is_rejected = outcome == LINE_REJECTED;
    if ((is_rejected ? summary->bad++ : summary->unusable++) == 0)
        error_set(is_rejected ? &summary->first_bad : &summary->first_unusable, "%.*s",
                  (int)message.size, message.data);
    summary->bad_unkept += is_rejected && rejected.size == 0;
    return !is_rejected || bad_rows_add(sorter->settings.bad_rows, file, rejected, error);
}

/* Every line that was taken counts as an event, and so a repeated one counts as a duplicate. */
static bool is_repeat(struct line_sorter *sorter, const struct sort_item *item)
{
    struct import_summary *summary = sorter->settings.summary;
    if (slice_equal(item->key, buffer_slice(&sorter->last_key))) {
        summary->duplicates += item->rank == LINE_TAKEN;
        summary->repeated_bad += item->rank != LINE_TAKEN;
        return true;
    }
    sorter->last_key.size = 0;
    buffer_add_slice(&sorter->last_key, item->key);
    return false;
}

static bool number_line(void *context, const struct sort_item *item, struct error *error)
{
    struct line_sorter *sorter = context;
    if (!progress_meter_count_item(sorter->settings.sorting->meter, error))
        return false;
    if (is_repeat(sorter, item))
        return true;
    if (item->rank == LINE_TAKEN)
        sorter->hash = XXH3_128bits_withSeed(item->key.data, item->key.size,
                                             sorter->hash.low64 ^ sorter->hash.high64);
    struct cursor from = cursor_of(item->payload);
    struct sort_item numbered = {
        .key = cursor_sized(&from), .rank = item->rank, .serial = ++sorter->line_count};
    numbered.payload = cursor_bytes(&from, cursor_left(&from));
    return numbered.key.size > 0
               ? sorter_add(sorter->by_id, &numbered, error)
               : pass_on(sorter, item->rank, numbered.serial, numbered.payload, error);
}

static bool keep_first(void *context, const struct sort_item *item, struct error *error)
{
    struct line_sorter *sorter = context;
    return progress_meter_count_item(sorter->settings.sorting->meter, error) &&
           (is_repeat(sorter, item) ||
            pass_on(sorter, item->rank, item->serial, item->payload, error));
}

bool line_sorter_finish(struct line_sorter *sorter, XXH128_hash_t *hash, struct error *error)
{
    struct progress_meter *meter = sorter->settings.sorting->meter;
    progress_meter_begin_stage(meter, "ordering", sorter_count(sorter->by_arrival));
    if (!sorter_drain(sorter->by_arrival, number_line, sorter, error))
        return false;
    *hash = sorter->hash;
    sorter_free(sorter->by_arrival);
    sorter->by_arrival = NULL;

    if (sorter_count(sorter->by_id) > 0)
        progress_meter_begin_stage(meter, "finding retries", sorter_count(sorter->by_id));
    sorter->last_key.size = 0;
    return sorter_drain(sorter->by_id, keep_first, sorter, error);
}
