#include "tools/inspect/vocabulary.h"

#include <inttypes.h>
#include <math.h>

#include "record/print.h"
#include "tools/inspect/overlap.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/wire.h"

struct frequency {
    uint64_t count;
    uint64_t upper_bound; /* the count, plus the occurrences that may have been forgotten */
};

void vocabulary_init(struct vocabulary *vocabulary, struct slice feature, size_t size_max)
{
    *vocabulary =
        (struct vocabulary){feature, size_max, .values = {.item_size = sizeof(struct frequency)}};
}

void vocabulary_release(struct vocabulary *vocabulary)
{
    intern_table_release(&vocabulary->values);
    buffer_free(&vocabulary->key);
}

static struct frequency frequency_of(const struct intern_table *values, size_t number)
{
    return *(const struct frequency *)intern_table_item(values, number);
}

static int compare_counts(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static uint64_t median_upper_bound(const struct intern_table *values)
{
    uint64_t *bounds = alloc_zeroed(values->count, sizeof *bounds);
    for (size_t i = 0; i < values->count; i++)
        bounds[i] = frequency_of(values, i).upper_bound;
    qsort(bounds, values->count, sizeof *bounds, compare_counts);
    uint64_t median = bounds[(values->count - 1) / 2];
    free(bounds);
    return median;
}

static void forget_rarer_half(struct vocabulary *vocabulary)
{
    struct intern_table *values = &vocabulary->values;
    struct intern_table kept = {.item_size = values->item_size};
    vocabulary->shortfall = median_upper_bound(values);
    for (size_t i = 0; i < values->count; i++)
        if (frequency_of(values, i).upper_bound > vocabulary->shortfall)
            *(struct frequency *)intern_table_add(&kept, intern_table_key(values, i)) =
                frequency_of(values, i);
    intern_table_release(values);
    *values = kept;
}

static struct slice make_key(struct buffer *key, const struct values *entry, size_t index)
{
    key->size = 0;
    buffer_add_byte(key, (uint8_t)entry->kind);
    if (entry->kind == LIST_OF_FLOAT) {
        float value = entry->reals[index];
        value = isnan(value) ? NAN : value + 0.0F; /* one NaN, and one zero */
        buffer_add(key, &value, sizeof value);
    } else if (entry->kind == LIST_OF_INT64) {
        buffer_add(key, &entry->integers[index], sizeof(int64_t));
    } else {
        buffer_add_slice(key, entry->strings[index]);
    }
    return buffer_slice(key);
}

static void count_key(struct vocabulary *vocabulary, struct slice key)
{
    struct frequency *frequency = intern_table_find(&vocabulary->values, key);
    if (!frequency) {
        while (intern_table_size(&vocabulary->values) > vocabulary->size_max)
            forget_rarer_half(vocabulary);
        frequency = intern_table_add(&vocabulary->values, key);
        frequency->upper_bound = vocabulary->shortfall;
    }
    frequency->count++;
    frequency->upper_bound++;
}

static void add_from(struct vocabulary *vocabulary, const struct example *example,
                     const struct columns *columns)
{
    const struct column *column = columns_find(columns, vocabulary->feature);
    if (!column)
        return;
    vocabulary->has_feature = true;
    struct overlap_end first = overlap_find_end(example, columns, column, overlap_steps(example));
    for (size_t i = first.entry; i < column->count; i++)
        for (size_t j = first.value, count = column->features[i].count; j < count; j++)
            count_key(vocabulary, make_key(&vocabulary->key, &column->features[i], j));
}

void vocabulary_add(struct vocabulary *vocabulary, const struct example *example)
{
    add_from(vocabulary, example, &example->context);
    add_from(vocabulary, example, &example->lists);
}

static int64_t integer_of(struct slice key)
{
    return (int64_t)u64_get(key.data + 1);
}

static float real_of(struct slice key)
{
    float value;
    memcpy(&value, key.data + 1, sizeof value);
    return value;
}

static int compare_keys(struct slice a, struct slice b)
{
    if (a.data[0] != b.data[0] || a.data[0] == LIST_OF_BYTES)
        return slice_compare(a, b);
    if (a.data[0] == LIST_OF_INT64)
        return (integer_of(a) > integer_of(b)) - (integer_of(a) < integer_of(b));
    float x = real_of(a), y = real_of(b);
    return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
}

static int compare_values(const void *left, const void *right, void *values)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t x = frequency_of(values, a).count, y = frequency_of(values, b).count;
    return x != y ? (x < y) - (x > y)
                  : compare_keys(intern_table_key(values, a), intern_table_key(values, b));
}

static void add_value(struct buffer *to, struct slice key, bool as_json)
{
    struct slice bytes = slice_of(key.data + 1, key.size - 1);
    if (key.data[0] == LIST_OF_INT64)
        buffer_format(to, "%" PRId64, integer_of(key));
    else if (key.data[0] == LIST_OF_FLOAT)
        text_add_float(to, real_of(key));
    else if (as_json)
        print_bytes(to, bytes, QUOTE_TERMINAL);
    else
        text_add_printable(to, bytes);
}

static void print_values(const struct intern_table *values, bool as_json, FILE *to)
{
    uint32_t *order = alloc_zeroed(values->count + 1, sizeof *order);
    for (uint32_t i = 0; i < values->count; i++)
        order[i] = i;
    qsort_r(order, values->count, sizeof *order, compare_values, (void *)values);
    struct buffer value = {0};
    for (size_t i = 0; i < values->count && !ferror(to); i++) {
        uint64_t count = frequency_of(values, order[i]).count;
        value.size = 0;
        add_value(&value, intern_table_key(values, order[i]), as_json);
        if (as_json)
            fprintf(to, "%s{\"value\": %s, \"count\": %" PRIu64 "}", i > 0 ? ", " : "",
                    buffer_text(&value), count);
        else
            fprintf(to, "%" PRIu64 "\t%s\n", count, buffer_text(&value));
    }
    buffer_free(&value);
    free(order);
}

void vocabulary_print(const struct vocabulary *vocabulary, bool as_json, FILE *to)
{
    if (as_json)
        fprintf(to, "{\"is_exact\": %s, \"shortfall\": %" PRIu64 ", \"values\": [",
                vocabulary->shortfall ? "false" : "true", vocabulary->shortfall);
    print_values(&vocabulary->values, as_json, to);
    if (as_json)
        fputs("]}\n", to);
}
