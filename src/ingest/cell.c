#include "ingest/cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "schema/payload.h"
#include "schema/timestamp.h"
#include "util/alloc.h"
#include "util/text.h"

/* Lists are read this many items at a time. */
#define ITEMS_AT_ONCE FAST_SCALAR_FLOATS_MAX
#define FLOATS_AT_ONCE 256

void binding_init(struct binding *binding, const struct feature *feature, struct fields *fields,
                  unsigned uses)
{
    *binding = (struct binding){
        .feature = feature,
        .sources = alloc_zeroed(feature->from_count, sizeof *binding->sources),
        .fast = fast_scalar_for(feature),
    };
    for (size_t i = 0; i < feature->from_count; i++)
        binding->sources[i] = fields_add(fields, feature->from[i], uses);
}

void binding_release(struct binding *binding)
{
    free(binding->sources);
}

void binding_set_role(struct binding *binding, enum float_role role)
{
    double safe_max = float_role_safe_max(role, binding->feature);
    binding->role = role;
    binding->fast.real_min = fmax(binding->fast.real_min, -safe_max);
    binding->fast.real_max = fmin(binding->fast.real_max, safe_max);
}

static const char *describe_type(enum feature_type type)
{
    static const char *const descriptions[] = {
        [FEATURE_INT64] = "an integer",      [FEATURE_FLOAT] = "a number",
        [FEATURE_STRING] = "text",           [FEATURE_BYTES] = "base64 text",
        [FEATURE_TIMESTAMP] = "a timestamp",
    };
    return descriptions[type];
}

struct description {
    char text[256];
};

static struct description describe_shape(const struct feature *feature)
{
    struct description shape;
    char *to = stpcpy(shape.text, "a list of shape [");
    for (size_t i = 0; i < feature->rank; i++)
        to += snprintf(to, 24, "%s%" PRId64, i > 0 ? ", " : "", feature->shape[i]);
    stpcpy(to, "]");
    return shape;
}

bool cell_fill_gap(struct cell *cell)
{
    const struct feature *feature = cell->feature;
    cell->gap_count++;
    if (cell->count >= feature->width)
        return true; /* there are too many values, which the caller will say */
    enum list_kind kind = payload_list_kind(feature);
    const uint8_t *at = feature->default_payload.data + cell->default_offset;
    for (; cell->default_index < cell->count; cell->default_index++)
        payload_take_value(kind, &at);
    cell->default_offset = (size_t)(at - feature->default_payload.data);
    struct slice patch = payload_take_value(kind, &at);
    if (!cell_make_room(cell->setting, cell->row, patch.size))
        return false;
    buffer_add_slice(cell->row, patch);
    return true;
}

static bool fill_or_refuse_gap(struct cell *cell, const struct value *gap)
{
    if (cell_can_fill_gaps(cell->feature))
        return cell_fill_gap(cell);
    return refuse_value(cell->setting->refusal, REJECT_MISSING, cell->field,
                        describe_type(cell->feature->type), gap);
}

bool cell_add_scalar(struct cell *cell, const struct value *value)
{
    struct refusal *refusal = cell->setting->refusal;
    if (!cell_make_room(cell->setting, cell->row,
                        value_is_scalar(value) ? value->text.size + SCALAR_OVERHEAD : VARINT_MAX))
        return false;
    if (value->kind == VALUE_RECEIVED) {
        buffer_add_varint(cell->row, (uint64_t)cell->setting->received_us);
        return true;
    }
    if (!value_check_syntax(value, cell->field, refusal))
        return false;
    if (!value_is_scalar(value))
        return refuse_value(refusal, value->kind == VALUE_LIST ? REJECT_SHAPE : REJECT_VALUE,
                            cell->field, describe_type(cell->feature->type), value);
    return scalar_encode_received(cell->feature, value_as_scalar(value), cell->setting->received_us,
                                  cell->row, &refusal->error) ||
           refusal_blame(refusal, REJECT_VALUE, cell->field);
}

static bool encode_scalar(struct cell *cell, const struct value *value)
{
    if (!cell_is_present(cell->feature, value))
        return fill_or_refuse_gap(cell, value);
    if (!cell_add_scalar(cell, value))
        return false;
    if (value_is_scalar(value))
        lost_digits_check_value(cell->setting->warning, cell->feature, cell->binding->role,
                                value->text, cell->field, cell->setting->received_us);
    return true;
}

/* Returns how many of the values, from the first on, the fast path has taken. */
static size_t add_fast(struct cell *cell, const struct value *values, size_t count)
{
    const struct fast_scalar fast = cell->binding->fast;
    uint8_t *to = cell->row->data + cell->row->size;
    size_t done =
        fast.way == FAST_SCALAR_FLOAT ? fast_scalar_put_floats(&fast, values, count, to) : 0;
    to += done * sizeof(float);
    for (uint8_t *end; done < count && (end = fast_scalar_put(&fast, &values[done], to)); done++)
        to = end;
    buffer_commit(cell->row, to);
    cell->count += done;
    return done;
}

static bool add_scalars(struct cell *cell, const struct value *values, size_t count)
{
    for (size_t done = 0; done < count; done++, cell->count++) {
        if (!cell_make_room(cell->setting, cell->row, (count - done) * FAST_SCALAR_ROOM))
            return false;
        done += add_fast(cell, values + done, count - done);
        if (done == count)
            break;
        if (!encode_scalar(cell, &values[done]))
            return false;
    }
    return true;
}

static bool refuse_shape(const struct cell *cell, const struct value *value)
{
    return refuse_value(cell->setting->refusal, REJECT_SHAPE, cell->field,
                        describe_shape(cell->feature).text, value);
}

static bool check_flat_count(const struct cell *cell)
{
    const struct feature *feature = cell->feature;
    if (feature->is_ragged ? cell->count % feature->width == 0 : cell->count == feature->width)
        return true;
    return refuse(cell->setting->refusal, REJECT_SHAPE, cell->field,
                  "expected %s%zu value%s for %s, got %zu",
                  feature->is_ragged ? "a multiple of " : "", feature->width,
                  text_plural(feature->width), describe_shape(feature).text, cell->count);
}

static bool add_short_floats(struct cell *cell, struct value *list)
{
    struct list_reader *lists = cell->setting->lists;
    const struct fast_scalar *fast = &cell->binding->fast;
    if (fast->way != FAST_SCALAR_FLOAT || fast->real_min > -10 || fast->real_max < 10)
        return true;
    struct buffer *row = cell->row;
    for (size_t count = FLOATS_AT_ONCE; count == FLOATS_AT_ONCE; cell->count += count) {
        if (!cell_make_room(cell->setting, row, FLOATS_AT_ONCE * sizeof(float)))
            return false;
        count = lists->read_short_floats(lists, list, row->data + row->size, FLOATS_AT_ONCE);
        row->size += count * sizeof(float);
    }
    return true;
}

static bool add_flat(struct cell *cell, struct value list)
{
    struct list_reader *lists = cell->setting->lists;
    struct value items[ITEMS_AT_ONCE];
    for (size_t count = ITEMS_AT_ONCE; count == ITEMS_AT_ONCE;) {
        if (!add_short_floats(cell, &list))
            return false;
        count = lists->read(lists, &list, items, ITEMS_AT_ONCE);
        if (!add_scalars(cell, items, count))
            return false;
    }
    return true;
}

/* It recurses no deeper than the feature's rank. */
static bool add_nested(struct cell *cell, struct value list, size_t dimension)
{
    if (list.kind != VALUE_LIST)
        return refuse(cell->setting->refusal, REJECT_SHAPE, cell->field,
                      "expected %s, got %s where a list should be",
                      describe_shape(cell->feature).text, text_excerpt(list.text).text);
    struct list_reader *lists = cell->setting->lists;
    size_t length = 0;
    if (dimension + 1 == cell->feature->rank) {
        size_t before = cell->count;
        if (!add_flat(cell, list))
            return false;
        length = cell->count - before;
    } else {
        for (struct value item; lists->read(lists, &list, &item, 1) > 0; length++)
            if (!add_nested(cell, item, dimension + 1))
                return false;
    }
    int64_t wanted = cell->feature->shape[dimension];
    return wanted < 0 || length == (size_t)wanted ||
           refuse(cell->setting->refusal, REJECT_SHAPE, cell->field,
                  "expected %s, got a length of %zu in dimension %zu",
                  describe_shape(cell->feature).text, length, dimension + 1);
}

static bool starts_with_list(struct list_reader *lists, struct value list)
{
    struct value first;
    return lists->read(lists, &list, &first, 1) > 0 && first.kind == VALUE_LIST;
}

static bool add_value(struct cell *cell, const struct value *value)
{
    const struct feature *feature = cell->feature;
    if (feature->rank == 0)
        return add_scalars(cell, value, 1);
    if (value->kind != VALUE_LIST)
        return feature->width == 1 && !feature->is_ragged ? add_scalars(cell, value, 1)
                                                          : refuse_shape(cell, value);
    if (feature->rank > 1 && starts_with_list(cell->setting->lists, *value))
        return add_nested(cell, *value, 0);
    return add_flat(cell, *value) && check_flat_count(cell);
}

static bool gather_vector(struct cell *cell, const struct value *values)
{
    for (size_t i = 0; i < cell->feature->from_count; i++) {
        cell->field = cell->feature->from[i];
        if (!add_scalars(cell, source_read(cell->binding->sources[i], values), 1))
            return false;
    }
    cell->field = cell->feature->name;
    return check_flat_count(cell);
}

/* If a piece is absent, the default stands for the whole. */
static bool gather_timestamp(struct cell *cell, const struct value *values)
{
    struct refusal *refusal = cell->setting->refusal;
    uint8_t text[TIMESTAMP_TEXT_MAX + 1 + BUFFER_PADDING] = {0};
    size_t size = 0;
    for (size_t i = 0; i < cell->feature->from_count; i++) {
        const struct value *piece = source_read(cell->binding->sources[i], values);
        cell->field = cell->feature->from[i];
        if (!cell_is_present(cell->feature, piece))
            return fill_or_refuse_gap(cell, piece);
        if (!value_is_scalar(piece) || size + piece->text.size > TIMESTAMP_TEXT_MAX)
            return refuse_value(refusal, REJECT_VALUE, cell->field, "a piece of a timestamp",
                                piece);
        *slice_put(text + size, piece->text) = ' ';
        size += piece->text.size + 1;
    }
    cell->field = cell->feature->name;
    return encode_scalar(cell, &(struct value){slice_of(text, size - 1), VALUE_TEXT, 0});
}

size_t cell_find_present(const struct binding *binding, const struct value *values)
{
    size_t empty = SIZE_MAX;
    for (size_t i = 0; i < binding->feature->from_count; i++) {
        const struct value *value = source_read(binding->sources[i], values);
        if (!cell_is_present(binding->feature, value))
            continue;
        if (value->kind != VALUE_TEXT || value->text.size > 0)
            return i;
        empty = i;
    }
    return empty;
}

enum cell_outcome cell_encode(const struct cell_setting *setting, const struct binding *binding,
                              const struct value *values, struct buffer *row)
{
    size_t first = cell_find_present(binding, values);
    if (first == SIZE_MAX)
        return CELL_ABSENT;
    const struct feature *feature = binding->feature;
    struct cell cell = {setting, feature, row, .field = feature->from[first], .binding = binding};
    bool is_added = !feature_is_gathered(feature)
                        ? add_value(&cell, source_read(binding->sources[first], values))
                    : feature->rank == 0 ? gather_timestamp(&cell, values)
                                         : gather_vector(&cell, values);
    if (!is_added)
        return CELL_REFUSED;
    return cell.gap_count == 0         ? CELL_GIVEN
           : cell_is_blank_held(&cell) ? CELL_ABSENT
                                       : CELL_PATCHED;
}

bool cell_refuse_absent(const struct cell_setting *setting, const struct binding *binding,
                        const struct value *values)
{
    const struct feature *feature = binding->feature;
    const struct value *value = source_read(binding->sources[0], values);
    bool wants_list = feature->rank > 0 && !feature_is_gathered(feature);
    refuse_value(setting->refusal, REJECT_MISSING, feature->from[0],
                 wants_list ? describe_shape(feature).text : describe_type(feature->type), value);
    return error_append(&setting->refusal->error, "%s%s; %s has no default",
                        value_is_given(value) ? ", which `missing` lists" : "",
                        feature->is_first_of ? ", and no other field of `first_of` is present" : "",
                        feature->name);
}
