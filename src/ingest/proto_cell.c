#include "ingest/proto_cell.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "schema/base64.h"
#include "schema/payload.h"
#include "util/text.h"

/* Converts one item of `missing` to the Column's form. One that no value can match is left out. */
static void add_missing(struct proto_cell_rule *rule, struct slice spelling)
{
    struct scalar scalar = {SCALAR_TEXT, spelling};
    struct error ignored;
    int64_t integer;
    double real;
    if (rule->kind == COLUMN_INTS && scalar_to_int64(scalar, &integer, &ignored)) {
        buffer_add_sized(&rule->missing, slice_of(&integer, sizeof integer));
    } else if (rule->kind == COLUMN_FLOATS && scalar_to_double(scalar, &real, &ignored)) {
        buffer_add_sized(&rule->missing, slice_of(&(float){(float)real}, sizeof(float)));
    } else if (rule->feature->type == FEATURE_STRING) {
        buffer_add_sized(&rule->missing, spelling);
    } else if (rule->feature->type == FEATURE_BYTES) {
        struct buffer bytes = {0};
        size_t size = base64_decoded_size(spelling);
        if (base64_decode(spelling, buffer_reserve(&bytes, size)))
            buffer_add_sized(&rule->missing, slice_of(bytes.data, size));
        buffer_free(&bytes);
    }
}

void proto_cell_rule_init(struct proto_cell_rule *rule, const struct feature *feature,
                          enum float_role role)
{
    static const unsigned kinds[] = {
        [FEATURE_INT64] = COLUMN_INTS,    [FEATURE_TIMESTAMP] = COLUMN_INTS,
        [FEATURE_FLOAT] = COLUMN_FLOATS,  [FEATURE_STRING] = COLUMN_STRINGS,
        [FEATURE_BYTES] = COLUMN_STRINGS,
    };
    struct fast_scalar fast = fast_scalar_for(feature);
    /* Any integer may be a date in the format. With no range, each is read as its text is. */
    if (feature->format)
        fast.max = INT64_MIN;
    float largest = feature->allow_nan ? INFINITY : FLT_MAX;
    *rule = (struct proto_cell_rule){
        .feature = feature,
        .kind = kinds[feature->type],
        .fast = fast,
        .float_min = fmaxf((float)fast.real_min, -largest),
        .float_max = fminf((float)fast.real_max, largest),
        .role = role,
    };
    for (size_t i = 0; i < feature->missing_count; i++)
        add_missing(rule, slice_of_text(feature->missing[i]));
}

void proto_cell_rule_release(struct proto_cell_rule *rule)
{
    buffer_free(&rule->missing);
}

/* Shapes */

static bool check_lengths(const struct feature *feature, const struct chunk_column *column,
                          uint64_t cells, struct refusal *refusal)
{
    bool is_implied = cells == 1 && column->length_count == 0;
    if (!is_implied && column->length_count != cells)
        return refuse(refusal, REJECT_SHAPE, feature->name,
                      "expected %" PRIu64 " lengths, since the shape starts with -1, got %zu",
                      cells, column->length_count);
    struct chunk_values lengths = chunk_values_of(column, COLUMN_LENGTHS);
    uint64_t total = 0;
    for (uint64_t i = 0; i < cells; i++) {
        uint64_t length = is_implied ? column->count : chunk_take_number(&lengths);
        if (length % feature->width != 0)
            return refuse(refusal, REJECT_SHAPE, feature->name,
                          "expected a multiple of %zu values, got %" PRIu64, feature->width,
                          length);
        if (__builtin_add_overflow(total, length, &total))
            total = UINT64_MAX;
    }
    return total == column->count ||
           refuse(refusal, REJECT_SHAPE, feature->name,
                  "expected %" PRIu64 " values, as the lengths add up to, got %zu", total,
                  column->count);
}

bool proto_cell_check_column(const struct proto_cell_rule *rule, const struct chunk_column *column,
                             uint64_t cells, struct refusal *refusal)
{
    const struct feature *feature = rule->feature;
    if (column->is_mixed || (column->kind != 0 && column->kind != rule->kind))
        return refuse(refusal, REJECT_VALUE, feature->name, "expected %s for type %s, got %s",
                      chunk_kind_name(rule->kind), feature_type_name(feature->type),
                      column->is_mixed ? "several kinds of value" : chunk_kind_name(column->kind));
    if (feature->is_ragged)
        return check_lengths(feature, column, cells, refusal);
    if (column->length_count > 0)
        return refuse(refusal, REJECT_SHAPE, feature->name,
                      "expected no lengths, since the shape does not start with -1");
    return column->count == cells * feature->width ||
           refuse(refusal, REJECT_SHAPE, feature->name,
                  "expected %" PRIu64 " values (%" PRIu64 " times %zu), got %zu",
                  cells * feature->width, cells, feature->width, column->count);
}

/* Values */

static float float_at(const uint8_t *at)
{
    float value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* It has no branch, so that a loop over it becomes vector code. */
static inline int is_out_of_range(float value, float min, float max, int refuses_nan)
{
    return (value < min) | (value > max) | (refuses_nan & (value != value));
}

bool proto_cell_is_verbatim(const struct proto_cell_rule *rule, const struct chunk_column *column)
{
    if (column->kind != COLUMN_FLOATS || rule->feature->is_ragged || rule->missing.size > 0 ||
        column->last_run.size != column->count * sizeof(float))
        return false;
    /* A value that draws a warning is found by add_float(). */
    float quiet_max = rule->role == FLOAT_MEASURE ? INFINITY : FLOAT_EXACT_MAX;
    float min = fmaxf(rule->float_min, -quiet_max);
    float max = fminf(rule->float_max, quiet_max);
    int faults = 0;
    for (size_t i = 0; i < column->count; i++)
        faults |= is_out_of_range(float_at(column->last_run.data + i * sizeof(float)), min, max,
                                  !rule->feature->allow_nan);
    return faults == 0;
}

static bool is_same_float(float a, float b)
{
    return a == b || (isnan(a) && isnan(b));
}

static bool is_missing(const struct proto_cell_rule *rule, struct slice value)
{
    for (struct cursor from = cursor_of(buffer_slice(&rule->missing)); cursor_left(&from) > 0;) {
        struct slice missing = cursor_sized(&from);
        if (rule->kind == COLUMN_FLOATS
                ? is_same_float(float_at(value.data), float_at(missing.data))
                : slice_equal(value, missing))
            return true;
    }
    return false;
}

/* Each of these adds one value, and returns CELL_ABSENT if `missing` lists it. The row has room for
 * a number. */

static enum cell_outcome add_as_text(struct cell *cell, struct number_text digits)
{
    struct refusal *refusal = cell->setting->refusal;
    struct scalar scalar = {SCALAR_NUMBER, slice_of_text(digits.text)};
    if (scalar_encode_received(cell->feature, scalar, cell->setting->received_us, cell->row,
                               &refusal->error))
        return CELL_GIVEN;
    refusal_blame(refusal, REJECT_VALUE, cell->field);
    return CELL_REFUSED;
}

static enum cell_outcome add_integer(struct cell *cell, const struct proto_cell_rule *rule,
                                     int64_t sent)
{
    if (is_missing(rule, slice_of(&sent, sizeof sent)))
        return CELL_ABSENT;
    bool is_ns = rule->feature->type == FEATURE_TIMESTAMP && rule->feature->unit == UNIT_NS;
    int64_t value;
    if (__builtin_mul_overflow(is_ns ? sent / 1000 : sent, rule->fast.scale, &value) ||
        value < rule->fast.min || value > rule->fast.max)
        return add_as_text(cell, text_of_integer(sent));
    buffer_add_varint(cell->row, (uint64_t)value);
    return CELL_GIVEN;
}

static enum cell_outcome add_float(struct cell *cell, const struct proto_cell_rule *rule,
                                   float value)
{
    if (is_missing(rule, slice_of(&value, sizeof value)))
        return CELL_ABSENT;
    if (is_out_of_range(value, rule->float_min, rule->float_max, !rule->feature->allow_nan))
        return add_as_text(cell, text_of_float(value, FLOAT_7_OR_9));
    if (rule->role != FLOAT_MEASURE)
        lost_digits_check_float32(cell->setting->warning, rule->role, value, cell->field);
    buffer_add(cell->row, &value, sizeof value);
    return CELL_GIVEN;
}

static enum cell_outcome add_string(struct cell *cell, const struct proto_cell_rule *rule,
                                    struct slice value)
{
    if (is_missing(rule, value))
        return CELL_ABSENT;
    if (rule->feature->type == FEATURE_STRING && !text_is_utf8(value)) {
        refuse(cell->setting->refusal, REJECT_VALUE, cell->field,
               "expected UTF-8 text; `type: bytes` would take any bytes");
        return CELL_REFUSED;
    }
    if (!cell_make_room(cell->setting, cell->row, value.size + SCALAR_OVERHEAD))
        return CELL_REFUSED;
    proto_add_bytes(cell->row, LIST_VALUE_FIELD, value);
    return CELL_GIVEN;
}

static enum cell_outcome add_value(struct cell *cell, const struct proto_cell_rule *rule,
                                   struct chunk_values *values)
{
    if (!cell_make_room(cell->setting, cell->row, FAST_SCALAR_ROOM))
        return CELL_REFUSED;
    if (rule->kind == COLUMN_INTS)
        return add_integer(cell, rule, (int64_t)chunk_take_number(values));
    if (rule->kind == COLUMN_FLOATS)
        return add_float(cell, rule, chunk_take_float(values));
    return add_string(cell, rule, chunk_take_string(values));
}

enum cell_outcome proto_cell_encode(struct cell *cell, const struct proto_cell_rule *rule,
                                    struct chunk_values *values, size_t count)
{
    const struct feature *feature = rule->feature;
    size_t gaps = 0;
    for (; cell->count < count; cell->count++) {
        enum cell_outcome outcome = add_value(cell, rule, values);
        if (outcome == CELL_REFUSED ||
            (outcome == CELL_ABSENT && cell_can_fill_gaps(feature) && !cell_fill_gap(cell)))
            return CELL_REFUSED;
        gaps += outcome == CELL_ABSENT;
    }
    if (gaps == 0)
        return CELL_GIVEN;
    if (gaps == count && proto_cell_may_be_blank(rule))
        return CELL_ABSENT;
    if (cell_can_fill_gaps(feature))
        return cell_is_blank_held(cell) ? CELL_ABSENT : CELL_PATCHED;
    refuse(cell->setting->refusal, REJECT_MISSING, cell->field,
           "got a value that `missing` lists, and no default of fixed shape can fill the gap");
    return CELL_REFUSED;
}

/* In JSON each value of these features is a field, so the feature is absent if they all are. */
bool proto_cell_may_be_blank(const struct proto_cell_rule *rule)
{
    return rule->missing.size > 0 &&
           (rule->feature->rank == 0 || feature_is_gathered(rule->feature));
}

bool proto_cell_take_is_blank(const struct proto_cell_rule *rule, struct chunk_values *values,
                              size_t count)
{
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++) {
        if (rule->kind == COLUMN_INTS)
            gaps += is_missing(rule,
                               slice_of(&(uint64_t){chunk_take_number(values)}, sizeof(uint64_t)));
        else if (rule->kind == COLUMN_FLOATS)
            gaps += is_missing(rule, slice_of(&(float){chunk_take_float(values)}, sizeof(float)));
        else
            gaps += is_missing(rule, chunk_take_string(values));
    }
    return gaps > 0 && gaps == count;
}

struct value proto_cell_take_as_text(struct chunk_values *values, struct number_text *digits)
{
    if (values->kind == COLUMN_STRINGS)
        return (struct value){chunk_take_string(values), VALUE_TEXT, 0};
    *digits = values->kind == COLUMN_INTS ? text_of_integer((int64_t)chunk_take_number(values))
                                          : text_of_float(chunk_take_float(values), FLOAT_7_OR_9);
    return (struct value){slice_of_text(digits->text), VALUE_NUMBER, 0};
}

void proto_cell_drop(struct chunk_values *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (values->kind == COLUMN_STRINGS)
            chunk_take_string(values);
        else if (values->kind == COLUMN_INTS)
            chunk_take_number(values);
        else
            chunk_take_float(values);
    }
}
