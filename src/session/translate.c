#include "session/translate.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "session/held.h"
#include "util/alloc.h"

#define ABSENT SIZE_MAX

/* Fills in `sources`, and returns how many of the features were found. */
static size_t match(const struct feature *from, size_t from_count, const struct feature *to,
                    size_t to_count, size_t *sources)
{
    size_t found = 0;
    for (size_t i = 0; i < to_count; i++) {
        sources[i] = ABSENT;
        for (size_t j = 0; j < from_count; j++)
            if (strcmp(from[j].name, to[i].name) == 0 && feature_same_layout(&from[j], &to[i]))
                sources[i] = j;
        found += sources[i] != ABSENT;
    }
    return found;
}

void translation_init(struct translation *translation, const struct stream *from,
                      const struct stream *to)
{
    size_t from_count = from->context_count + from->step_count;
    size_t to_count = to->context_count + to->step_count;
    size_t *sources = alloc_zeroed(to_count, sizeof *sources);
    size_t *step_sources = sources + to->context_count;
    size_t found =
        match(from->context, from->context_count, to->context, to->context_count, sources) +
        match(from->steps, from->step_count, to->steps, to->step_count, step_sources);
    *translation = (struct translation){
        .from = from,
        .to = to,
        .is_identity = found == from_count && found == to_count,
        .is_lossy = found < from_count,
        .sources = sources,
        .cells = alloc_zeroed(from_count, sizeof(struct slice)),
    };
    for (size_t i = 0; i < to->step_count; i++) {
        size_t size = to->steps[i].default_payload.size;
        if (step_sources[i] != ABSENT) {
            translation->is_lossy |= from->steps[step_sources[i]].is_held && !to->steps[i].is_held;
            continue;
        }
        translation->lacks_value |= !to->steps[i].has_default;
        translation->is_lossy |= translation->lacks_value;
        translation->added_bytes += varint_size(size) + size;
        translation->added_record_bytes +=
            proto_field_size(proto_field_size(proto_field_size(size)));
    }
}

void translation_release(struct translation *translation)
{
    free(translation->sources);
    free(translation->cells);
}

void translate_context(struct translation *translation, struct slice context, struct buffer *to)
{
    const uint8_t *at = context.data;
    for (size_t i = 0; i < translation->from->context_count; i++)
        translation->cells[i] = row_take_context_cell(&at, context.data + context.size);
    size_t start = to->size;
    bool has_any = false;
    for (size_t i = 0; i < translation->to->context_count; i++) {
        size_t source = translation->sources[i];
        struct slice payload = source == ABSENT ? slice_of(NULL, 0) : translation->cells[source];
        row_add_context_cell(to, payload);
        has_any |= payload.data != NULL;
    }
    if (!has_any)
        to->size = start;
}

/* For a step feature of `to`. */
static struct slice translate_cell(const struct translation *translation, size_t index,
                                   bool is_step)
{
    const struct stream *to = translation->to;
    const struct feature *feature = &to->steps[index];
    size_t source = translation->sources[to->context_count + index];
    if (!is_step && !feature->is_held && feature != to->order_by)
        return row_lacking();
    if (source == ABSENT)
        return feature->is_held && translation->is_for_batch
                   ? row_lacking()
                   : buffer_slice(&feature->default_payload);
    struct slice cell = translation->cells[source];
    if (!row_is_lacking(cell) || feature->is_held)
        return cell;
    return buffer_slice(feature->has_default ? &feature->default_payload
                                             : &translation->from->steps[source].default_payload);
}

const uint8_t *translate_step(struct translation *translation, const uint8_t *step,
                              struct buffer *to)
{
    const struct stream *from = translation->from;
    bool is_step = from->held_count == 0 || held_row_is_step(from, step);
    for (size_t i = 0; i < from->step_count; i++)
        translation->cells[i] = row_take_cell(&step);
    if (!is_step &&
        (translation->to->held_count == 0 || !stream_orders_alike(from, translation->to)))
        return step;
    for (size_t i = 0; i < translation->to->step_count; i++)
        buffer_add_sized(to, translate_cell(translation, i, is_step));
    return step;
}
