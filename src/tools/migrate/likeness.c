#include "tools/migrate/likeness.h"

#include <math.h>
#include <xxhash.h>

void likeness_prepare(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->track_count; i++) {
        struct track *track = &sheet->tracks[i];
        if (track->feature->type != FEATURE_FLOAT)
            continue;
        float *values = (float *)track->payload.data;
        for (size_t j = 0; j < track->payload.size / sizeof *values; j++)
            if (isnan(values[j]) || values[j] == 0)
                values[j] = isnan(values[j]) ? NAN : 0;
    }
}

static uint64_t hash_more(uint64_t hash, const struct buffer *bytes)
{
    return XXH3_64bits_withSeed(buffer_slice(bytes).data, bytes->size, hash);
}

uint64_t likeness_hash(const struct sheet *sheet)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < sheet->track_count; i++)
        hash = hash_more(hash_more(hash, &sheet->tracks[i].ends), &sheet->tracks[i].payload);
    return hash;
}

/* The cells differ. */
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

static bool describe_tracks(struct buffer *to, const struct track *left, const struct track *right,
                            bool is_step)
{
    const char *name = left->feature->name;
    if (left->is_present != right->is_present) {
        buffer_format(to, "%s: %s", name,
                      left->is_present ? "present against absent" : "absent against present");
        return true;
    }
    for (size_t i = 0; i < track_cell_count(left); i++) {
        if (slice_equal(track_cell(left, i), track_cell(right, i)))
            continue;
        buffer_add_text(to, name);
        if (is_step)
            buffer_format(to, ", step %zu", i);
        describe_cells(to, left->feature, track_cell(left, i), track_cell(right, i));
        return true;
    }
    return false;
}

bool likeness_describe(struct buffer *to, const struct sheet *left, const struct sheet *right)
{
    if (left->step_count != right->step_count) {
        buffer_format(to, "%zu steps against %zu", left->step_count, right->step_count);
        return true;
    }
    for (size_t i = 0; i < left->track_count; i++)
        if (describe_tracks(to, &left->tracks[i], &right->tracks[i],
                            i >= left->stream->context_count))
            return true;
    return false;
}
