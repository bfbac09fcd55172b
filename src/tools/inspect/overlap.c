#include "tools/inspect/overlap.h"

#include <inttypes.h>

#include "schema/sequence.h"
#include "util/buffer.h"

#define SHAPE_SUFFIX "_shape"

/* Empty if the record does not say. */
static struct slice closed_by(const struct example *example)
{
    const struct column *column = columns_find(&example->context, slice_of_text("seqd_closed_by"));
    const struct values *feature = column ? column->features : NULL;
    if (!feature || feature->kind != LIST_OF_BYTES || feature->count != 1)
        return slice_of_text("");
    return feature->strings[0];
}

bool overlap_check(const struct example *example, struct error *error)
{
    struct slice reason = closed_by(example);
    bool is_window = slice_is(reason, close_reason_name(CLOSED_BY_WINDOW));
    if (!columns_find(&example->context, slice_of_text("seqd_overlap")))
        return !is_window || error_set(error, "it is a window, but has no seqd_overlap");
    int64_t overlap, part;
    uint64_t length;
    if (!example_find_int64(example, "seqd_overlap", &overlap) || overlap < 0)
        return error_set(error, "seqd_overlap is not a number of steps");
    if (overlap == 0)
        return true;
    example_length(example, &length);
    if ((uint64_t)overlap >= length)
        return error_set(error,
                         "seqd_overlap is %" PRId64 ", but the record has %" PRIu64
                         " steps, of which one must be new",
                         overlap, length);
    if (reason.size > 0 && !is_window)
        return error_set(error, "seqd_overlap is %" PRId64 ", but only a window has overlap",
                         overlap);
    return !example_find_int64(example, "seqd_part", &part) || part != 0 ||
           error_set(error, "seqd_overlap is %" PRId64 ", but it is its session's first record",
                     overlap);
}

uint64_t overlap_steps(const struct example *example)
{
    int64_t overlap;
    struct error ignored;
    bool is_stated = example_find_int64(example, "seqd_overlap", &overlap);
    return is_stated && overlap_check(example, &ignored) ? (uint64_t)overlap : 0;
}

static const struct values *find_lengths(const struct example *example, struct slice name)
{
    struct buffer whole = {0};
    buffer_add_slice(&whole, name);
    buffer_add_text(&whole, "_lengths");
    const struct column *column = columns_find(&example->context, buffer_slice(&whole));
    buffer_free(&whole);
    return column && column->features[0].kind == LIST_OF_INT64 ? column->features : NULL;
}

static bool is_shape(const struct example *example, struct slice name)
{
    size_t size = strlen(SHAPE_SUFFIX);
    return name.size > size &&
           slice_is(slice_of(name.data + name.size - size, size), SHAPE_SUFFIX) &&
           columns_find(&example->context, slice_of(name.data, name.size - size));
}

static size_t count_flat_values(const struct example *example, const struct column *column,
                                uint64_t steps)
{
    uint64_t length;
    if (steps == 0 || example->is_sequence || !example_length(example, &length) ||
        is_shape(example, column->name))
        return 0;
    size_t count = column->features[0].count;
    const struct values *lengths = find_lengths(example, column->name);
    if (!lengths || lengths->count != length)
        return count % length == 0 ? count / length * steps : 0;
    size_t values = 0;
    for (size_t i = 0; i < steps; i++)
        values += MIN((uint64_t)lengths->integers[i], count - values);
    return values;
}

struct overlap_end overlap_find_end(const struct example *example, const struct columns *columns,
                                    const struct column *column, uint64_t steps)
{
    if (columns == &example->lists)
        return (struct overlap_end){.entry = steps};
    return (struct overlap_end){.value = count_flat_values(example, column, steps)};
}
