#include "ingest/proto_builder.h"

#include <inttypes.h>

#include "ingest/proto_column.h"
#include "ingest/proto_paths.h"
#include "util/alloc.h"
#include "util/text.h"

struct proto_builder {
    struct event_rules rules;
    const struct stream *stream;
    /* The context's columns, then the steps'. Both are in the stream's order, which is by
     * name. */
    struct proto_column *columns;
    struct proto_column *steps; /* where those begin */
    size_t column_count;
    struct proto_paths paths;
    struct buffer *signs; /* in the scratch: a struct row_signs for each row of the Chunk */

    /* Of the current Chunk. */
    const struct step_mask *mask;
    struct unknown_fields unknown;
};

struct proto_builder *proto_builder_new(const struct stream *stream, struct scratch *scratch)
{
    struct proto_builder *builder = alloc_zeroed(1, sizeof *builder);
    event_rules_init(&builder->rules, stream, scratch, "features");
    builder->stream = stream;
    builder->signs = &scratch->converted;
    builder->column_count = stream->context_count + stream->step_count;
    builder->columns = alloc_zeroed(builder->column_count, sizeof *builder->columns);
    builder->steps = builder->columns + stream->context_count;
    for (size_t i = 0; i < stream->context_count; i++)
        proto_column_init(&builder->columns[i], stream, &stream->context[i], false);
    for (size_t i = 0; i < stream->step_count; i++)
        proto_column_init(&builder->steps[i], stream, &stream->steps[i], true);
    proto_paths_init(&builder->paths, stream);
    return builder;
}

void proto_builder_free(struct proto_builder *builder)
{
    for (size_t i = 0; i < builder->column_count; i++)
        proto_column_release(&builder->columns[i]);
    free(builder->columns);
    proto_paths_release(&builder->paths);
    event_rules_release(&builder->rules);
    free(builder);
}

/* Columns that are no feature, but that `dedupe_by`, `close.when` or `skip` names. As in JSON,
 * their values count as text. */

static bool is_id(const struct stream *stream, struct slice name)
{
    return stream->dedupe_by && slice_is(name, stream->dedupe_by);
}

/* The name as a C string, or NULL if this is no such Column. */
static const char *find_rule_field(const struct stream *stream, struct slice name)
{
    const struct match_rule *rule = match_rules_find(&stream->close.when, name);
    if (!rule)
        rule = match_rules_find(&stream->skip, name);
    const char *field = rule ? rule->name : is_id(stream, name) ? stream->dedupe_by : NULL;
    return field && !stream_find_feature(stream, field) ? field : NULL;
}

static bool take_rule_field(struct proto_builder *builder, const struct chunk_column *sent,
                            const char *field, bool is_step)
{
    struct event_rules *rules = &builder->rules;
    struct refusal *refusal = rules->setting.refusal;
    const struct match_rule *end_rule = match_rules_find(&rules->stream->close.when, sent->name);
    bool holds_ids = is_id(rules->stream, sent->name);
    size_t count = is_step ? builder->mask->sent_count : 1;
    if (sent->is_mixed || sent->kind == COLUMN_PCM16 || (holds_ids && sent->kind == COLUMN_FLOATS))
        return refuse(refusal, REJECT_VALUE, field, "expected ints or strings");
    if (sent->count != count)
        return refuse(refusal, REJECT_SHAPE, field, "expected %zu values, got %zu", count,
                      sent->count);
    if (holds_ids && rules->ids->size > 0)
        return refuse(refusal, REJECT_SHAPE, field, "the Chunk has it twice");
    struct chunk_values values = chunk_values_of(sent, sent->kind);
    struct number_text digits;
    for (size_t i = 0; i < count; i++) {
        struct value value = proto_cell_take_as_text(&values, &digits);
        if (is_step && step_mask_skips(builder->mask, i))
            continue;
        event_rules_match_field(rules, end_rule, &value);
        if (holds_ids && !event_rules_add_id(rules, value.text, is_step))
            return false;
    }
    return true;
}

/* Matching Columns with features */

static int compare_with_column(const void *key, const void *column)
{
    const char *name = ((const struct proto_column *)column)->rule.feature->name;
    return slice_compare(*(const struct slice *)key, slice_of_text(name));
}

static struct proto_column *find_in(struct proto_column *columns, size_t count, struct slice name)
{
    return bsearch(&name, columns, count, sizeof *columns, compare_with_column);
}

/* A feature that takes the time of arrival is not found, since no sender may set that. */
static struct proto_column *find_column(const struct proto_builder *builder, struct slice name)
{
    struct proto_column *column = find_in(builder->steps, builder->stream->step_count, name);
    if (!column)
        column = find_in(builder->columns, builder->stream->context_count, name);
    const struct feature *feature = column ? NULL : proto_paths_find(&builder->paths, name);
    if (feature)
        return find_column(builder, slice_of_text(feature->name));
    return column && !column->is_received ? column : NULL;
}

static bool assign_column(struct proto_column *column, const struct chunk_column *sent,
                          bool is_step, struct refusal *refusal)
{
    const char *name = column->rule.feature->name;
    if (column->rule.is_step != is_step)
        return refuse(refusal, REJECT_SHAPE, name, "expected it in `%s`, since it is a %s feature",
                      is_step ? "context" : "columns", is_step ? "context" : "step");
    if (column->is_sent)
        return refuse(refusal, REJECT_SHAPE, name, "the Chunk has it twice");
    column->is_sent = true;
    column->sent = *sent;
    return true;
}

/* After a fault, which includes `is_good` being false, it only goes on to look for unknown Columns.
 * The rules may prefer to blame one of those. */
static bool match_columns(struct proto_builder *builder, const struct chunk *chunk, bool is_step,
                          bool is_good)
{
    struct event_rules *rules = &builder->rules;
    struct cursor from = cursor_of(chunk->message);
    struct chunk_column sent;
    while (chunk_next_column(&from, is_step ? CHUNK_COLUMNS : CHUNK_CONTEXT, &sent)) {
        struct proto_column *column = find_column(builder, sent.name);
        const char *field = column ? NULL : find_rule_field(builder->stream, sent.name);
        if (column)
            is_good = is_good && assign_column(column, &sent, is_step, rules->setting.refusal);
        else if (field)
            is_good = is_good && take_rule_field(builder, &sent, field, is_step);
        else if (!slice_is(sent.name, builder->stream->key.name))
            unknown_add(&builder->unknown, sent.name);
    }
    return is_good;
}

/* Held rows */

static bool gives_signs(const struct proto_builder *builder, const struct proto_column *column)
{
    return column->is_sent && column->rule.feature != builder->stream->order_by;
}

/* The signs that all rows have, whatever their values. */
static struct row_signs read_shared_signs(const struct proto_builder *builder)
{
    struct row_signs signs = {0};
    for (size_t i = 0; i < builder->stream->step_count; i++) {
        const struct proto_column *column = &builder->steps[i];
        if (gives_signs(builder, column))
            row_signs_add(&signs, column->rule.feature,
                          proto_cell_may_be_blank(&column->values_rule) ? SIGN_BLANK : SIGN_VALUE);
    }
    return signs;
}

/* Sets `*all` to the signs of each row, unless the Columns alone show that all rows are steps. */
static bool read_signs(struct proto_builder *builder, const struct row_signs **all)
{
    struct cell_setting *setting = &builder->rules.setting;
    size_t row_count = builder->mask->sent_count;
    struct row_signs shared = read_shared_signs(builder);
    if (shared.held == SIGN_NONE || shared.other == SIGN_VALUE || row_count == 0)
        return true;
    builder->signs->size = 0;
    if (!cell_make_room(setting, builder->signs, row_count * sizeof shared))
        return false;
    struct row_signs *signs = (struct row_signs *)builder->signs->data;
    for (size_t row = 0; row < row_count; row++)
        signs[row] = shared;
    for (size_t i = 0; i < builder->stream->step_count; i++) {
        const struct proto_column *column = &builder->steps[i];
        if (!gives_signs(builder, column) || !proto_cell_may_be_blank(&column->values_rule))
            continue;
        if (!proto_cell_check_column(&column->values_rule, &column->sent, row_count,
                                     setting->refusal))
            return false;
        proto_column_add_signs(column, signs, row_count);
    }
    *all = signs;
    return true;
}

static void note_held_rows(struct proto_builder *builder, const struct row_signs *signs)
{
    for (size_t row = 0, index = 0; row < builder->mask->sent_count; row++) {
        if (step_mask_skips(builder->mask, row))
            continue;
        if (row_signs_mean_held_row(signs[row]))
            event_rules_note_held_row(&builder->rules, index, signs[row]);
        index++;
    }
}

/* The event */

static bool take_key(struct event_rules *rules, struct slice session)
{
    const char *name = rules->stream->key.name;
    if (!text_is_utf8(session))
        return refuse(rules->setting.refusal, REJECT_KEY, name, "expected a session key in UTF-8");
    return event_rules_set_key(rules, &(struct value){session, VALUE_TEXT, 0}, name);
}

static bool take_samples(struct event_rules *rules, const struct proto_column *column)
{
    const struct feature *feature = column->rule.feature;
    if (feature != rules->stream->audio.feature)
        return refuse(rules->setting.refusal, REJECT_VALUE, feature->name,
                      "expected %s, got pcm16, which only the stream's `audio.feature` takes",
                      chunk_kind_name(column->values_rule.kind));
    if (rules->result.event.step_count > 0 || column->sent.length_count > 0)
        return refuse(rules->setting.refusal, REJECT_SHAPE, feature->name,
                      "expected 0 steps and no lengths with pcm16, which makes its own steps");
    rules->result.event.samples = column->sent.last_run;
    return true;
}

static bool take_features(struct proto_builder *builder, const struct chunk *chunk)
{
    struct event_rules *rules = &builder->rules;
    /* Without this limit, a few bytes could ask for billions of steps made of defaults. */
    bool has_too_many = chunk->steps > chunk->message.size;
    const struct row_signs *signs = NULL;
    if (builder->stream->held_count > 0 && !has_too_many && !read_signs(builder, &signs))
        return false;
    for (size_t i = 0; i < builder->stream->step_count; i++) {
        struct proto_column *column = &builder->steps[i];
        bool is_pcm =
            column->is_sent && column->sent.kind == COLUMN_PCM16 && !column->sent.is_mixed;
        if (is_pcm ? !take_samples(rules, column)
                   : !proto_column_take_steps(column, rules, chunk->session, builder->mask, signs))
            return false;
    }
    if (has_too_many)
        return refuse(rules->setting.refusal, REJECT_SHAPE, NULL,
                      "expected a column with values for the %" PRIu64 " steps", chunk->steps);
    if (signs)
        note_held_rows(builder, signs);
    for (size_t i = 0; i < builder->stream->context_count; i++)
        if (!proto_column_take_context(&builder->columns[i], rules, chunk->session))
            return false;
    return true;
}

const struct checked_event *proto_builder_take(struct proto_builder *builder,
                                               const struct cell_setting *setting,
                                               const struct chunk *chunk,
                                               const struct step_mask *mask)
{
    struct event_rules *rules = &builder->rules;
    builder->mask = mask;
    rules->setting = *setting;
    rules->setting.warning = &rules->result.warning;
    event_rules_begin(rules, chunk->ends);
    rules->result.event.step_count = chunk->steps - mask->skipped_count;
    rules->result.event.steps.size = builder->unknown.count = 0;
    for (size_t i = 0; i < builder->column_count; i++)
        builder->columns[i].is_sent = false;

    bool is_good = take_key(rules, chunk->session);
    if (builder->paths.count > 0)
        is_good = is_good && proto_paths_check(&builder->paths, chunk, setting->refusal);
    is_good = match_columns(builder, chunk, true, is_good);
    is_good = match_columns(builder, chunk, false, is_good);
    return event_rules_finish(rules, is_good && take_features(builder, chunk), &builder->unknown);
}

struct slice proto_builder_find_key(struct proto_builder *builder, const struct chunk *chunk)
{
    return event_rules_find_key(&builder->rules, &(struct value){chunk->session, VALUE_TEXT, 0});
}

void proto_builder_put_steps(struct proto_builder *builder, uint8_t *to)
{
    for (size_t step = 0; step < builder->rules.result.event.step_count; step++)
        for (size_t i = 0; i < builder->stream->step_count; i++)
            to = proto_column_put_cell(&builder->steps[i], &builder->rules, to);
}
