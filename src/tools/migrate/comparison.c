#include "tools/migrate/comparison.h"

#include <inttypes.h>
#include <xxhash.h>

#include "tools/migrate/likeness.h"
#include "tools/migrate/tour.h"
#include "util/alloc.h"
#include "util/text.h"

#define NO_KEY 0
#define NO_RECORD UINT64_MAX
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

struct print {
    uint64_t key;
    uint64_t values;
    uint64_t ordinal; /* of the record in its set, from 1 */
};

struct side {
    const struct names *files;
    struct print *prints;
    size_t count;
    size_t capacity;
};

/* One record of a difference. All but the ordinal comes from the second pass. */
struct party {
    uint64_t ordinal; /* or NO_RECORD */
    char *place;
    struct sheet sheet;
};

struct difference {
    struct party parties[2];
};

struct work {
    struct comparison *result;
    struct sheet sheet;
    bool *is_seen; /* for each track */
    struct side sides[2];
    struct difference first[COMPARISON_SHOWN_MAX + 1]; /* the last is room for sorting */
    size_t first_count;
};

static bool read_sheet(struct sheet *sheet, const struct tour *tour, struct error *error)
{
    struct example example;
    if (!tour_parse(tour, &example, error))
        return false;
    bool is_read = sheet_read(sheet, &example, error);
    example_release(&example);
    if (!is_read)
        return reader_blame(tour->reader, error);
    likeness_prepare(sheet);
    return true;
}

static void add_print(struct side *side, const struct sheet *sheet, uint64_t ordinal)
{
    if (side->count == side->capacity) {
        side->capacity += side->capacity / 2 + 1024;
        side->prints = alloc_resize(side->prints, side->capacity, sizeof *side->prints);
    }
    struct slice key = buffer_slice(&sheet->key);
    side->prints[side->count++] = (struct print){
        sheet->has_key ? XXH3_64bits(key.data, key.size) : NO_KEY, likeness_hash(sheet), ordinal};
}

static bool take_prints(struct work *work, size_t set, struct error *error)
{
    struct tour tour = {.files = work->sides[set].files};
    enum read_result result;
    while ((result = tour_next(&tour, error)) == READ_RECORD &&
           read_sheet(&work->sheet, &tour, error)) {
        add_print(&work->sides[set], &work->sheet, tour.count);
        work->result->has_keys[set] |= work->sheet.has_key;
        for (size_t i = 0; i < work->sheet.track_count; i++)
            work->is_seen[i] |= work->sheet.tracks[i].is_present;
    }
    work->result->record_counts[set] = tour.count;
    tour_end(&tour);
    return result == READ_END;
}

static int by_key(const struct print *a, const struct print *b)
{
    return ORDER(a->key, b->key);
}

static int by_content(const struct print *a, const struct print *b)
{
    return a->key != b->key ? by_key(a, b) : ORDER(a->values, b->values);
}

static int by_key_and_ordinal(const void *left, const void *right)
{
    const struct print *a = left, *b = right;
    return a->key != b->key ? by_key(a, b) : ORDER(a->ordinal, b->ordinal);
}

static int by_content_and_ordinal(const void *left, const void *right)
{
    int order = by_content(left, right);
    return order != 0 ? order : by_key_and_ordinal(left, right);
}

static void sort_sides(struct side sides[2], int (*order)(const void *, const void *))
{
    for (size_t set = 0; set < 2; set++)
        if (sides[set].count > 1)
            qsort(sides[set].prints, sides[set].count, sizeof(struct print), order);
}

/* For a merge that has got this far in each side: below 0 if the left comes next, and so on. */
static int next_order(const struct side sides[2], const size_t at[2],
                      int (*order)(const struct print *, const struct print *))
{
    if (at[0] == sides[0].count || at[1] == sides[1].count)
        return at[0] == sides[0].count ? 1 : -1;
    return order(&sides[0].prints[at[0]], &sides[1].prints[at[1]]);
}

static void drop_matches(struct side sides[2])
{
    sort_sides(sides, by_content_and_ordinal);
    size_t at[2] = {0}, kept[2] = {0};
    while (at[0] < sides[0].count || at[1] < sides[1].count) {
        int order = next_order(sides, at, by_content);
        size_t set = order > 0;
        if (order != 0)
            sides[set].prints[kept[set]++] = sides[set].prints[at[set]];
        at[0] += order <= 0;
        at[1] += order >= 0;
    }
    sides[0].count = kept[0];
    sides[1].count = kept[1];
}

static bool comes_after(const struct difference *difference, uint64_t left, uint64_t right)
{
    const struct party *parties = difference->parties;
    return parties[0].ordinal != left ? parties[0].ordinal > left : parties[1].ordinal > right;
}

static void add_difference(struct work *work, uint64_t left, uint64_t right)
{
    size_t at = work->first_count;
    for (; at > 0 && comes_after(&work->first[at - 1], left, right); at--)
        work->first[at] = work->first[at - 1];
    work->first[at] = (struct difference){{{.ordinal = left}, {.ordinal = right}}};
    work->first_count += work->first_count < COMPARISON_SHOWN_MAX;
    work->result->difference_count++;
}

static void find_differences(struct work *work)
{
    struct side *sides = work->sides;
    if (!work->result->has_keys[0] || !work->result->has_keys[1])
        for (size_t set = 0; set < 2; set++)
            for (size_t i = 0; i < sides[set].count; i++)
                sides[set].prints[i].key = NO_KEY;
    drop_matches(sides);
    sort_sides(sides, by_key_and_ordinal);
    for (size_t at[2] = {0}; at[0] < sides[0].count || at[1] < sides[1].count;) {
        int order = next_order(sides, at, by_key);
        uint64_t left = order <= 0 ? sides[0].prints[at[0]++].ordinal : NO_RECORD;
        uint64_t right = order >= 0 ? sides[1].prints[at[1]++].ordinal : NO_RECORD;
        add_difference(work, left, right);
    }
}

/* The set's party that is to be read next, or NULL. */
static struct party *next_party(struct work *work, size_t set)
{
    struct party *next = NULL;
    for (size_t i = 0; i < work->first_count; i++) {
        struct party *party = &work->first[i].parties[set];
        if (!party->place && party->ordinal < (next ? next->ordinal : NO_RECORD))
            next = party;
    }
    return next;
}

static bool fail_as_changed(struct error *error)
{
    return error_set(error, "the sets differ, but changed before they could be read again");
}

static bool read_party(struct party *party, const struct stream *stream, struct tour *tour,
                       struct error *error)
{
    while (tour->count < party->ordinal) {
        enum read_result result = tour_next(tour, error);
        if (result != READ_RECORD)
            return result == READ_END && fail_as_changed(error);
    }
    party->place = alloc_format("%s: record %" PRIu64, tour_path(tour), tour->record.number);
    sheet_init(&party->sheet, stream);
    return read_sheet(&party->sheet, tour, error);
}

static bool read_parties(struct work *work, size_t set, struct error *error)
{
    struct tour tour = {.files = work->sides[set].files};
    bool done = true;
    for (struct party *party; done && (party = next_party(work, set));)
        done = read_party(party, work->sheet.stream, &tour, error);
    tour_end(&tour);
    return done;
}

static bool show(struct work *work, const struct difference *difference, struct error *error)
{
    const struct party *left = &difference->parties[0], *right = &difference->parties[1];
    const struct sheet *keyed = left->sheet.has_key ? &left->sheet : &right->sheet;
    struct buffer line = {0};
    bool differs = true;
    if (keyed->has_key)
        buffer_format(&line, "key \"%s\": ", text_excerpt(buffer_slice(&keyed->key)).text);
    if (left->place && right->place) {
        differs = likeness_describe(&line, &left->sheet, &right->sheet);
        buffer_format(&line, " (%s; %s)", left->place, right->place);
    } else {
        buffer_format(&line, "only in the %s set (%s)", left->place ? "first" : "second",
                      left->place ? left->place : right->place);
    }
    names_add(&work->result->shown, buffer_text(&line));
    buffer_free(&line);
    return differs || fail_as_changed(error);
}

static bool compare(struct work *work, struct error *error)
{
    if (!take_prints(work, 0, error) || !take_prints(work, 1, error))
        return false;
    for (size_t i = 0; i < work->sheet.track_count; i++)
        if (!work->is_seen[i])
            names_add(&work->result->absent, work->sheet.tracks[i].feature->name);
    find_differences(work);
    bool done = read_parties(work, 0, error) && read_parties(work, 1, error);
    for (size_t i = 0; done && i < work->first_count; i++)
        done = show(work, &work->first[i], error);
    return done;
}

bool comparison_run(struct comparison *comparison, const struct stream *stream,
                    const struct names sets[2], struct error *error)
{
    *comparison = (struct comparison){0};
    struct work work = {.result = comparison, .sides = {{.files = &sets[0]}, {.files = &sets[1]}}};
    sheet_init(&work.sheet, stream);
    work.is_seen = alloc_zeroed(work.sheet.track_count, sizeof *work.is_seen);
    bool done = compare(&work, error);
    for (size_t set = 0; set < 2; set++) {
        for (size_t i = 0; i < work.first_count; i++) {
            free(work.first[i].parties[set].place);
            sheet_release(&work.first[i].parties[set].sheet);
        }
        free(work.sides[set].prints);
    }
    free(work.is_seen);
    sheet_release(&work.sheet);
    return done;
}

void comparison_release(struct comparison *comparison)
{
    names_free(&comparison->shown);
    names_free(&comparison->absent);
}
