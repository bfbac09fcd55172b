#include "tools/migrate/comparison.h"

#include <inttypes.h>
#include <xxhash.h>

#include "record/iterator.h"
#include "tools/migrate/equality.h"
#include "util/alloc.h"
#include "util/text.h"

#define NO_KEY 0
#define NO_RECORD UINT64_MAX
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The hashes of a record. */
struct digest {
    uint64_t key;
    uint64_t values;
    uint64_t ordinal; /* of the record in its set, from 1 */
};

struct record_set {
    const struct names *files;
    struct digest *digests;
    size_t count;
    size_t capacity;
};

/* One record of a difference. All but the ordinal comes from the second pass. */
struct shown_record {
    uint64_t ordinal; /* or NO_RECORD */
    char *location;
    struct normalized_record record;
};

struct difference {
    struct shown_record shown[2];
};

struct comparer {
    struct comparison *result;
    struct normalized_record record;
    bool *is_seen; /* for each declared feature */
    struct record_set sets[2];
    struct difference
        first[COMPARISON_SHOWN_MAX + 1]; /* the last is spare, for the insertion sort */
    size_t first_count;
};

static bool read_normalized(struct normalized_record *record, struct iterator *records,
                            struct error *error)
{
    if (!normalized_read(record, &records->example, error))
        return iterator_fail(records, error);
    equality_prepare(record);
    return true;
}

static void add_digest(struct record_set *set, const struct normalized_record *record,
                       uint64_t ordinal)
{
    if (set->count == set->capacity) {
        set->capacity += set->capacity / 2 + 1024;
        set->digests = alloc_resize(set->digests, set->capacity, sizeof *set->digests);
    }
    struct slice key = buffer_slice(&record->key);
    set->digests[set->count++] = (struct digest){
        record->has_key ? XXH3_64bits(key.data, key.size) : NO_KEY, equality_hash(record), ordinal};
}

static bool digest_set(struct comparer *comparer, size_t side, struct error *error)
{
    struct iterator records = {.files = comparer->sets[side].files};
    while (iterator_next(&records, error) && read_normalized(&comparer->record, &records, error)) {
        add_digest(&comparer->sets[side], &comparer->record, records.count);
        comparer->result->has_keys[side] |= comparer->record.has_key;
        for (size_t i = 0; i < comparer->record.view.feature_count; i++)
            comparer->is_seen[i] |= comparer->record.features[i].source->is_present;
    }
    comparer->result->record_counts[side] = records.count;
    return iterator_close(&records);
}

static int by_key(const struct digest *a, const struct digest *b)
{
    return ORDER(a->key, b->key);
}

static int by_content(const struct digest *a, const struct digest *b)
{
    return a->key != b->key ? by_key(a, b) : ORDER(a->values, b->values);
}

static int by_key_and_ordinal(const void *left, const void *right)
{
    const struct digest *a = left, *b = right;
    return a->key != b->key ? by_key(a, b) : ORDER(a->ordinal, b->ordinal);
}

static int by_content_and_ordinal(const void *left, const void *right)
{
    int order = by_content(left, right);
    return order != 0 ? order : by_key_and_ordinal(left, right);
}

static void sort_sets(struct record_set sets[2], int (*order)(const void *, const void *))
{
    for (size_t side = 0; side < 2; side++)
        if (sets[side].count > 1)
            qsort(sets[side].digests, sets[side].count, sizeof(struct digest), order);
}

/* One step of a merge that has reached `at` in each set. Returns below 0 if the left digest comes
 * next, above 0 if the right does, and 0 if they match. */
static int next_order(const struct record_set sets[2], const size_t at[2],
                      int (*order)(const struct digest *, const struct digest *))
{
    if (at[0] == sets[0].count || at[1] == sets[1].count)
        return at[0] == sets[0].count ? 1 : -1;
    return order(&sets[0].digests[at[0]], &sets[1].digests[at[1]]);
}

static void drop_matches(struct record_set sets[2])
{
    sort_sets(sets, by_content_and_ordinal);
    size_t at[2] = {0}, kept[2] = {0};
    while (at[0] < sets[0].count || at[1] < sets[1].count) {
        int order = next_order(sets, at, by_content);
        size_t side = order > 0;
        if (order != 0)
            sets[side].digests[kept[side]++] = sets[side].digests[at[side]];
        at[0] += order <= 0;
        at[1] += order >= 0;
    }
    sets[0].count = kept[0];
    sets[1].count = kept[1];
}

static bool comes_after(const struct difference *difference, uint64_t left, uint64_t right)
{
    const struct shown_record *shown = difference->shown;
    return shown[0].ordinal != left ? shown[0].ordinal > left : shown[1].ordinal > right;
}

static void add_difference(struct comparer *comparer, uint64_t left, uint64_t right)
{
    size_t at = comparer->first_count;
    for (; at > 0 && comes_after(&comparer->first[at - 1], left, right); at--)
        comparer->first[at] = comparer->first[at - 1];
    comparer->first[at] = (struct difference){{{.ordinal = left}, {.ordinal = right}}};
    comparer->first_count += comparer->first_count < COMPARISON_SHOWN_MAX;
    comparer->result->difference_count++;
}

static void find_differences(struct comparer *comparer)
{
    struct record_set *sets = comparer->sets;
    if (!comparer->result->has_keys[0] || !comparer->result->has_keys[1])
        for (size_t side = 0; side < 2; side++)
            for (size_t i = 0; i < sets[side].count; i++)
                sets[side].digests[i].key = NO_KEY;
    drop_matches(sets);
    sort_sets(sets, by_key_and_ordinal);
    for (size_t at[2] = {0}; at[0] < sets[0].count || at[1] < sets[1].count;) {
        int order = next_order(sets, at, by_key);
        uint64_t left = order <= 0 ? sets[0].digests[at[0]++].ordinal : NO_RECORD;
        uint64_t right = order >= 0 ? sets[1].digests[at[1]++].ordinal : NO_RECORD;
        add_difference(comparer, left, right);
    }
}

/* The earliest record of the set that is to be shown and has not been read again, or NULL. */
static struct shown_record *next_shown(struct comparer *comparer, size_t side)
{
    struct shown_record *next = NULL;
    for (size_t i = 0; i < comparer->first_count; i++) {
        struct shown_record *shown = &comparer->first[i].shown[side];
        if (!shown->location && shown->ordinal < (next ? next->ordinal : NO_RECORD))
            next = shown;
    }
    return next;
}

static bool fail_as_changed(struct error *error)
{
    return error_set(error, "the sets differ, but changed before they could be read again");
}

static bool read_shown(struct shown_record *shown, const struct stream *stream,
                       struct iterator *records, struct error *error)
{
    if (!iterator_seek(records, shown->ordinal, error))
        return !records->has_failed && fail_as_changed(error);
    shown->location =
        alloc_format("%s: record %" PRIu64, iterator_path(records), records->record.number);
    normalized_init(&shown->record, stream);
    return read_normalized(&shown->record, records, error);
}

static bool read_all_shown(struct comparer *comparer, size_t side, struct error *error)
{
    struct iterator records = {.files = comparer->sets[side].files};
    bool done = true;
    for (struct shown_record *shown; done && (shown = next_shown(comparer, side));)
        done = read_shown(shown, comparer->record.stream, &records, error);
    iterator_close(&records);
    return done;
}

static bool show(struct comparer *comparer, const struct difference *difference,
                 struct error *error)
{
    const struct shown_record *left = &difference->shown[0], *right = &difference->shown[1];
    const struct normalized_record *keyed = left->record.has_key ? &left->record : &right->record;
    struct buffer line = {0};
    bool differs = true;
    if (keyed->has_key)
        buffer_format(&line, "key \"%s\": ", text_excerpt(buffer_slice(&keyed->key)).text);
    if (left->location && right->location) {
        differs = equality_describe_difference(&line, &left->record, &right->record);
        buffer_format(&line, " (%s; %s)", left->location, right->location);
    } else {
        buffer_format(&line, "only in the %s set (%s)", left->location ? "first" : "second",
                      left->location ? left->location : right->location);
    }
    names_add(&comparer->result->shown, buffer_text(&line));
    buffer_free(&line);
    return differs || fail_as_changed(error);
}

static bool compare(struct comparer *comparer, struct error *error)
{
    if (!digest_set(comparer, 0, error) || !digest_set(comparer, 1, error))
        return false;
    for (size_t i = 0; i < comparer->record.view.feature_count; i++)
        if (!comparer->is_seen[i])
            names_add(&comparer->result->absent,
                      comparer->record.features[i].source->feature->name);
    find_differences(comparer);
    bool done = read_all_shown(comparer, 0, error) && read_all_shown(comparer, 1, error);
    for (size_t i = 0; done && i < comparer->first_count; i++)
        done = show(comparer, &comparer->first[i], error);
    return done;
}

bool comparison_run(struct comparison *comparison, const struct stream *stream,
                    const struct names files[2], struct error *error)
{
    *comparison = (struct comparison){0};
    struct comparer comparer = {.result = comparison,
                                .sets = {{.files = &files[0]}, {.files = &files[1]}}};
    normalized_init(&comparer.record, stream);
    comparer.is_seen = alloc_zeroed(comparer.record.view.feature_count, sizeof *comparer.is_seen);
    bool done = compare(&comparer, error);
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; i < comparer.first_count; i++) {
            free(comparer.first[i].shown[side].location);
            normalized_release(&comparer.first[i].shown[side].record);
        }
        free(comparer.sets[side].digests);
    }
    free(comparer.is_seen);
    normalized_release(&comparer.record);
    return done;
}

void comparison_release(struct comparison *comparison)
{
    names_free(&comparison->shown);
    names_free(&comparison->absent);
}
