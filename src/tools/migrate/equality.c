#include "tools/migrate/equality.h"

#include <math.h>
#include <xxhash.h>

void equality_prepare(struct normalized_record *record)
{
    for (size_t i = 0; i < record->view.feature_count; i++) {
        struct feature_cells *cells = &record->features[i];
        if (cells->source->feature->type != FEATURE_FLOAT)
            continue;
        float *values = (float *)cells->payload.data;
        for (size_t j = 0; j < cells->payload.size / sizeof *values; j++)
            if (isnan(values[j]) || values[j] == 0)
                values[j] = isnan(values[j]) ? NAN : 0;
    }
}

static uint64_t hash_more(uint64_t hash, const struct buffer *bytes)
{
    return XXH3_64bits_withSeed(buffer_slice(bytes).data, bytes->size, hash);
}

uint64_t equality_hash(const struct normalized_record *record)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < record->view.feature_count; i++)
        hash = hash_more(hash_more(hash, &record->features[i].ends), &record->features[i].payload);
    return hash;
}

/* Describes the first difference between two cells that are known to differ. */
static void describe_cells(struct buffer *to, const struct feature *feature, struct slice left,
                           struct slice right)
{
    enum list_kind kind = payload_list_kind(feature);
    size_t count = payload_count(kind, left), right_count = payload_count(kind, right);
    if (count != right_count) {
        buffer_format(to, ": %zu values against %zu", count, right_count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct slice a = payload_take_value(kind, &left.data);
        struct slice b = payload_take_value(kind, &right.data);
        if (slice_equal(a, b))
            continue;
        if (feature->rank > 0)
            buffer_format(to, ", value %zu", i);
        buffer_add_text(to, ": ");
        values_print(to, kind, a);
        buffer_add_text(to, " against ");
        values_print(to, kind, b);
        return;
    }
}

static bool describe_features(struct buffer *to, const struct feature_cells *left,
                              const struct feature_cells *right)
{
    const char *name = left->source->feature->name;
    if (left->source->is_present != right->source->is_present) {
        buffer_format(to, "%s: %s", name,
                      left->source->is_present ? "present against absent"
                                               : "absent against present");
        return true;
    }
    for (size_t i = 0; i < normalized_cell_count(left); i++) {
        if (slice_equal(normalized_cell(left, i), normalized_cell(right, i)))
            continue;
        buffer_add_text(to, name);
        if (left->source->is_step)
            buffer_format(to, ", step %zu", i);
        describe_cells(to, left->source->feature, normalized_cell(left, i),
                       normalized_cell(right, i));
        return true;
    }
    return false;
}

bool equality_describe_difference(struct buffer *to, const struct normalized_record *left,
                                  const struct normalized_record *right)
{
    if (left->view.step_count != right->view.step_count) {
        buffer_format(to, "%zu steps against %zu", left->view.step_count, right->view.step_count);
        return true;
    }
    for (size_t i = 0; i < left->view.feature_count; i++)
        if (describe_features(to, &left->features[i], &right->features[i]))
            return true;
    return false;
}
