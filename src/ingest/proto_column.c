#include "ingest/proto_column.h"

/* Of the fields that the feature reads, a Chunk has only the key and the time of arrival. */
static enum column_fallback find_fallback(const struct stream *stream,
                                          const struct feature *feature)
{
    for (size_t i = 0; !feature_is_gathered(feature) && i < feature->from_count; i++) {
        if (strcmp(feature->from[i], FEATURE_FROM_RECEIVED) == 0)
            return FALLBACK_RECEIVED;
        if (feature->rank == 0 && stream->key.from_count == 1 &&
            strcmp(feature->from[i], stream->key.from[0]) == 0)
            return FALLBACK_KEY;
    }
    return FALLBACK_NONE;
}

void proto_column_init(struct proto_column *column, const struct stream *stream,
                       const struct feature *feature, bool is_step)
{
    enum column_fallback fallback = find_fallback(stream, feature);
    *column = (struct proto_column){
        .fallback = fallback,
        .is_received = fallback == FALLBACK_RECEIVED && feature->from_count == 1,
    };
    feature_rule_init(&column->rule, stream, feature, is_step);
    proto_cell_rule_init(&column->values_rule, feature, float_role_of(stream, feature));
}

void proto_column_release(struct proto_column *column)
{
    feature_rule_release(&column->rule);
    proto_cell_rule_release(&column->values_rule);
}

/* Without a Column, a feature can only have the time of arrival or the key. */
static enum cell_outcome encode_unsent(const struct proto_column *column, struct cell *cell,
                                       struct slice session)
{
    struct value value = {session, column->fallback == FALLBACK_KEY ? VALUE_TEXT : VALUE_RECEIVED,
                          0};
    if (column->fallback == FALLBACK_NONE || !cell_is_present(cell->feature, &value))
        return CELL_ABSENT;
    return cell_add_scalar(cell, &value) ? CELL_GIVEN : CELL_REFUSED;
}

/* Adds a cell of the next `count` values, if the feature has a Column. */
static bool add_cell(const struct proto_column *column, struct event_rules *rules,
                     struct slice session, struct chunk_values *values, size_t count,
                     bool may_fall_back)
{
    const struct feature *feature = column->rule.feature;
    bool is_step = column->rule.is_step;
    struct cell cell = {&rules->setting, feature, is_step ? rules->steps : rules->context,
                        .field = feature->name};
    size_t start;
    if (!event_rules_open_cell(rules, cell.row, &start))
        return false;
    enum cell_outcome outcome = column->is_sent
                                    ? proto_cell_encode(&cell, &column->values_rule, values, count)
                                    : CELL_ABSENT;
    rules->has_sent_context |= !is_step && outcome != CELL_ABSENT;
    if (outcome == CELL_ABSENT && may_fall_back &&
        (!column->is_sent || (feature->is_first_of && feature->rank == 0))) {
        cell.row->size = start + 1;
        outcome = encode_unsent(column, &cell, session);
    }
    outcome = event_rules_close_cell(rules, &column->rule, start, outcome);
    if (outcome == CELL_ABSENT && is_step)
        return refuse(rules->setting.refusal, REJECT_MISSING, feature->name,
                      "%s; %s has no default",
                      column->is_sent ? "got a value that `missing` lists"
                                      : "expected a column, but it is absent",
                      feature->name);
    return outcome != CELL_REFUSED;
}

bool proto_column_take_context(struct proto_column *column, struct event_rules *rules,
                               struct slice session)
{
    if (!column->is_sent)
        return add_cell(column, rules, session, NULL, 0, true);
    if (!proto_cell_check_column(&column->values_rule, &column->sent, 1, rules->setting.refusal))
        return false;
    struct chunk_values values = chunk_values_of(&column->sent, column->sent.kind);
    return add_cell(column, rules, session, &values, column->sent.count, true);
}

static bool take_constant(struct proto_column *column, struct event_rules *rules,
                          struct slice session)
{
    struct checked_event *result = &rules->result;
    column->cells = CELLS_CONSTANT;
    column->offset = rules->steps->size;
    if (!add_cell(column, rules, session, NULL, 0, true))
        return false;
    result->defaulted[column->rule.feature - rules->stream->steps] *= result->event.step_count;
    result->event.steps.size += result->event.step_count * (rules->steps->size - column->offset);
    return true;
}

void proto_column_add_signs(const struct proto_column *column, struct row_signs *signs,
                            size_t row_count)
{
    const struct chunk_column *sent = &column->sent;
    struct chunk_values values = chunk_values_of(sent, sent->kind);
    struct chunk_values lengths = chunk_values_of(sent, COLUMN_LENGTHS);
    for (size_t row = 0; row < row_count; row++) {
        size_t count =
            sent->length_count > 0 ? chunk_take_number(&lengths) : sent->count / row_count;
        if (!proto_cell_take_is_blank(&column->values_rule, &values, count))
            row_signs_add(&signs[row], column->rule.feature, SIGN_VALUE);
    }
}

/* For a feature other than `order_by`. */
static bool add_held_row_cell(const struct proto_column *column, struct event_rules *rules,
                              struct slice session, struct chunk_values *values, size_t count)
{
    if (column->rule.feature->is_held)
        return add_cell(column, rules, session, values, count, false);
    proto_cell_drop(values, count);
    return event_rules_add_lacking(rules, &column->rule);
}

static bool take_encoded(struct proto_column *column, struct event_rules *rules,
                         struct slice session, const struct step_mask *mask,
                         const struct row_signs *signs)
{
    static const struct chunk_column no_values;
    const struct chunk_column *sent = column->is_sent ? &column->sent : &no_values;
    struct refusal *refusal = rules->setting.refusal;
    struct chunk_values values = chunk_values_of(sent, sent->kind);
    struct chunk_values lengths = chunk_values_of(sent, COLUMN_LENGTHS);
    size_t steps = mask->sent_count;
    size_t even_count = sent->count / steps;
    column->cells = CELLS_ENCODED;
    column->offset = rules->steps->size;
    for (size_t step = 0; step < steps; step++) {
        size_t count = sent->length_count > 0 ? chunk_take_number(&lengths) : even_count;
        if (step_mask_skips(mask, step))
            proto_cell_drop(&values, count);
        else if (signs && row_signs_mean_held_row(signs[step])
                     ? !add_held_row_cell(column, rules, session, &values, count)
                     : !add_cell(column, rules, session, &values, count, true))
            return !refusal->is_out_of_memory && error_append(&refusal->error, " (step %zu)", step);
    }
    rules->result.event.steps.size += rules->steps->size - column->offset;
    return true;
}

bool proto_column_take_steps(struct proto_column *column, struct event_rules *rules,
                             struct slice session, const struct step_mask *mask,
                             const struct row_signs *signs)
{
    struct event *event = &rules->result.event;
    if (column->is_sent && !proto_cell_check_column(&column->values_rule, &column->sent,
                                                    mask->sent_count, rules->setting.refusal))
        return false;
    if (event->step_count == 0)
        return true;
    if (signs && column->rule.feature != rules->stream->order_by)
        return take_encoded(column, rules, session, mask, signs);
    if (!column->is_sent)
        return take_constant(column, rules, session);
    if (column->rule.is_id || column->rule.end_payloads.size > 0 || mask->skipped_count > 0 ||
        !proto_cell_is_verbatim(&column->values_rule, &column->sent))
        return take_encoded(column, rules, session, mask, NULL);
    column->cells = CELLS_VERBATIM;
    column->offset = 0;
    column->size = column->rule.feature->width * sizeof(float);
    event->steps.size += event->step_count * (varint_size(column->size) + column->size);
    return true;
}
