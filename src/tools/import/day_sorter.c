#include "tools/import/day_sorter.h"

#include "output/days.h"
#include "schema/row.h"
#include "session/order.h"
#include "util/alloc.h"
#include "util/text.h"

#define BYTES_PER_REPORT (256 * KIB)
/* The days whose year has four digits, as the name of a folder needs. */
#define FIRST_DAY (-354285)
#define LAST_DAY 2932896

/* An item's rank is its day. Its payload is the struct, the key, the context and the steps. */
struct day_sorter {
    struct sorter *by_day;
    struct progress_meter *meter;
    struct buffer scratch;
    uint64_t bytes;
    bool failed;
    struct error failure;

    /* While draining. */
    struct order order;
    sequence_taker *take;
    void *context;
};

struct day_sorter *day_sorter_new(const struct sort_settings *sorting)
{
    struct day_sorter *sorter = alloc_zeroed(1, sizeof *sorter);
    sorter->by_day = sorter_new(sorting);
    sorter->meter = sorting->meter;
    return sorter;
}

void day_sorter_free(struct day_sorter *sorter)
{
    if (!sorter)
        return;
    sorter_free(sorter->by_day);
    buffer_free(&sorter->scratch);
    order_release(&sorter->order);
    free(sorter);
}

static bool add(struct day_sorter *sorter, const struct sequence *sequence, struct error *error)
{
    int64_t day = day_of_ms(sequence->closed_wall_ms);
    if (day < FIRST_DAY || day > LAST_DAY)
        return error_set(error,
                         "the session \"%s\" ends outside the years 1000 to 9999, and so has no dt",
                         text_excerpt(sequence->key).text);
    struct buffer *to = &sorter->scratch;
    to->size = 0;
    buffer_add(to, sequence, sizeof *sequence);
    buffer_add_slice(to, sequence->key);
    buffer_add_slice(to, sequence->context);
    for (size_t i = 0; i < sequence->step_count; i++) {
        const uint8_t *step = sequence->steps[i];
        buffer_add_slice(to,
                         slice_between(step, row_skip_step(step, sequence->stream->step_count)));
    }
    sorter->bytes += to->size;
    struct sort_item item = {slice_of_text(""), day, sorter_count(sorter->by_day),
                             buffer_slice(to)};
    return sorter_add(sorter->by_day, &item, error);
}

void day_sorter_add(struct day_sorter *sorter, const struct sequence *sequence)
{
    sorter->failed = sorter->failed || !add(sorter, sequence, &sorter->failure);
}

static bool hand_on(void *context, const struct sort_item *item, struct error *error)
{
    struct day_sorter *sorter = context;
    struct cursor from = cursor_of(item->payload);
    struct sequence sequence;
    memcpy(&sequence, cursor_bytes(&from, sizeof sequence).data, sizeof sequence);
    sequence.key = cursor_bytes(&from, sequence.key.size);
    sequence.context = cursor_bytes(&from, sequence.context.size);
    order_reserve(&sorter->order, sequence.step_count);
    const uint8_t *at = from.at;
    for (size_t i = 0; i < sequence.step_count; i++) {
        sorter->order.steps[i] = at;
        at = row_skip_step(at, sequence.stream->step_count);
    }
    sequence.steps = sorter->order.steps;
    sequence.closed_wall_ms = item->rank * DAY_MS;
    sorter->take(sorter->context, &sequence);

    sorter->bytes += item->payload.size;
    if (sorter->bytes < BYTES_PER_REPORT)
        return true;
    uint64_t bytes = sorter->bytes;
    sorter->bytes = 0;
    return progress_meter_advance(sorter->meter, bytes, error);
}

bool day_sorter_drain(struct day_sorter *sorter, sequence_taker *take, void *context,
                      struct error *error)
{
    if (sorter->failed) {
        *error = sorter->failure;
        return false;
    }
    buffer_free(&sorter->scratch);
    progress_meter_begin_stage(sorter->meter, "writing by day", sorter->bytes);
    sorter->bytes = 0;
    sorter->take = take;
    sorter->context = context;
    return sorter_drain(sorter->by_day, hand_on, sorter, error);
}
