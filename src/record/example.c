/* The messages, in protobuf's notation. Each has one field or two, all of them sized except for the
 * numbers of a list that is not packed.
 *
 *     SequenceExample { Features context = 1; FeatureLists feature_lists = 2; }
 *     Features        { repeated { bytes key = 1; Feature value = 2; } entry = 1; }
 *     FeatureLists    { repeated { bytes key = 1; FeatureList value = 2; } entry = 1; }
 *     FeatureList     { repeated Feature feature = 1; }
 *     Feature         { oneof { BytesList = 1; FloatList = 2; Int64List = 3; } }
 *     ...List         { repeated ... value = 1; }
 *
 * Protobuf merges a message field that comes twice. Here that follows from appending: a second
 * occurrence goes on where the first one stopped. */
#include "record/example.h"

#include "util/alloc.h"
#include "util/text.h"

#define CONTEXT_FIELD 1
#define LISTS_FIELD 2
#define ENTRY_FIELD 1
#define KEY_FIELD 1
#define VALUE_FIELD 2
#define FEATURE_FIELD 1

#define SHORT_HEAD_SIZE 6
#define SHORT_STRETCH_BYTES (4 * KIB)

/* The most memory that the values in so many bytes of a list can take. */
static inline size_t values_size_bound(enum list_kind kind, size_t size)
{
    if (kind == LIST_OF_BYTES)
        return (1 + size / 2) * sizeof(struct slice);
    return kind == LIST_OF_INT64 ? size * sizeof(int64_t) : size;
}

/* Reads bytes that are one varint of up to 8 bytes, without a branch for each. */
static inline bool read_one_varint(struct slice bytes, uint64_t *value)
{
    const uint64_t tops = UINT64_C(0x8080808080808080);
    if (bytes.size - 1 >= sizeof *value)
        return false;
    uint64_t mask = UINT64_MAX >> (64 - 8 * bytes.size), bits = u64_get(bytes.data) & mask;
    if ((bits & tops) != (mask >> 8 & tops))
        return false;
    bits = (bits & UINT64_C(0x007f007f007f007f)) | (bits & UINT64_C(0x7f007f007f007f00)) >> 1;
    bits = (bits & UINT64_C(0x00003fff00003fff)) | (bits & UINT64_C(0x3fff00003fff0000)) >> 2;
    *value = (bits & UINT64_C(0x000000000fffffff)) | (bits & UINT64_C(0x0fffffff00000000)) >> 4;
    return true;
}

/* Writes the values in one field of a list, and returns their end; or NULL if the field is wrong. A
 * number that is not packed has the bytes of a packed list of one. */
static inline uint8_t *put_values(uint8_t *to, enum list_kind kind, struct slice bytes)
{
    if (kind == LIST_OF_BYTES) {
        *(struct slice *)to = bytes;
        return to + sizeof bytes;
    }
    if (kind == LIST_OF_FLOAT && bytes.size == sizeof(float))
        return u32_put(to, u32_get(bytes.data));
    if (kind == LIST_OF_FLOAT)
        return bytes.size % sizeof(float) == 0 ? slice_put(to, bytes) : NULL;
    uint64_t value;
    if (read_one_varint(bytes, &value))
        return u64_put(to, value);
    struct cursor from = cursor_of(bytes);
    while (cursor_left(&from) > 0)
        to = u64_put(to, cursor_varint(&from));
    return from.failed ? NULL : to;
}

static bool read_list(struct example *example, struct values *values, struct slice list)
{
    static const enum proto_type unpacked[] = {[LIST_OF_BYTES] = PROTO_SIZED,
                                               [LIST_OF_FLOAT] = PROTO_FIXED32,
                                               [LIST_OF_INT64] = PROTO_VARINT};
    enum list_kind kind = values->kind;
    struct buffer *pool = &example->pools[kind];
    struct cursor from = cursor_of(list);
    for (struct proto_field field; proto_next(&from, &field);) {
        if (field.number != LIST_VALUE_FIELD ||
            (field.type != PROTO_SIZED && field.type != unpacked[kind]))
            return false;
        size_t room = values_size_bound(kind, kind == LIST_OF_BYTES ? 0 : field.bytes.size);
        uint8_t *end = put_values(buffer_reserve(pool, room), kind, field.bytes);
        if (!end)
            return false;
        buffer_commit(pool, end);
    }
    values->count = (uint32_t)((pool->size - values->offset) / values_item_size(kind));
    return !from.failed;
}

/* A list of another kind replaces the one before it, since they share a oneof. */
static bool read_feature(struct example *example, struct values *values, struct slice feature)
{
    struct cursor from = cursor_of(feature);
    for (struct proto_field field; proto_next(&from, &field);) {
        if (field.type != PROTO_SIZED || field.number > LIST_OF_INT64)
            return false;
        enum list_kind kind = (enum list_kind)field.number;
        if (kind != values->kind)
            *values = (struct values){kind, .offset = example->pools[kind].size};
        if (!read_list(example, values, field.bytes))
            return false;
    }
    return !from.failed;
}

static size_t count_features(const struct example *example)
{
    return example->features.size / sizeof(struct values);
}

static struct values *add_feature(struct example *example)
{
    struct values *added = (struct values *)buffer_reserve(&example->features, sizeof *added);
    example->features.size += sizeof *added;
    *added = (struct values){0};
    return added;
}

/* Most steps are short: a Feature, its list and the list's one field, each with a tag and a length
 * of one byte. Those six bytes follow from the kind and the last of them. */
static inline bool is_short_step(const uint8_t *at, const uint8_t *end, enum list_kind kind)
{
    if (end - at < SHORT_HEAD_SIZE)
        return false;
    uint32_t size = at[SHORT_HEAD_SIZE - 1];
    uint32_t tags = proto_tag(FEATURE_FIELD, PROTO_SIZED) | proto_tag(kind, PROTO_SIZED) << 16;
    return size + 4 < 0x80 && u32_get(at) == (tags | (size + 4) << 8 | (size + 2) << 24) &&
           at[4] == proto_tag(LIST_VALUE_FIELD, PROTO_SIZED) && size <= end - at - SHORT_HEAD_SIZE;
}

/* Takes short steps of one kind, as far as they come within a stretch for which room is made at
 * once. It leaves a step that is wrong for the general way to refuse. It is inlined once for each
 * kind. */
ALWAYS_INLINE void read_short_steps(struct example *example, struct cursor *from,
                                    enum list_kind kind)
{
    size_t size = MIN(cursor_left(from), SHORT_STRETCH_BYTES);
    const uint8_t *at = from->at, *end = at + size;
    if (!is_short_step(at, end, kind))
        return;
    struct buffer *pool = &example->pools[kind];
    struct values *step =
        (struct values *)buffer_reserve(&example->features, size / SHORT_HEAD_SIZE * sizeof *step);
    uint8_t *to = buffer_reserve(pool, values_size_bound(kind, size));
    const uint8_t *pool_start = pool->data;
    do {
        struct slice bytes = slice_of(at + SHORT_HEAD_SIZE, at[SHORT_HEAD_SIZE - 1]);
        uint8_t *next = put_values(to, kind, bytes);
        if (!next)
            break;
        *step++ = (struct values){kind, (uint32_t)((size_t)(next - to) / values_item_size(kind)),
                                  .offset = (size_t)(to - pool_start)};
        to = next;
        at = bytes.data + bytes.size;
    } while (is_short_step(at, end, kind));
    buffer_commit(pool, to);
    buffer_commit(&example->features, (uint8_t *)step);
    from->at = at;
}

static bool read_feature_list(struct example *example, struct slice list)
{
    for (struct cursor from = cursor_of(list);;) {
        read_short_steps(example, &from, LIST_OF_INT64);
        read_short_steps(example, &from, LIST_OF_FLOAT);
        read_short_steps(example, &from, LIST_OF_BYTES);
        struct proto_field field;
        if (!proto_next(&from, &field))
            return !from.failed;
        if (field.type != PROTO_SIZED || field.number != FEATURE_FIELD ||
            !read_feature(example, add_feature(example), field.bytes))
            return false;
    }
}

static void add_column(struct columns *columns, struct column column)
{
    if (columns->count == columns->capacity) {
        columns->capacity += columns->capacity / 2 + 16;
        columns->items = alloc_resize(columns->items, columns->capacity, sizeof column);
    }
    columns->items[columns->count++] = column;
}

/* An entry with no value is refused: a message that wraps Examples parses into such entries.
 *
 * A feature list starts with a spare Feature, so that `first` puts even empty lists in order. */
static bool read_entry(struct example *example, struct columns *columns, struct slice entry)
{
    bool is_list = columns == &example->lists, has_value = false;
    struct values *single = add_feature(example);
    struct column column = {slice_of_text(""), .first = count_features(example) - !is_list};
    struct cursor from = cursor_of(entry);
    for (struct proto_field field; proto_next(&from, &field);) {
        if (field.type != PROTO_SIZED || field.number > VALUE_FIELD)
            return false;
        if (field.number == KEY_FIELD)
            column.name = field.bytes;
        else if (is_list ? read_feature_list(example, field.bytes)
                         : read_feature(example, single, field.bytes))
            has_value = true;
        else
            return false;
    }
    column.count = count_features(example) - column.first;
    add_column(columns, column);
    return !from.failed && has_value && text_is_utf8(column.name);
}

static bool read_map(struct example *example, struct columns *columns, struct slice map)
{
    struct cursor from = cursor_of(map);
    for (struct proto_field field; proto_next(&from, &field);)
        if (field.type != PROTO_SIZED || field.number != ENTRY_FIELD ||
            !read_entry(example, columns, field.bytes))
            return false;
    return !from.failed;
}

static bool read_message(struct example *example, struct slice message)
{
    struct cursor from = cursor_of(message);
    for (struct proto_field field; proto_next(&from, &field);) {
        struct columns *columns =
            field.number == CONTEXT_FIELD ? &example->context : &example->lists;
        if (field.type != PROTO_SIZED || field.number > LISTS_FIELD ||
            !read_map(example, columns, field.bytes))
            return false;
        example->is_sequence |= field.number == LISTS_FIELD;
    }
    return !from.failed;
}

static int compare_names(const void *left, const void *right)
{
    struct slice a = ((const struct column *)left)->name, b = ((const struct column *)right)->name;
    /* Most names differ in their first letter, which saves a call. */
    if (a.size > 0 && b.size > 0 && a.data[0] != b.data[0])
        return a.data[0] - b.data[0];
    return slice_compare(a, b);
}

static int compare_columns(const void *left, const void *right)
{
    const struct column *a = left, *b = right;
    int order = compare_names(a, b);
    return order != 0 ? order : (a->first > b->first) - (a->first < b->first);
}

static bool is_sorted(const struct columns *columns)
{
    for (size_t i = 1; i < columns->count; i++)
        if (compare_names(&columns->items[i - 1], &columns->items[i]) >= 0)
            return false;
    return true;
}

static void sort_columns(struct columns *columns)
{
    qsort(columns->items, columns->count, sizeof *columns->items, compare_columns);
    size_t last = 0;
    for (size_t i = 1; i < columns->count; i++) {
        if (!slice_equal(columns->items[last].name, columns->items[i].name))
            last++;
        columns->items[last] = columns->items[i];
    }
    columns->count = last + 1;
}

/* The buffers have stopped moving, so offsets can become pointers. */
static void finish_columns(struct example *example, struct columns *columns)
{
    if (!is_sorted(columns))
        sort_columns(columns);
    const uint8_t *pools[COUNT_OF(example->pools)];
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        pools[i] = buffer_slice(&example->pools[i]).data;
    for (size_t i = 0; i < columns->count; i++) {
        struct column *column = &columns->items[i];
        struct values *features = (struct values *)example->features.data + column->first;
        for (struct values *each = features, *end = each + column->count; each < end; each++)
            each->start = pools[each->kind] + each->offset;
        column->features = features;
    }
}

bool example_parse(struct example *example, struct slice message, struct error *error)
{
    example->is_sequence = false;
    example->size = message.size;
    example->context.count = example->lists.count = example->features.size = 0;
    for (size_t i = 0; i < COUNT_OF(example->pools); i++)
        example->pools[i].size = 0;
    if (!read_message(example, message))
        return error_set(error, "it holds another kind of message, not a tf.train.Example or "
                                "SequenceExample");
    finish_columns(example, &example->context);
    finish_columns(example, &example->lists);
    return true;
}

void example_release(struct example *example)
{
    free(example->context.items);
    free(example->lists.items);
    buffer_free(&example->features);
    for (size_t i = 0; i < COUNT_OF(example->pools); i++)
        buffer_free(&example->pools[i]);
    *example = (struct example){0};
}

const struct column *columns_find(const struct columns *columns, struct slice name)
{
    if (columns->count == 0)
        return NULL;
    return bsearch(&(struct column){.name = name}, columns->items, columns->count,
                   sizeof *columns->items, compare_names);
}

bool example_find_int64(const struct example *example, const char *name, int64_t *value)
{
    const struct column *column = columns_find(&example->context, slice_of_text(name));
    if (!column || column->features->kind != LIST_OF_INT64 || column->features->count != 1)
        return false;
    *value = column->features->integers[0];
    return true;
}

bool example_length(const struct example *example, uint64_t *length)
{
    *length = 0;
    for (size_t i = 0; i < example->lists.count; i++)
        *length = MAX(*length, example->lists.items[i].count);
    int64_t stated;
    if (example->is_sequence || !example_find_int64(example, "seqd_length", &stated) || stated < 0)
        return example->is_sequence;
    *length = (uint64_t)stated;
    return true;
}

const char *values_kind_name(enum list_kind kind)
{
    if (kind == LIST_OF_BYTES)
        return "bytes_list";
    return kind == LIST_OF_FLOAT ? "float_list" : "int64_list";
}

bool example_is_snapshot(const struct example *example)
{
    return columns_find(&example->context, slice_of_text("seqd_request")) != NULL;
}
