#include "tools/inspect/stats.h"

#include <math.h>

#include "tools/inspect/overlap.h"

void stats_init(struct stats *stats)
{
    struct intern_table features = {.item_size = sizeof(struct feature_stats)};
    *stats = (struct stats){.context = features, .lists = features};
}

static void release_features(struct intern_table *features)
{
    for (size_t i = 0; i < features->count; i++)
        distinct_release(&((struct feature_stats *)intern_table_item(features, i))->distinct);
    intern_table_release(features);
}

void stats_release(struct stats *stats)
{
    release_features(&stats->context);
    release_features(&stats->lists);
}

static void summary_add(struct summary *summary, int64_t value)
{
    bool is_first = summary->count++ == 0;
    summary->min = is_first ? value : MIN(summary->min, value);
    summary->max = is_first ? value : MAX(summary->max, value);
    summary->sum += (double)value;
}

static void add_real(struct feature_stats *stats, float value)
{
    /* Both zeros are one value, and so are all NaNs. */
    float canonical = isnan(value) ? NAN : value + 0.0F;
    distinct_add(&stats->distinct, slice_of(&canonical, sizeof canonical));
    if (!isfinite(value)) {
        stats->reals.not_finite++;
        return;
    }
    bool is_first = stats->reals.count++ == 0;
    stats->reals.min = is_first ? value : MIN(stats->reals.min, value);
    stats->reals.max = is_first ? value : MAX(stats->reals.max, value);
    stats->reals.sum += value;
}

static void add_value(struct feature_stats *stats, const struct values *entry, size_t index)
{
    if (entry->kind == LIST_OF_FLOAT) {
        add_real(stats, entry->reals[index]);
    } else if (entry->kind == LIST_OF_INT64) {
        summary_add(&stats->integers, entry->integers[index]);
        distinct_add(&stats->distinct, slice_of(&entry->integers[index], sizeof(int64_t)));
    } else {
        struct slice bytes = entry->strings[index];
        summary_add(&stats->sizes, (int64_t)bytes.size);
        distinct_add(&stats->distinct, bytes);
    }
}

static void add_column(struct feature_stats *stats, const struct column *column,
                       struct overlap_end first)
{
    stats->records++;
    for (size_t i = first.entry; i < column->count; i++) {
        const struct values *entry = &column->features[i];
        size_t count = entry->count;
        stats->kinds |= 1U << entry->kind;
        stats->values += count - first.value;
        stats->empty += count == 0;
        summary_add(&stats->widths, (int64_t)count);
        for (size_t j = first.value; j < count; j++)
            add_value(stats, entry, j);
    }
}

static void add_columns(struct stats *stats, struct intern_table *features,
                        const struct example *example, const struct columns *columns)
{
    uint64_t overlap = overlap_steps(example);
    for (size_t i = 0; i < columns->count; i++) {
        struct slice name = columns->items[i].name;
        struct feature_stats *feature = intern_table_find(features, name);
        if (!feature && features->count < STATS_FEATURES_MAX &&
            features->keys.size + name.size <= STATS_NAMES_MAX_BYTES)
            feature = intern_table_add(features, name);
        if (feature)
            add_column(feature, &columns->items[i],
                       overlap_find_end(example, columns, &columns->items[i], overlap));
        else
            stats->left_out++;
    }
}

void stats_add(struct stats *stats, const struct example *example)
{
    stats->records++;
    stats->snapshots += example_is_snapshot(example);
    uint64_t length;
    if (example_length(example, &length)) {
        stats->steps += length;
        stats->overlap_steps += overlap_steps(example);
        stats->has_overlap |=
            columns_find(&example->context, slice_of_text("seqd_overlap")) != NULL;
        summary_add(&stats->lengths, (int64_t)length);
        stats->histogram[length > 0 ? 64 - __builtin_clzll(length) : 0]++;
    }
    add_columns(stats, &stats->context, example, &example->context);
    add_columns(stats, &stats->lists, example, &example->lists);
}
