/* Every protobuf field here is a tag, a length and its content. They nest like this:
 *
 *   SequenceExample  1: { 1: entry ... }  2: { 1: entry ... }     context, then feature lists
 *   entry            1: name  2: Feature, or 2: { 1: Feature ... } with one for each step
 *   Feature          kind: list
 *   list             the payload if it is bytes or empty, else 1: payload (packed numbers)
 *
 * Steps are held row by row, but a record holds them feature by feature, with each length before
 * its content. So a first pass over the steps measures every list, which fixes where each starts in
 * the output. A second pass copies the cells of a few steps at a time, list by list, so that its
 * stores follow each other and its branches repeat. Nothing is allocated for each step.
 *
 * A flat record is an Example, which has the bytes of a context alone. Each step feature is then
 * one more entry of the context, and its cells are copied into that entry's payload. */
#include "record/encoder.h"

#include "util/alloc.h"

/* The framing, the outer tags and lengths, and a line of the index. */
#define RECORD_FIXED_BYTES 48
/* An entry's tags and lengths, and a number that seqd adds. */
#define ENTRY_FIXED_BYTES 24
/* So many steps stay in the cache while each list takes its cells. */
#define STEPS_AT_ONCE 64
/* Of the room for a record, which has left the cache since the buffer was last written out. */
#define PREFETCH_BYTES (8 * KIB)

/* Where a context entry's value comes from. */
enum value_origin {
    ORIGIN_DECLARED,
    ORIGIN_CONSTANT,
    ORIGIN_KEY,
    ORIGIN_LENGTH,
    ORIGIN_SESSION,
    ORIGIN_PART,
    ORIGIN_CLOSED_BY,
    ORIGIN_REQUEST,
    ORIGIN_OVERLAP,
    ORIGIN_PADDING,
    ORIGIN_STEPS,
    ORIGIN_LENGTHS,
};

struct context_entry {
    char *name;
    size_t name_size;
    enum list_kind kind;
    enum value_origin origin;
    const struct feature *declared;
    struct list_entry *list; /* of a step feature in a flat record */
    struct buffer generated; /* the payload of a feature that seqd adds */
    struct slice payload;    /* for the current sequence; `data` is NULL if it is absent */
};

struct list_entry {
    struct slice name;
    enum list_kind kind;
    uint32_t short_head;    /* see put_cells() */
    size_t short_head_size; /* the bytes that come before the cell */
    size_t size;            /* of the FeatureList or the flat payload, for the current sequence */
    uint8_t *to;            /* where its next cell goes */
    bool has_lengths;
    struct buffer lengths;
};

struct encoder {
    struct context_entry *context; /* sorted by name */
    size_t context_count;
    struct list_entry *lists;
    size_t list_count;
    bool is_flat;
};

/* The result is valid until the next entry is added. */
static struct context_entry *add_entry(struct encoder *encoder, const char *name,
                                       enum list_kind kind, enum value_origin origin)
{
    encoder->context =
        alloc_resize(encoder->context, encoder->context_count + 1, sizeof *encoder->context);
    struct context_entry *entry = &encoder->context[encoder->context_count++];
    *entry = (struct context_entry){
        .name = alloc_text(name), .name_size = strlen(name), .kind = kind, .origin = origin};
    return entry;
}

static void add_constant(struct encoder *encoder, const char *name, const int64_t *values,
                         size_t count)
{
    struct context_entry *entry = add_entry(encoder, name, LIST_OF_INT64, ORIGIN_CONSTANT);
    for (size_t i = 0; i < count; i++)
        buffer_add_varint(&entry->generated, (uint64_t)values[i]);
}

static void add_dims(struct encoder *encoder, const struct feature *feature)
{
    for (size_t i = 0; i < feature->rank && feature->dims[i]; i++)
        add_constant(encoder, feature->dims[i], &feature->shape[i], 1);
}

static void add_step_shape(struct encoder *encoder, const struct feature *feature)
{
    add_dims(encoder, feature);
    if (feature->rank < 2 || feature->dims[0])
        return;
    char *name = alloc_format("%s_shape", feature->name);
    add_constant(encoder, name, feature->shape, feature->rank);
    free(name);
}

static void add_audio(struct encoder *encoder, const struct audio *audio)
{
    char *padding = alloc_format("%s_padding", audio->feature->name);
    char *sample_rate = alloc_format("%s_sample_rate", audio->feature->name);
    add_entry(encoder, padding, LIST_OF_INT64, ORIGIN_PADDING);
    add_constant(encoder, sample_rate, &(int64_t){(int64_t)audio->sample_rate}, 1);
    free(padding);
    free(sample_rate);
}

static void add_flat_steps(struct encoder *encoder, const struct feature *feature,
                           struct list_entry *list)
{
    add_entry(encoder, feature->name, list->kind, ORIGIN_STEPS)->list = list;
    list->has_lengths = feature->is_ragged;
    if (!list->has_lengths)
        return;
    char *name = alloc_format("%s_lengths", feature->name);
    add_entry(encoder, name, LIST_OF_INT64, ORIGIN_LENGTHS)->list = list;
    free(name);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct context_entry *)a)->name, ((const struct context_entry *)b)->name);
}

static void lay_out_context(struct encoder *encoder, const struct stream *stream, bool is_live)
{
    for (size_t i = 0; i < stream->context_count; i++) {
        const struct feature *feature = &stream->context[i];
        add_entry(encoder, feature->name, payload_list_kind(feature), ORIGIN_DECLARED)->declared =
            feature;
        add_dims(encoder, feature);
    }
    for (size_t i = 0; i < stream->step_count; i++)
        add_step_shape(encoder, &stream->steps[i]);
    for (size_t i = 0; encoder->is_flat && i < stream->step_count; i++)
        add_flat_steps(encoder, &stream->steps[i], &encoder->lists[i]);
    if (stream->audio.feature)
        add_audio(encoder, &stream->audio);
    add_entry(encoder, stream->key.name, payload_list_kind(&stream->key), ORIGIN_KEY);
    add_entry(encoder, "seqd_length", LIST_OF_INT64, ORIGIN_LENGTH);
    add_entry(encoder, "seqd_session", LIST_OF_INT64, ORIGIN_SESSION);
    add_entry(encoder, "seqd_part", LIST_OF_INT64, ORIGIN_PART);
    add_entry(encoder, "seqd_closed_by", LIST_OF_BYTES, ORIGIN_CLOSED_BY);
    if (is_live)
        add_entry(encoder, "seqd_request", LIST_OF_BYTES, ORIGIN_REQUEST);
    if (stream_has_window(stream))
        add_entry(encoder, "seqd_overlap", LIST_OF_INT64, ORIGIN_OVERLAP);
    add_constant(encoder, "seqd_schema_version", &(int64_t){(int64_t)stream->version}, 1);
    qsort(encoder->context, encoder->context_count, sizeof *encoder->context, compare_entries);
}

static struct list_entry make_list(const struct feature *feature)
{
    enum list_kind kind = payload_list_kind(feature);
    uint32_t packing = kind == LIST_OF_BYTES ? 0 : 2;
    const uint8_t head[] = {proto_tag(1, PROTO_SIZED), (uint8_t)(packing + 2),
                            proto_tag(kind, PROTO_SIZED), (uint8_t)packing};
    return (struct list_entry){.name = slice_of_text(feature->name),
                               .kind = kind,
                               .short_head = u32_get(head),
                               .short_head_size = 3 + packing};
}

static struct encoder *make_encoder(const struct stream *stream, bool is_live)
{
    struct encoder *encoder = alloc_zeroed(1, sizeof *encoder);
    encoder->is_flat = stream->output.is_flat;
    encoder->list_count = stream->step_count;
    encoder->lists = alloc_zeroed(stream->step_count, sizeof *encoder->lists);
    for (size_t i = 0; i < stream->step_count; i++)
        encoder->lists[i] = make_list(&stream->steps[i]);
    lay_out_context(encoder, stream, is_live);
    return encoder;
}

struct encoder *encoder_new(const struct stream *stream)
{
    return make_encoder(stream, false);
}

struct encoder *encoder_new_for_live(const struct stream *stream)
{
    return make_encoder(stream, true);
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t i = 0; i < encoder->context_count; i++) {
        free(encoder->context[i].name);
        buffer_free(&encoder->context[i].generated);
    }
    for (size_t i = 0; i < encoder->list_count; i++)
        buffer_free(&encoder->lists[i].lengths);
    free(encoder->context);
    free(encoder->lists);
    free(encoder);
}

uint64_t encoder_overhead_bytes(const struct stream *stream)
{
    struct encoder *encoder = encoder_new(stream);
    uint64_t bytes = RECORD_FIXED_BYTES;
    for (size_t i = 0; i < encoder->context_count; i++) {
        const struct context_entry *entry = &encoder->context[i];
        bytes += ENTRY_FIXED_BYTES + entry->name_size + entry->generated.size +
                 (entry->declared ? entry->declared->default_payload.size : 0);
    }
    for (size_t i = 0; !encoder->is_flat && i < encoder->list_count; i++)
        bytes += ENTRY_FIXED_BYTES + encoder->lists[i].name.size;
    encoder_free(encoder);
    return bytes;
}

static struct slice make_number(struct context_entry *entry, uint64_t number)
{
    entry->generated.size = 0;
    buffer_add_varint(&entry->generated, number);
    return buffer_slice(&entry->generated);
}

static struct slice make_text(struct context_entry *entry, struct slice text)
{
    entry->generated.size = 0;
    proto_add_bytes(&entry->generated, LIST_VALUE_FIELD, text);
    return buffer_slice(&entry->generated);
}

/* The two's complement bits of an int64 that a decoder has already checked. */
static uint64_t parse_key(struct slice key)
{
    bool is_negative = key.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = is_negative; i < key.size; i++)
        magnitude = magnitude * 10 + (uint64_t)(key.data[i] - '0');
    return is_negative ? -magnitude : magnitude;
}

static struct slice take_declared(const struct feature *feature, const uint8_t **at,
                                  struct slice row)
{
    struct slice cell = row_take_context_cell(at, row.size ? row.data + row.size : row.data);
    return cell.data || !feature->has_default ? cell : buffer_slice(&feature->default_payload);
}

/* Declared features have the same order among the entries as in the row, so `at` only advances. */
static struct slice find_payload(struct context_entry *entry, const struct sequence *sequence,
                                 const uint8_t **at)
{
    switch (entry->origin) {
    case ORIGIN_DECLARED:
        return take_declared(entry->declared, at, sequence->context);
    case ORIGIN_KEY:
        return entry->kind == LIST_OF_BYTES ? make_text(entry, sequence->key)
                                            : make_number(entry, parse_key(sequence->key));
    case ORIGIN_LENGTH:
        return make_number(entry, sequence->step_count);
    case ORIGIN_SESSION:
        return make_number(entry, (uint64_t)sequence->session);
    case ORIGIN_PART:
        return make_number(entry, sequence->part);
    case ORIGIN_CLOSED_BY:
        return make_text(entry, slice_of_text(close_reason_name(sequence->closed_by)));
    case ORIGIN_REQUEST:
        return sequence->request.data ? make_text(entry, sequence->request) : sequence->request;
    case ORIGIN_OVERLAP:
        return make_number(entry, sequence->overlap);
    case ORIGIN_PADDING:
        return make_number(entry, sequence->padding);
    case ORIGIN_STEPS: /* only its size: the bytes are copied later */
        return slice_of("", entry->list->size);
    case ORIGIN_LENGTHS:
        return buffer_slice(&entry->list->lengths);
    case ORIGIN_CONSTANT:
        break;
    }
    return buffer_slice(&entry->generated);
}

static inline bool is_packed(enum list_kind kind, size_t payload_size)
{
    return kind != LIST_OF_BYTES && payload_size > 0;
}

static inline size_t list_size(enum list_kind kind, size_t payload_size)
{
    return is_packed(kind, payload_size) ? proto_field_size(payload_size) : payload_size;
}

/* The size of a field that holds a Feature. */
static inline size_t feature_field_size(enum list_kind kind, size_t payload_size)
{
    return proto_field_size(proto_field_size(list_size(kind, payload_size)));
}

/* Whether the cell at `at` has a payload, and all lengths around that take one byte. */
ALWAYS_INLINE bool is_short_cell(const uint8_t *at)
{
    return LIKELY(*at >= 1 && *at <= ENCODER_SHORT_PAYLOAD_MAX);
}

/* Counts the cell at `at` in its list, and returns the next cell. */
ALWAYS_INLINE const uint8_t *measure_cell(struct list_entry *list, const uint8_t *at)
{
    if (is_short_cell(at)) {
        size_t size = 1 + (size_t)*at;
        list->size += list->short_head_size + size;
        return at + size;
    }
    list->size += feature_field_size(list->kind, row_take_cell(&at).size);
    return at;
}

static size_t context_entry_size(const struct context_entry *entry)
{
    return proto_field_size(entry->name_size) +
           feature_field_size(entry->kind, entry->payload.size);
}

static size_t list_entry_size(const struct list_entry *list)
{
    return proto_field_size(list->name.size) + proto_field_size(list->size);
}

static size_t measure_context(struct encoder *encoder, const struct sequence *sequence)
{
    const uint8_t *at = sequence->context.data;
    size_t size = 0;
    for (size_t i = 0; i < encoder->context_count; i++) {
        struct context_entry *entry = &encoder->context[i];
        entry->payload = find_payload(entry, sequence, &at);
        if (entry->payload.data)
            size += proto_field_size(context_entry_size(entry));
    }
    return size;
}

static size_t measure_lists(struct encoder *encoder, const struct sequence *sequence)
{
    struct list_entry *first = encoder->lists, *end = first + encoder->list_count;
    for (struct list_entry *list = first; list < end; list++)
        list->size = 0;
    for (size_t step = 0, count = sequence->step_count; step < count; step++) {
        const uint8_t *at = sequence->steps[step];
        for (struct list_entry *list = first; list < end; list++)
            at = measure_cell(list, at);
    }
    size_t size = 0;
    for (const struct list_entry *list = first; list < end; list++)
        size += proto_field_size(list_entry_size(list));
    return size;
}

static void measure_flat_lists(struct encoder *encoder, const struct sequence *sequence)
{
    struct list_entry *first = encoder->lists, *end = first + encoder->list_count;
    for (struct list_entry *list = first; list < end; list++)
        list->size = list->lengths.size = 0;
    for (size_t step = 0; step < sequence->step_count; step++) {
        const uint8_t *at = sequence->steps[step];
        for (struct list_entry *list = first; list < end; list++) {
            struct slice cell = row_take_cell(&at);
            list->size += cell.size;
            if (list->has_lengths)
                buffer_add_varint(&list->lengths, payload_count(list->kind, cell));
        }
    }
}

/* All of a Feature that comes before its payload. */
static uint8_t *put_feature_header(uint8_t *to, unsigned number, enum list_kind kind,
                                   size_t payload_size)
{
    size_t size = list_size(kind, payload_size);
    to = proto_put_header(proto_put_header(to, number, proto_field_size(size)), kind, size);
    return is_packed(kind, payload_size) ? proto_put_header(to, LIST_VALUE_FIELD, payload_size)
                                         : to;
}

static uint8_t *put_feature(uint8_t *to, unsigned number, enum list_kind kind, struct slice payload)
{
    return slice_put(put_feature_header(to, number, kind, payload.size), payload);
}

/* Adds the next cell of each step to the list, and moves the steps on. A short cell is copied
 * whole, since its size is also the innermost length:
 *
 *   numbers   0a  size + 4  kind  size + 2  0a  | size  payload
 *   bytes     0a  size + 2  kind                | size  payload
 *
 * The first four bytes are one word: the list's `short_head`, with the size added to two of them.
 * In a list of bytes, the cell then overwrites what came after the third. */
static void put_cells(struct list_entry *list, const uint8_t **steps, size_t count)
{
    const uint32_t head = list->short_head;
    const size_t head_size = list->short_head_size;
    uint8_t *to = list->to;
    for (const uint8_t **step = steps; step < steps + count; step++) {
        const uint8_t *at = *step;
        if (!is_short_cell(at)) {
            to = put_feature(to, 1, list->kind, row_take_cell(step));
            continue;
        }
        uint32_t size = *at;
        *step = at + 1 + size;
        *u32_put(to, head + size * (1 << 8 | 1 << 24)) = proto_tag(LIST_VALUE_FIELD, PROTO_SIZED);
        to = slice_put_short(to + head_size, slice_of(at, 1 + size));
    }
    list->to = to;
}

void encoder_add_feature(struct buffer *to, unsigned number, enum list_kind kind,
                         struct slice payload)
{
    if (kind == LIST_NONE) {
        proto_add_header(to, number, 0);
        return;
    }
    uint8_t *start = buffer_reserve(to, feature_field_size(kind, payload.size));
    buffer_commit(to, put_feature(start, number, kind, payload));
}

static inline uint8_t *put_entry_start(uint8_t *to, size_t entry_size, struct slice name)
{
    return slice_put_short(proto_put_header(proto_put_header(to, 1, entry_size), 1, name.size),
                           name);
}

static uint8_t *put_context(uint8_t *to, const struct encoder *encoder)
{
    for (size_t i = 0; i < encoder->context_count; i++) {
        const struct context_entry *entry = &encoder->context[i];
        if (!entry->payload.data)
            continue;
        to =
            put_entry_start(to, context_entry_size(entry), slice_of(entry->name, entry->name_size));
        if (entry->origin == ORIGIN_STEPS) {
            entry->list->to = put_feature_header(to, 2, entry->kind, entry->payload.size);
            to = entry->list->to + entry->payload.size;
        } else {
            to = put_feature(to, 2, entry->kind, entry->payload);
        }
    }
    return to;
}

static uint8_t *put_lists(uint8_t *to, struct encoder *encoder, const struct sequence *sequence)
{
    struct list_entry *first = encoder->lists, *end = first + encoder->list_count;
    for (struct list_entry *list = first; list < end; list++) {
        to = put_entry_start(to, list_entry_size(list), list->name);
        list->to = proto_put_header(to, 2, list->size);
        to = list->to + list->size;
    }
    for (size_t done = 0; done < sequence->step_count; done += STEPS_AT_ONCE) {
        const uint8_t *steps[STEPS_AT_ONCE];
        size_t count = MIN(sequence->step_count - done, STEPS_AT_ONCE);
        memcpy(steps, sequence->steps + done, count * sizeof *steps);
        for (struct list_entry *list = first; list < end; list++)
            put_cells(list, steps, count);
    }
    return to;
}

static void add_flat(struct encoder *encoder, const struct sequence *sequence, struct buffer *to)
{
    measure_flat_lists(encoder, sequence);
    size_t size = measure_context(encoder, sequence);
    uint8_t *start = buffer_reserve(to, proto_field_size(size));
    buffer_commit(to, put_context(proto_put_header(start, 1, size), encoder));

    struct list_entry *first = encoder->lists, *end = first + encoder->list_count;
    for (size_t step = 0; step < sequence->step_count; step++) {
        const uint8_t *at = sequence->steps[step];
        for (struct list_entry *list = first; list < end; list++)
            list->to = slice_put_short(list->to, row_take_cell(&at));
    }
}

static void add_nested(struct encoder *encoder, const struct sequence *sequence, struct buffer *to)
{
    size_t context_size = measure_context(encoder, sequence);
    size_t lists_size = measure_lists(encoder, sequence);
    size_t size = proto_field_size(context_size) + proto_field_size(lists_size);

    uint8_t *start = buffer_reserve(to, size);
    slice_prefetch(slice_of(start, size), PREFETCH_BYTES);
    uint8_t *end = put_context(proto_put_header(start, 1, context_size), encoder);
    end = put_lists(proto_put_header(end, 2, lists_size), encoder, sequence);
    assert(end == start + size);
    buffer_commit(to, end);
}

void encoder_add(struct encoder *encoder, const struct sequence *sequence, struct buffer *to)
{
    (encoder->is_flat ? add_flat : add_nested)(encoder, sequence, to);
}
