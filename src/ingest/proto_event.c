#include "ingest/proto_event.h"

#include <inttypes.h>

#include "codec/proto/print.h"
#include "ingest/proto_cell.h"
#include "ingest/proto_column.h"
#include "ingest/session_key.h"
#include "util/alloc.h"
#include "util/text.h"

struct proto_builder {
    const struct stream *stream;
    struct lane *context;
    struct lane *steps;
    uint64_t *defaulted;

    /* Of the current Chunk. */
    struct lane_work work;
    struct chunk_event result;
    struct key_digits key_digits;
};

static struct lane *new_lanes(const struct stream *stream, const struct feature *features,
                              size_t count)
{
    struct lane *lanes = alloc_zeroed(count + 1, sizeof *lanes);
    for (size_t i = 0; i < count; i++)
        lane_init(&lanes[i], stream, &features[i]);
    return lanes;
}

static void free_lanes(struct lane *lanes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lane_release(&lanes[i]);
    free(lanes);
}

struct proto_builder *proto_builder_new(const struct stream *stream, struct scratch *scratch)
{
    struct proto_builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->stream = stream;
    builder->context = new_lanes(stream, stream->context, stream->context_count);
    builder->steps = new_lanes(stream, stream->steps, stream->step_count);
    builder->defaulted = alloc_zeroed(stream->step_count, sizeof *builder->defaulted);
    builder->work = (struct lane_work){
        .event = &builder->result.event,
        .payload = &scratch->payload,
        .cells = &scratch->steps,
        .ids = &scratch->ids,
    };
    return builder;
}

void proto_builder_free(struct proto_builder *builder)
{
    free_lanes(builder->context, builder->stream->context_count);
    free_lanes(builder->steps, builder->stream->step_count);
    free(builder->defaulted);
    free(builder);
}

/* Names */

static int compare_with_lane(const void *key, const void *lane)
{
    const struct slice *name = key;
    struct slice other = slice_of_text(((const struct lane *)lane)->rule.feature->name);
    int order = memcmp(name->data, other.data, MIN(name->size, other.size));
    return order ? order : (name->size > other.size) - (name->size < other.size);
}

/* No sender can set the time of arrival. */
static struct lane *find_lane(const struct proto_builder *builder, unsigned list, struct slice name)
{
    const struct stream *stream = builder->stream;
    struct lane *lane =
        list == CHUNK_COLUMNS
            ? bsearch(&name, builder->steps, stream->step_count, sizeof *lane, compare_with_lane)
            : bsearch(&name, builder->context, stream->context_count, sizeof *lane,
                      compare_with_lane);
    return lane && !lane->is_received ? lane : NULL;
}

static bool is_declared(const struct proto_builder *builder, struct slice name)
{
    return find_lane(builder, CHUNK_COLUMNS, name) || find_lane(builder, CHUNK_CONTEXT, name);
}

static const struct end_rule *find_end_rule(const struct stream *stream, struct slice name)
{
    for (size_t i = 0; i < stream->close.when_count; i++)
        if (slice_is(name, stream->close.when[i].name))
            return &stream->close.when[i];
    return NULL;
}

static bool is_id(const struct stream *stream, struct slice name)
{
    return stream->dedupe_by && slice_is(name, stream->dedupe_by);
}

/* Columns that are no feature, but that `dedupe_by` or `close.when` names. As in JSON, their values
 * count as text. */

static bool is_named_by_rule(const struct stream *stream, struct slice name)
{
    const struct end_rule *rule = find_end_rule(stream, name);
    const char *named = rule ? rule->name : is_id(stream, name) ? stream->dedupe_by : NULL;
    return named && !stream_find_feature(stream, named);
}

static void note_ending(struct proto_builder *builder, const struct end_rule *rule,
                        struct scalar scalar)
{
    for (size_t i = 0; rule && i < rule->value_count; i++)
        builder->result.event.ends |= scalar_matches(scalar, rule->values[i], false);
}

static struct scalar take_scalar(struct chunk_values *values, struct chunk_digits *digits)
{
    if (values->kind == COLUMN_STRINGS)
        return (struct scalar){SCALAR_TEXT, chunk_take_string(values)};
    *digits = values->kind == COLUMN_INTS ? chunk_print_integer((int64_t)chunk_take_number(values))
                                          : chunk_print_float(chunk_take_float(values));
    return (struct scalar){SCALAR_NUMBER, slice_of_text(digits->text)};
}

static bool take_rule_column(struct proto_builder *builder, const struct chunk_column *column,
                             uint64_t cells)
{
    struct lane_work *work = &builder->work;
    const struct end_rule *rule = find_end_rule(builder->stream, column->name);
    bool holds_ids = is_id(builder->stream, column->name);
    const char *name = rule ? rule->name : builder->stream->dedupe_by;
    if (column->is_mixed || column->kind == COLUMN_PCM16 ||
        (holds_ids && column->kind == COLUMN_FLOATS))
        return refuse(work->setting->refusal, REJECT_VALUE, name, "expected ints or strings");
    if (column->count != cells)
        return refuse(work->setting->refusal, REJECT_SHAPE, name,
                      "expected %" PRIu64 " values, got %zu", cells, column->count);
    if (holds_ids && work->ids->size > 0)
        return refuse(work->setting->refusal, REJECT_SHAPE, name, "the Chunk has it twice");
    struct chunk_values values = chunk_values_of(column, column->kind);
    struct chunk_digits digits;
    for (uint64_t i = 0; i < cells; i++) {
        struct scalar scalar = take_scalar(&values, &digits);
        note_ending(builder, rule, scalar);
        if (holds_ids && !lane_add_id(work, scalar.text))
            return false;
    }
    return true;
}

/* Columns to their lanes */

static bool is_unknown(const struct proto_builder *builder, struct slice name)
{
    return !is_declared(builder, name) && !is_named_by_rule(builder->stream, name) &&
           !slice_is(name, builder->stream->key.name);
}

static bool place_column(struct proto_builder *builder, const struct chunk_column *column,
                         unsigned list)
{
    struct refusal *refusal = builder->work.setting->refusal;
    bool is_step = list == CHUNK_COLUMNS;
    struct lane *lane = find_lane(builder, list, column->name);
    if (lane && lane->has_column)
        return refuse(refusal, REJECT_SHAPE, lane->rule.feature->name, "the Chunk has it twice");
    if (lane) {
        lane->has_column = true;
        lane->column = *column;
        return true;
    }
    lane = find_lane(builder, is_step ? CHUNK_CONTEXT : CHUNK_COLUMNS, column->name);
    if (lane)
        return refuse(refusal, REJECT_SHAPE, lane->rule.feature->name,
                      "expected it in `%s`, since it is a %s feature",
                      is_step ? "context" : "columns", is_step ? "context" : "step");
    if (is_named_by_rule(builder->stream, column->name))
        return take_rule_column(builder, column, is_step ? builder->result.event.step_count : 1);
    if (is_unknown(builder, column->name))
        unknown_add(&builder->result.unknown, column->name);
    return true;
}

static bool place_columns(struct proto_builder *builder, const struct chunk *chunk, unsigned list)
{
    struct cursor from = cursor_of(chunk->message);
    for (struct chunk_column column; chunk_next_column(&from, list, &column);)
        if (!place_column(builder, &column, list))
            return false;
    return true;
}

static bool check_unknown(const struct proto_builder *builder, const struct chunk *chunk,
                          unsigned list)
{
    struct refusal *refusal = builder->work.setting->refusal;
    struct cursor from = cursor_of(chunk->message);
    for (struct chunk_column column; chunk_next_column(&from, list, &column);) {
        if (is_unknown(builder, column.name)) {
            refuse(refusal, REJECT_UNKNOWN, NULL,
                   "expected only declared features (`unknown: reject`), got \"%s\"",
                   text_excerpt(column.name).text);
            refusal->field = column.name;
            return false;
        }
    }
    return true;
}

/* The event */

static bool take_key(struct proto_builder *builder, struct slice session)
{
    const struct stream *stream = builder->stream;
    struct refusal *refusal = builder->work.setting->refusal;
    struct slice *key = &builder->result.event.key;
    if (!text_is_utf8(session))
        return refuse(refusal, REJECT_KEY, stream->key.name, "expected a session key in UTF-8");
    if (!key_read(&stream->key, &(struct value){session, VALUE_TEXT, 0}, &builder->key_digits, key,
                  refusal))
        return refusal_blame(refusal, REJECT_KEY, stream->key.name);
    note_ending(builder, find_end_rule(stream, slice_of_text(stream->key.name)),
                (struct scalar){SCALAR_TEXT, *key});
    return true;
}

static bool take_samples(struct proto_builder *builder, const struct lane *lane)
{
    const struct feature *feature = lane->rule.feature;
    struct refusal *refusal = builder->work.setting->refusal;
    if (feature != builder->stream->audio.feature)
        return refuse(refusal, REJECT_VALUE, feature->name,
                      "expected %s, got pcm16, which only the stream's `audio.feature` takes",
                      chunk_kind_name(lane->rule.kind));
    if (builder->result.event.step_count > 0 || lane->column.length_count > 0)
        return refuse(refusal, REJECT_SHAPE, feature->name,
                      "expected 0 steps and no lengths with pcm16, which makes its own steps");
    builder->result.event.samples = lane->column.last_run;
    return true;
}

static bool take_steps(struct proto_builder *builder, const struct chunk *chunk)
{
    for (size_t i = 0; i < builder->stream->step_count; i++) {
        struct lane *lane = &builder->steps[i];
        bool is_pcm =
            lane->has_column && lane->column.kind == COLUMN_PCM16 && !lane->column.is_mixed;
        builder->defaulted[i] = 0;
        if (is_pcm ? !take_samples(builder, lane)
                   : !lane_take_steps(lane, &builder->work, &builder->defaulted[i]))
            return false;
    }
    /* Else a few bytes could ask for billions of steps, made of defaults. */
    return chunk->steps <= chunk->message.size ||
           refuse(builder->work.setting->refusal, REJECT_SHAPE, NULL,
                  "expected a column with values for the %" PRIu64 " steps", chunk->steps);
}

/* It comes last, since the event points into `cells`, which moves as it grows. */
static bool take_context(struct proto_builder *builder)
{
    struct event *event = &builder->result.event;
    struct buffer *cells = builder->work.cells;
    size_t start = cells->size;
    bool is_any_sent = false;
    bool is_any_set = false;
    for (size_t i = 0; i < builder->stream->context_count; i++) {
        enum cell_outcome outcome = lane_take_context(&builder->context[i], &builder->work);
        if (outcome == CELL_REFUSED)
            return false;
        is_any_set |= outcome != CELL_ABSENT;
        is_any_sent |= outcome != CELL_ABSENT && builder->context[i].has_column;
    }
    /* Context made of the time of arrival alone must not open a session just to end it. */
    if (is_any_sent || (is_any_set && event->step_count + event->samples.size > 0))
        event->context = slice_of(cells->data + start, cells->size - start);
    return true;
}

static void begin(struct proto_builder *builder, const struct cell_setting *setting,
                  const struct chunk *chunk)
{
    builder->result = (struct chunk_event){
        .event = {.step_count = chunk->steps, .ends = chunk->ends},
        .defaulted = builder->defaulted,
    };
    builder->work.setting = setting;
    builder->work.cells->size = builder->work.ids->size = 0;
    for (size_t i = 0; i < builder->stream->context_count; i++)
        builder->context[i].has_column = false;
    for (size_t i = 0; i < builder->stream->step_count; i++)
        builder->steps[i].has_column = false;
}

const struct chunk_event *proto_builder_take(struct proto_builder *builder,
                                             const struct cell_setting *setting,
                                             const struct chunk *chunk)
{
    begin(builder, setting, chunk);
    /* An unknown column outranks other faults, being their likeliest cause: a misspelt name. */
    if (builder->stream->reject_unknown && !(check_unknown(builder, chunk, CHUNK_COLUMNS) &&
                                             check_unknown(builder, chunk, CHUNK_CONTEXT)))
        return NULL;
    bool is_built = take_key(builder, chunk->session) &&
                    place_columns(builder, chunk, CHUNK_COLUMNS) &&
                    place_columns(builder, chunk, CHUNK_CONTEXT) && take_steps(builder, chunk) &&
                    take_context(builder) &&
                    unknown_check(&builder->result.unknown, builder->stream, &builder->result.event,
                                  setting->refusal);
    return is_built ? &builder->result : NULL;
}

void proto_builder_put_steps(struct proto_builder *builder, uint8_t *to)
{
    for (size_t step = 0; step < builder->result.event.step_count; step++)
        for (size_t i = 0; i < builder->stream->step_count; i++)
            to = lane_put_cell(&builder->steps[i], &builder->work, to);
}
