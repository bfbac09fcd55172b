#include "tools/migrate/rewriter.h"

#include "record/encoder.h"
#include "tools/migrate/normalized.h"
#include "util/alloc.h"
#include "util/text.h"

#define NOTES_MAX 50

/* A map of features that is being built: its encoded entries, in the order they were added. */
struct map {
    struct buffer bytes;
    struct buffer sorted; /* of struct map_entry */
};

struct map_entry {
    struct slice name;
    struct slice bytes;
};

struct rewriter {
    struct normalized_record record;
    bool to_flat;
    struct map context;
    struct map lists;
    struct buffer payload; /* these three are scratch */
    struct buffer lengths;
    struct buffer value;
    struct names notes;
};

struct rewriter *rewriter_new(const struct stream *stream, bool to_flat)
{
    struct rewriter *rewriter = alloc_zeroed(1, sizeof *rewriter);
    normalized_init(&rewriter->record, stream);
    rewriter->to_flat = to_flat;
    return rewriter;
}

void rewriter_free(struct rewriter *rewriter)
{
    normalized_release(&rewriter->record);
    buffer_free(&rewriter->context.bytes);
    buffer_free(&rewriter->context.sorted);
    buffer_free(&rewriter->lists.bytes);
    buffer_free(&rewriter->lists.sorted);
    buffer_free(&rewriter->payload);
    buffer_free(&rewriter->lengths);
    buffer_free(&rewriter->value);
    names_free(&rewriter->notes);
    free(rewriter);
}

const struct names *rewriter_notes(const struct rewriter *rewriter)
{
    return &rewriter->notes;
}

static void note(struct rewriter *rewriter, struct slice name, const char *what)
{
    if (rewriter->notes.count == NOTES_MAX)
        return;
    char *text = alloc_format("%s %s", text_excerpt(name).text, what);
    if (!names_contain(&rewriter->notes, text))
        names_add(&rewriter->notes, text);
    free(text);
}

/* Starts an entry whose value, with its tag and length, has `size` bytes. */
static void begin_entry(struct map *map, struct slice name, size_t size)
{
    proto_add_header(&map->bytes, 1, proto_field_size(name.size) + size);
    proto_add_bytes(&map->bytes, 1, name);
}

static void add_feature(struct rewriter *rewriter, struct slice name, enum list_kind kind,
                        struct buffer *payload)
{
    rewriter->value.size = 0;
    encoder_add_feature(&rewriter->value, 2, kind, buffer_slice(payload));
    begin_entry(&rewriter->context, name, rewriter->value.size);
    buffer_add_slice(&rewriter->context.bytes, buffer_slice(&rewriter->value));
}

/* Adds a feature list whose encoded Features are in `rewriter->value`. */
static void add_list(struct rewriter *rewriter, struct slice name)
{
    begin_entry(&rewriter->lists, name, proto_field_size(rewriter->value.size));
    proto_add_bytes(&rewriter->lists.bytes, 2, buffer_slice(&rewriter->value));
}

static void add_suffixed(struct rewriter *rewriter, struct slice name, const char *suffix,
                         struct buffer *numbers)
{
    struct buffer whole = {0};
    buffer_add_slice(&whole, name);
    buffer_add_text(&whole, suffix);
    add_feature(rewriter, buffer_slice(&whole), LIST_OF_INT64, numbers);
    buffer_free(&whole);
}

static struct buffer *make_numbers(struct rewriter *rewriter, const int64_t *numbers, size_t count)
{
    rewriter->payload.size = 0;
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(&rewriter->payload, (uint64_t)numbers[i]);
    return &rewriter->payload;
}

static struct buffer *make_payload(struct rewriter *rewriter, const struct values *feature)
{
    rewriter->payload.size = 0;
    values_add(&rewriter->payload, feature);
    return &rewriter->payload;
}

/* Accepts only the text that the number prints as, since "007" and 7 are different keys. */
static bool is_integer(struct buffer *key, int64_t *number)
{
    *number = strtoll(buffer_text(key), NULL, 10);
    return slice_is(buffer_slice(key), text_of_integer(*number).text);
}

/* Adds the key in its declared kind, so that one reader parses these records and the server's. */
static bool add_key(struct rewriter *rewriter, struct error *error)
{
    struct normalized_record *record = &rewriter->record;
    const struct feature *key = &record->stream->key;
    struct slice name = slice_of_text(key->name);
    int64_t number;
    if (!record->has_key) {
        note(rewriter, name, "is the key, and stays absent where a record has none");
    } else if (key->type != FEATURE_INT64) {
        rewriter->payload.size = 0;
        proto_add_bytes(&rewriter->payload, 1, buffer_slice(&record->key));
        add_feature(rewriter, name, payload_list_kind(key), &rewriter->payload);
    } else if (is_integer(&record->key, &number)) {
        add_feature(rewriter, name, LIST_OF_INT64, make_numbers(rewriter, &number, 1));
    } else {
        return error_set(error, "%s: \"%s\" is no int64; declare the key as a string", key->name,
                         text_excerpt(buffer_slice(&record->key)).text);
    }
    return true;
}

static void add_shape(struct rewriter *rewriter, const struct feature *feature, bool is_step)
{
    for (size_t i = 0; i < feature->rank && feature->dims[i]; i++)
        add_feature(rewriter, slice_of_text(feature->dims[i]), LIST_OF_INT64,
                    make_numbers(rewriter, &feature->shape[i], 1));
    if (is_step && feature->rank >= 2 && !feature->dims[0])
        add_suffixed(rewriter, slice_of_text(feature->name), "_shape",
                     make_numbers(rewriter, feature->shape, feature->rank));
}

static void add_declared(struct rewriter *rewriter, struct feature_cells *cells)
{
    bool is_step = cells->source->is_step;
    struct slice name = slice_of_text(cells->source->feature->name);
    enum list_kind kind = payload_list_kind(cells->source->feature);
    add_shape(rewriter, cells->source->feature, is_step);
    if (cells->source->is_defaulted)
        note(rewriter, name, "took its default where a record had none");
    if (!cells->source->is_present) {
        note(rewriter, name, "is required, and stays absent where a record has none");
    } else if (!is_step || rewriter->to_flat) {
        add_feature(rewriter, name, kind, &cells->payload);
    } else {
        rewriter->value.size = 0;
        for (size_t i = 0; i < normalized_cell_count(cells); i++)
            encoder_add_feature(&rewriter->value, 1, kind, normalized_cell(cells, i));
        add_list(rewriter, name);
    }
    if (!cells->source->lengths_name || !rewriter->to_flat)
        return;
    rewriter->lengths.size = 0;
    for (size_t i = 0; i < normalized_cell_count(cells); i++)
        buffer_add_varint(&rewriter->lengths, payload_count(kind, normalized_cell(cells, i)));
    add_suffixed(rewriter, name, "_lengths", &rewriter->lengths);
}

/* Whether this feature of the context is already part of the normalized record. */
static bool is_declared(const struct normalized_record *record, const struct example *example,
                        struct slice name)
{
    for (size_t i = 0; i < record->view.feature_count; i++) {
        const struct feature_cells *cells = &record->features[i];
        if (slice_is(name, cells->source->feature->name) ||
            (!example->is_sequence && cells->source->lengths_name &&
             slice_is(name, cells->source->lengths_name)))
            return true;
    }
    return slice_is(name, record->stream->key.name);
}

static void copy_list(struct rewriter *rewriter, const struct column *list)
{
    rewriter->value.size = 0;
    for (size_t i = 0; i < list->count; i++)
        encoder_add_feature(&rewriter->value, 1, list->features[i].kind,
                            buffer_slice(make_payload(rewriter, &list->features[i])));
    add_list(rewriter, list->name);
}

/* An undeclared list has no known shape, so its _lengths feature is always added. */
static bool flatten_list(struct rewriter *rewriter, const struct column *list, struct error *error)
{
    enum list_kind kind = LIST_NONE;
    rewriter->payload.size = rewriter->lengths.size = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct values *step = &list->features[i];
        size_t count = step->count;
        if (rewriter->payload.size == 0 && step->kind != LIST_NONE)
            kind = step->kind;
        if (count > 0 && step->kind != kind)
            return error_set(error, "%s: has steps of %s and of %s, which no flat list can hold",
                             text_excerpt(list->name).text, values_kind_name(kind),
                             values_kind_name(step->kind));
        values_add(&rewriter->payload, step);
        buffer_add_varint(&rewriter->lengths, count);
    }
    add_feature(rewriter, list->name, kind, &rewriter->payload);
    add_suffixed(rewriter, list->name, "_lengths", &rewriter->lengths);
    note(rewriter, list->name, "is not declared; it was flattened, with its _lengths");
    return true;
}

static bool add_undeclared(struct rewriter *rewriter, const struct example *example,
                           struct error *error)
{
    const struct stream *stream = rewriter->record.stream;
    for (size_t i = 0; i < example->context.count; i++) {
        const struct column *column = &example->context.items[i];
        if (!is_declared(&rewriter->record, example, column->name))
            add_feature(rewriter, column->name, column->features[0].kind,
                        make_payload(rewriter, column->features));
    }
    for (size_t i = 0; i < example->lists.count; i++) {
        const struct column *list = &example->lists.items[i];
        if (features_find(stream->steps, stream->step_count, list->name))
            continue;
        if (!rewriter->to_flat)
            copy_list(rewriter, list);
        else if (!flatten_list(rewriter, list, error))
            return false;
    }
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct map_entry *a = left, *b = right;
    return slice_compare(a->name, b->name);
}

static size_t sort_entries(struct map *map)
{
    map->sorted.size = 0;
    struct cursor entries = cursor_of(buffer_slice(&map->bytes));
    for (struct map_entry entry; proto_find(&entries, 1, &entry.bytes);) {
        struct cursor fields = cursor_of(entry.bytes);
        proto_find(&fields, 1, &entry.name);
        buffer_add(&map->sorted, &entry, sizeof entry);
    }
    size_t count = map->sorted.size / sizeof(struct map_entry);
    if (count > 1)
        qsort(map->sorted.data, count, sizeof(struct map_entry), compare_entries);
    return count;
}

/* A name comes twice when the record already has a feature that was added here. */
static bool add_map(struct rewriter *rewriter, struct map *map, unsigned number, struct buffer *to,
                    struct error *error)
{
    size_t count = sort_entries(map);
    const struct map_entry *entries = (const struct map_entry *)map->sorted.data;
    rewriter->value.size = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !slice_equal(entries[i - 1].name, entries[i].name))
            proto_add_bytes(&rewriter->value, 1, entries[i].bytes);
        else if (!slice_equal(entries[i - 1].bytes, entries[i].bytes))
            return error_set(error,
                             "%s: the new record needs this name for a shape or lengths, but the "
                             "old one has other values under it",
                             text_excerpt(entries[i].name).text);
    }
    proto_add_bytes(to, number, buffer_slice(&rewriter->value));
    return true;
}

bool rewriter_add(struct rewriter *rewriter, const struct example *example, struct buffer *to,
                  struct error *error)
{
    struct normalized_record *record = &rewriter->record;
    rewriter->context.bytes.size = rewriter->lists.bytes.size = 0;
    if (!normalized_read(record, example, error) || !add_key(rewriter, error))
        return false;
    for (size_t i = 0; i < record->view.feature_count; i++)
        add_declared(rewriter, &record->features[i]);
    add_feature(rewriter, slice_of_text("seqd_length"), LIST_OF_INT64,
                make_numbers(rewriter, &(int64_t){(int64_t)record->view.step_count}, 1));
    return add_undeclared(rewriter, example, error) &&
           add_map(rewriter, &rewriter->context, 1, to, error) &&
           (rewriter->to_flat || add_map(rewriter, &rewriter->lists, 2, to, error));
}
