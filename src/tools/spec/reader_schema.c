#include "tools/spec/reader_schema.h"

#include "util/alloc.h"

/* The payload of one empty string. */
#define EMPTY_TEXT slice_of("\x0a\x00", 2)

/* Takes ownership of `name`. The result is a scalar, valid until the next one is added. */
static struct reader_feature *add(struct reader_section *section, char *name, enum list_kind kind)
{
    section->features =
        alloc_resize(section->features, section->count + 1, sizeof *section->features);
    struct reader_feature *added = &section->features[section->count++];
    *added = (struct reader_feature){.kind = kind, .width = 1, .is_in_every_version = true};
    added->name = name;
    return added;
}

static void set_default(struct reader_feature *feature, struct slice payload)
{
    feature->has_default = true;
    buffer_add_slice(&feature->default_payload, payload);
}

static void add_declared(struct reader_section *section, const struct feature *feature)
{
    struct reader_feature *added =
        add(section, alloc_text(feature->name), payload_list_kind(feature));
    added->rank = feature->rank;
    memcpy(added->shape, feature->shape, sizeof added->shape);
    added->width = feature->width;
    added->is_ragged = feature->is_ragged;
    if (feature->has_default)
        set_default(added, buffer_slice(&feature->default_payload));
}

/* What seqd adds always has a default, because other writers' records lack it. */
static void add_number(struct reader_section *context, char *name, int64_t number)
{
    struct reader_feature *added = add(context, name, LIST_OF_INT64);
    added->has_default = true;
    buffer_add_varint(&added->default_payload, (uint64_t)number);
}

static void add_dims(struct reader_section *context, const struct feature *feature)
{
    for (size_t i = 0; i < feature->rank && feature->dims[i]; i++)
        add_number(context, alloc_text(feature->dims[i]), feature->shape[i]);
}

static void add_step_shape(struct reader_section *context, const struct feature *feature)
{
    add_dims(context, feature);
    if (feature->rank < 2 || feature->dims[0])
        return;
    struct reader_feature *added =
        add(context, alloc_format("%s_shape", feature->name), LIST_OF_INT64);
    added->rank = 1;
    added->shape[0] = (int64_t)feature->rank;
    added->width = feature->rank;
    added->has_default = true;
    for (size_t i = 0; i < feature->rank; i++)
        buffer_add_varint(&added->default_payload, (uint64_t)feature->shape[i]);
}

static void add_identity(struct reader_section *context, const struct feature *key)
{
    if (payload_list_kind(key) == LIST_OF_BYTES)
        set_default(add(context, alloc_text(key->name), LIST_OF_BYTES), EMPTY_TEXT);
    else
        add_number(context, alloc_text(key->name), 0);
    add_number(context, alloc_text("seqd_length"), 0);
    add_number(context, alloc_text("seqd_session"), 0);
    add_number(context, alloc_text("seqd_part"), 0);
    set_default(add(context, alloc_text("seqd_closed_by"), LIST_OF_BYTES), EMPTY_TEXT);
    add_number(context, alloc_text("seqd_schema_version"), 0);
}

static struct reader_schema schema_of_version(const struct stream *stream)
{
    struct reader_schema schema = {0};
    for (size_t i = 0; i < stream->context_count; i++) {
        add_declared(&schema.context, &stream->context[i]);
        add_dims(&schema.context, &stream->context[i]);
    }
    for (size_t i = 0; i < stream->step_count; i++) {
        add_declared(&schema.steps, &stream->steps[i]);
        add_step_shape(&schema.context, &stream->steps[i]);
    }
    const struct audio *audio = &stream->audio;
    if (audio->feature) {
        add_number(&schema.context, alloc_format("%s_padding", audio->feature->name), 0);
        add_number(&schema.context, alloc_format("%s_sample_rate", audio->feature->name),
                   (int64_t)audio->sample_rate);
    }
    add_identity(&schema.context, &stream->key);
    return schema;
}

static const struct reader_feature *find_same(const struct reader_section *section,
                                              const struct reader_feature *feature)
{
    for (size_t i = 0; i < section->count; i++) {
        const struct reader_feature *other = &section->features[i];
        if (strcmp(other->name, feature->name) == 0 && other->kind == feature->kind &&
            other->width == feature->width)
            return other;
    }
    return NULL;
}

static void merge_earlier(struct reader_section *section, const struct reader_section *earlier)
{
    for (size_t i = 0; i < section->count; i++) {
        struct reader_feature *feature = &section->features[i];
        const struct reader_feature *was = find_same(earlier, feature);
        if (!was)
            feature->is_in_every_version = false;
        else if (was->has_default && !feature->has_default)
            set_default(feature, buffer_slice(&was->default_payload));
    }
}

/* It stays when `window` is removed, since the earlier records still overlap. */
static void add_overlap(struct reader_section *context, const struct history *history)
{
    size_t windowed = 0;
    for (size_t i = 0; i < history->count; i++)
        windowed += stream_has_window(history->versions[i]);
    if (windowed == 0)
        return;
    add_number(context, alloc_text("seqd_overlap"), 0);
    context->features[context->count - 1].is_in_every_version = windowed == history->count;
}

struct reader_schema reader_schema_make(const struct history *history)
{
    struct reader_schema schema = schema_of_version(history_latest(history));
    schema.history = history;
    for (size_t i = history->count - 1; i-- > 0;) {
        struct reader_schema earlier = schema_of_version(history->versions[i]);
        merge_earlier(&schema.context, &earlier.context);
        merge_earlier(&schema.steps, &earlier.steps);
        reader_schema_release(&earlier);
    }
    add_overlap(&schema.context, history);
    return schema;
}

static void release_section(struct reader_section *section)
{
    for (size_t i = 0; i < section->count; i++) {
        free(section->features[i].name);
        buffer_free(&section->features[i].default_payload);
    }
    free(section->features);
}

void reader_schema_release(struct reader_schema *schema)
{
    release_section(&schema->context);
    release_section(&schema->steps);
    *schema = (struct reader_schema){0};
}
