#include "tools/inspect/stats_print.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

#define BAR_WIDTH 40

static const char *const headings[] = {"kind", "records", "values",  "each",
                                       "min",  "max",     "distinct"};
#define COLUMNS (1 + COUNT_OF(headings))

static int compare_names(const void *a, const void *b, void *features)
{
    return slice_compare(intern_table_key(features, *(const size_t *)a),
                         intern_table_key(features, *(const size_t *)b));
}

/* The features' numbers, by name. The caller frees them. */
static size_t *sort_features(const struct intern_table *features)
{
    size_t *order = alloc_zeroed(features->count + 1, sizeof *order);
    for (size_t i = 0; i < features->count; i++)
        order[i] = i;
    qsort_r(order, features->count, sizeof *order, compare_names, (void *)features);
    return order;
}

static void add_kinds(struct buffer *to, unsigned kinds)
{
    static const char *const names[] = {
        [LIST_OF_BYTES] = "bytes", [LIST_OF_FLOAT] = "float", [LIST_OF_INT64] = "int64"};
    size_t start = to->size;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (names[kind] && (kinds & 1U << kind))
            buffer_format(to, "%s%s", to->size > start ? "+" : "", names[kind]);
    if (to->size == start)
        buffer_add_text(to, "none");
}

static bool has_numbers(const struct feature_stats *feature)
{
    return feature->integers.count > 0 || feature->reals.count > 0;
}

/* Adds the minimum or maximum of a feature that has numbers, which may be of both kinds. */
static void add_bound(struct buffer *to, const struct feature_stats *feature, bool is_max)
{
    int64_t integer = is_max ? feature->integers.max : feature->integers.min;
    float real = is_max ? feature->reals.max : feature->reals.min;
    bool real_is_beyond = is_max ? real > (double)integer : real < (double)integer;
    if (feature->integers.count == 0 || (feature->reals.count > 0 && real_is_beyond))
        text_add_float(to, real);
    else
        buffer_format(to, "%" PRId64, integer);
}

/* The shortest and the longest length in a bucket, within those that were seen. */
static struct summary bucket_range(const struct stats *stats, size_t bucket)
{
    uint64_t first = bucket > 0 ? UINT64_C(1) << (bucket - 1) : 0;
    uint64_t last = bucket > 0 ? first * 2 - 1 : 0;
    return (struct summary){.min = MAX((int64_t)first, stats->lengths.min),
                            .max = MIN((int64_t)last, stats->lengths.max)};
}

static void add_range(struct buffer *to, struct summary range)
{
    buffer_format(to, "%" PRId64, range.min);
    if (range.max != range.min)
        buffer_format(to, "-%" PRId64, range.max);
}

static void print_histogram(struct buffer *to, const struct stats *stats)
{
    buffer_format(to, "\nlength: min %" PRId64 ", mean %.1f, max %" PRId64 "\n", stats->lengths.min,
                  stats->lengths.sum / (double)stats->lengths.count, stats->lengths.max);
    uint64_t most = 1;
    for (size_t i = 0; i < STATS_BUCKETS; i++)
        most = MAX(most, stats->histogram[i]);
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        if (stats->histogram[i] == 0)
            continue;
        struct buffer range = {0};
        add_range(&range, bucket_range(stats, i));
        buffer_format(to, "%13s %10" PRIu64 "  ", buffer_text(&range), stats->histogram[i]);
        for (uint64_t drawn = 0; drawn * most < stats->histogram[i] * BAR_WIDTH; drawn++)
            buffer_add_byte(to, '#');
        buffer_add_byte(to, '\n');
        buffer_free(&range);
    }
}

static void fill_row(struct buffer *cells, struct slice name, const struct feature_stats *feature)
{
    text_add_printable(&cells[0], name);
    add_kinds(&cells[1], feature->kinds);
    buffer_format(&cells[2], "%" PRIu64, feature->records);
    buffer_format(&cells[3], "%" PRIu64, feature->values);
    add_range(&cells[4], feature->widths);
    for (int is_max = 0; is_max <= 1; is_max++)
        if (has_numbers(feature))
            add_bound(&cells[5 + is_max], feature, is_max);
        else if (feature->sizes.count > 0)
            buffer_format(&cells[5 + is_max], "%" PRId64 " B",
                          is_max ? feature->sizes.max : feature->sizes.min);
        else
            buffer_add_byte(&cells[5 + is_max], '-');
    buffer_format(&cells[7], "%s%" PRIu64, distinct_is_exact(&feature->distinct) ? "" : "~",
                  distinct_count(&feature->distinct));
    if (feature->reals.not_finite > 0)
        buffer_format(&cells[1], " (%" PRIu64 " not finite)", feature->reals.not_finite);
}

static int width_of(const struct buffer *cell)
{
    int width = 0;
    for (size_t i = 0; i < cell->size; i++)
        width += (cell->data[i] & 0xc0) != 0x80;
    return width;
}

/* Names and kinds go to the left, numbers to the right. */
static void print_cells(struct buffer *to, struct buffer *cells, size_t count)
{
    int widths[COLUMNS] = {0};
    for (size_t i = 0; i < count; i++)
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], MIN(width_of(&cells[i]), 48));
    for (size_t i = 0; i < count; i++) {
        size_t column = i % COLUMNS;
        int gap = MAX(widths[column] - width_of(&cells[i]), 0);
        buffer_format(to, "%*s%s%*s%s", column < 2 ? 0 : gap, "", buffer_text(&cells[i]),
                      column < 2 ? gap : 0, "", column + 1 < COLUMNS ? "  " : "\n");
        buffer_free(&cells[i]);
    }
}

static void print_features(struct buffer *to, const char *title,
                           const struct intern_table *features)
{
    if (features->count == 0)
        return;
    size_t count = (features->count + 1) * COLUMNS;
    struct buffer *cells = alloc_zeroed(count, sizeof *cells);
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_add_text(&cells[i], i == 0 ? title : headings[i - 1]);
    size_t *order = sort_features(features);
    for (size_t i = 0; i < features->count; i++)
        fill_row(&cells[(i + 1) * COLUMNS], intern_table_key(features, order[i]),
                 intern_table_item(features, order[i]));
    buffer_add_byte(to, '\n');
    print_cells(to, cells, count);
    free(order);
    free(cells);
}

static bool has_estimate(const struct intern_table *features)
{
    for (size_t i = 0; i < features->count; i++)
        if (!distinct_is_exact(&((struct feature_stats *)intern_table_item(features, i))->distinct))
            return true;
    return false;
}

void stats_print_table(struct buffer *to, const struct stats *stats)
{
    buffer_format(to, "files    %" PRIu64 "\nbytes    %" PRIu64 "\nrecords  %" PRIu64, stats->files,
                  stats->bytes, stats->records);
    if (stats->snapshots > 0)
        buffer_format(to, ", %" PRIu64 " of them snapshots, whose steps may repeat",
                      stats->snapshots);
    buffer_add_byte(to, '\n');
    if (stats->lengths.count > 0) {
        buffer_format(to, "steps    %" PRIu64, stats->steps);
        if (stats->has_overlap)
            buffer_format(
                to, ", or %" PRIu64 " without the overlap, which the features' rows leave out",
                stats->steps - stats->overlap_steps);
        buffer_add_byte(to, '\n');
        print_histogram(to, stats);
    }
    print_features(to, stats->lists.count > 0 ? "context" : "feature", &stats->context);
    print_features(to, "feature list", &stats->lists);
    if (has_estimate(&stats->context) || has_estimate(&stats->lists))
        buffer_add_text(to, "\n~ marks an estimate, usually within 2%.\n");
}

static void print_json_summary(struct buffer *to, const char *key, const struct summary *summary)
{
    if (summary->count > 0)
        buffer_format(to, ", \"%s\": {\"min\": %" PRId64 ", \"max\": %" PRId64 ", \"mean\": %.15g}",
                      key, summary->min, summary->max, summary->sum / (double)summary->count);
}

static void print_json_feature(struct buffer *to, const struct feature_stats *feature)
{
    buffer_add_text(to, "{\"kind\": \"");
    add_kinds(to, feature->kinds);
    buffer_format(to, "\", \"records\": %" PRIu64 ", \"values\": %" PRIu64 ", \"empty\": %" PRIu64,
                  feature->records, feature->values, feature->empty);
    print_json_summary(to, "each", &feature->widths);
    print_json_summary(to, "size", &feature->sizes);
    if (has_numbers(feature)) {
        buffer_add_text(to, ", \"min\": ");
        add_bound(to, feature, false);
        buffer_add_text(to, ", \"max\": ");
        add_bound(to, feature, true);
        buffer_format(to, ", \"mean\": %.15g",
                      (feature->integers.sum + feature->reals.sum) /
                          (double)(feature->integers.count + feature->reals.count));
    }
    if (feature->kinds & 1U << LIST_OF_FLOAT)
        buffer_format(to, ", \"not_finite\": %" PRIu64, feature->reals.not_finite);
    buffer_format(to, ", \"distinct\": %" PRIu64 ", \"distinct_is_exact\": %s}",
                  distinct_count(&feature->distinct),
                  distinct_is_exact(&feature->distinct) ? "true" : "false");
}

static void print_json_features(struct buffer *to, const char *key,
                                const struct intern_table *features)
{
    size_t *order = sort_features(features);
    buffer_format(to, ", \"%s\": {", key);
    for (size_t i = 0; i < features->count; i++) {
        buffer_add_text(to, i > 0 ? ", " : "");
        text_add_quoted(to, intern_table_key(features, order[i]), QUOTE_TERMINAL);
        buffer_add_text(to, ": ");
        print_json_feature(to, intern_table_item(features, order[i]));
    }
    buffer_add_byte(to, '}');
    free(order);
}

static void print_json_histogram(struct buffer *to, const struct stats *stats)
{
    buffer_add_text(to, ", \"histogram\": [");
    const char *separator = "";
    for (size_t i = 0; i < STATS_BUCKETS; i++) {
        if (stats->histogram[i] == 0)
            continue;
        struct summary range = bucket_range(stats, i);
        buffer_format(to,
                      "%s{\"min\": %" PRId64 ", \"max\": %" PRId64 ", \"records\": %" PRIu64 "}",
                      separator, range.min, range.max, stats->histogram[i]);
        separator = ", ";
    }
    buffer_add_byte(to, ']');
}

void stats_print_json(struct buffer *to, const struct stats *stats)
{
    buffer_format(to,
                  "{\"files\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"records\": %" PRIu64
                  ", \"steps\": %" PRIu64,
                  stats->files, stats->bytes, stats->records, stats->steps);
    if (stats->has_overlap)
        buffer_format(to, ", \"steps_without_overlap\": %" PRIu64,
                      stats->steps - stats->overlap_steps);
    if (stats->snapshots > 0)
        buffer_format(to, ", \"snapshots\": %" PRIu64, stats->snapshots);
    print_json_summary(to, "length", &stats->lengths);
    print_json_histogram(to, stats);
    print_json_features(to, "context", &stats->context);
    print_json_features(to, "feature_lists", &stats->lists);
    buffer_format(to, ", \"has_all_features\": %s}\n", stats->left_out ? "false" : "true");
}
