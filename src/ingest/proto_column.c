#include "ingest/proto_column.h"

#include "codec/scratch.h"
#include "ingest/end_rules.h"
#include "ingest/event_id.h"

void lane_init(struct lane *lane, const struct stream *stream, const struct feature *feature)
{
    const char *from = feature->from_count == 1 ? feature->from[0] : "";
    *lane = (struct lane){
        .end_payloads = endings_list_payloads(stream, feature),
        .is_id = stream->dedupe_by && strcmp(stream->dedupe_by, feature->name) == 0,
        .is_received = strcmp(from, FEATURE_FROM_RECEIVED) == 0,
        .is_from_key = feature->rank == 0 && stream->key.from_count == 1 &&
                       strcmp(from, stream->key.from[0]) == 0,
    };
    chunk_rule_init(&lane->rule, feature);
}

void lane_release(struct lane *lane)
{
    chunk_rule_release(&lane->rule);
    buffer_free(&lane->end_payloads);
}

static bool make_room(const struct lane_work *work, struct buffer *buffer, size_t more)
{
    return scratch_make_room(work->setting->reservation, buffer, more) ||
           refuse_for_memory(work->setting->refusal);
}

bool lane_add_id(struct lane_work *work, struct slice name)
{
    if (!make_room(work, work->ids, sizeof(struct id)))
        return false;
    struct event *event = work->event;
    struct id id = name.size > 0 ? id_of(event->key, name) : (struct id){0};
    buffer_add(work->ids, &id, sizeof id);
    event->ids = (const struct id *)work->ids->data;
    if (name.size > 0 || event->id_count > 0)
        event->id_count = work->ids->size / sizeof id;
    return true;
}

/* Payloads. These leave theirs in the work's `payload`. */

static enum cell_outcome encode_without_column(const struct lane *lane, struct lane_work *work)
{
    const struct feature *feature = lane->rule.feature;
    struct scalar key = {SCALAR_TEXT, work->event->key};
    if (!lane->is_received && (!lane->is_from_key || scalar_is_missing(feature, key)))
        return CELL_ABSENT;
    work->payload->size = 0;
    if (!make_room(work, work->payload, key.text.size + SCALAR_OVERHEAD))
        return CELL_REFUSED;
    if (lane->is_received) {
        buffer_add_varint(work->payload, (uint64_t)work->setting->received_us);
    } else if (!scalar_encode(feature, key, work->payload, &work->setting->refusal->error)) {
        refusal_blame(work->setting->refusal, REJECT_VALUE, feature->name);
        return CELL_REFUSED;
    }
    return CELL_GIVEN;
}

/* Draws the id and the ending from a payload. A default has neither. */
static bool note_payload(const struct lane *lane, struct lane_work *work, enum cell_outcome outcome)
{
    if (outcome == CELL_REFUSED)
        return false;
    struct slice payload = buffer_slice(work->payload);
    if (outcome != CELL_ABSENT && lane->end_payloads.size > 0)
        work->event->ends |= endings_match_payload(&lane->end_payloads, payload);
    if (!lane->is_id)
        return true;
    bool has_id = outcome == CELL_GIVEN && !identity_is_blank(lane->rule.feature->type, payload);
    return lane_add_id(work, has_id ? payload : slice_of(NULL, 0));
}

enum cell_outcome lane_take_context(struct lane *lane, struct lane_work *work)
{
    const struct chunk_column *column = &lane->column;
    enum cell_outcome outcome = CELL_REFUSED;
    if (!lane->has_column) {
        outcome = encode_without_column(lane, work);
    } else if (chunk_check_column(&lane->rule, column, 1, work->setting->refusal)) {
        struct chunk_values values = chunk_values_of(column, column->kind);
        outcome =
            chunk_encode_cell(work->setting, &lane->rule, &values, column->count, work->payload);
    }
    struct slice payload = outcome == CELL_ABSENT ? slice_of(NULL, 0) : buffer_slice(work->payload);
    if (!note_payload(lane, work, outcome) ||
        !make_room(work, work->cells, VARINT_MAX + payload.size))
        return CELL_REFUSED;
    row_add_context_cell(work->cells, payload);
    return outcome;
}

static bool add_step_cell(const struct lane *lane, struct lane_work *work,
                          enum cell_outcome outcome)
{
    const struct feature *feature = lane->rule.feature;
    if (!note_payload(lane, work, outcome))
        return false;
    if (outcome == CELL_ABSENT && !feature->has_default)
        return refuse(work->setting->refusal, REJECT_MISSING, feature->name,
                      "%s; %s has no default",
                      lane->has_column ? "got a value that `missing` lists"
                                       : "expected a column, but it is absent",
                      feature->name);
    struct slice payload =
        buffer_slice(outcome == CELL_ABSENT ? &feature->default_payload : work->payload);
    if (!make_room(work, work->cells, VARINT_MAX + payload.size))
        return false;
    buffer_add_sized(work->cells, payload);
    return true;
}

static bool take_constant(struct lane *lane, struct lane_work *work, uint64_t *defaulted)
{
    lane->source = LANE_CONSTANT;
    lane->offset = work->cells->size;
    enum cell_outcome outcome = encode_without_column(lane, work);
    if (!add_step_cell(lane, work, outcome))
        return false;
    *defaulted = outcome == CELL_ABSENT ? work->event->step_count : 0;
    work->event->steps.size += work->event->step_count * (work->cells->size - lane->offset);
    return true;
}

static bool take_encoded(struct lane *lane, struct lane_work *work, uint64_t *defaulted)
{
    const struct chunk_column *column = &lane->column;
    struct chunk_values values = chunk_values_of(column, column->kind);
    struct chunk_values lengths = chunk_values_of(column, COLUMN_LENGTHS);
    size_t steps = work->event->step_count;
    size_t even_count = column->count / steps;
    lane->source = LANE_ENCODED;
    lane->offset = work->cells->size;
    for (size_t step = 0; step < steps; step++) {
        size_t count = column->length_count > 0 ? chunk_take_number(&lengths) : even_count;
        enum cell_outcome outcome =
            chunk_encode_cell(work->setting, &lane->rule, &values, count, work->payload);
        if (!add_step_cell(lane, work, outcome))
            return !work->setting->refusal->is_out_of_memory &&
                   error_append(&work->setting->refusal->error, " (step %zu)", step);
        *defaulted += outcome != CELL_GIVEN;
    }
    work->event->steps.size += work->cells->size - lane->offset;
    return true;
}

bool lane_take_steps(struct lane *lane, struct lane_work *work, uint64_t *defaulted)
{
    size_t steps = work->event->step_count;
    if (lane->has_column &&
        !chunk_check_column(&lane->rule, &lane->column, steps, work->setting->refusal))
        return false;
    if (steps == 0)
        return true;
    if (!lane->has_column)
        return take_constant(lane, work, defaulted);
    if (lane->is_id || lane->end_payloads.size > 0 ||
        !chunk_is_verbatim(&lane->rule, &lane->column))
        return take_encoded(lane, work, defaulted);
    lane->source = LANE_VERBATIM;
    lane->offset = 0;
    lane->size = lane->rule.feature->width * sizeof(float);
    work->event->steps.size += steps * (varint_size(lane->size) + lane->size);
    return true;
}
