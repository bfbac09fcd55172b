#include "tools/spec/outline.h"

#include "util/alloc.h"

/* The payload of one empty string. */
#define EMPTY_TEXT slice_of("\x0a\x00", 2)

/* Takes `name`. The result is a scalar, and is valid until the next one is added. */
static struct outline_feature *add(struct outline_section *section, char *name, enum list_kind kind)
{
    section->features =
        alloc_resize(section->features, section->count + 1, sizeof *section->features);
    struct outline_feature *added = &section->features[section->count++];
    *added = (struct outline_feature){.kind = kind, .width = 1, .is_in_every_version = true};
    added->name = name;
    return added;
}

static void set_default(struct outline_feature *feature, struct slice payload)
{
    feature->has_default = true;
    buffer_add_slice(&feature->default_payload, payload);
}

static void add_declared(struct outline_section *section, const struct feature *feature)
{
    struct outline_feature *added =
        add(section, alloc_text(feature->name), payload_list_kind(feature));
    added->rank = feature->rank;
    memcpy(added->shape, feature->shape, sizeof added->shape);
    added->width = feature->width;
    added->is_ragged = feature->is_ragged;
    if (feature->has_default)
        set_default(added, buffer_slice(&feature->default_payload));
}

/* What seqd adds always has a default, because other writers' records lack it. */
static void add_number(struct outline_section *context, char *name, int64_t number)
{
    struct outline_feature *added = add(context, name, LIST_OF_INT64);
    added->has_default = true;
    buffer_add_varint(&added->default_payload, (uint64_t)number);
}

static void add_dims(struct outline_section *context, const struct feature *feature)
{
    for (size_t i = 0; i < feature->rank && feature->dims[i]; i++)
        add_number(context, alloc_text(feature->dims[i]), feature->shape[i]);
}

static void add_step_shape(struct outline_section *context, const struct feature *feature)
{
    add_dims(context, feature);
    if (feature->rank < 2 || feature->dims[0])
        return;
    struct outline_feature *added =
        add(context, alloc_format("%s_shape", feature->name), LIST_OF_INT64);
    added->rank = 1;
    added->shape[0] = (int64_t)feature->rank;
    added->width = feature->rank;
    added->has_default = true;
    for (size_t i = 0; i < feature->rank; i++)
        buffer_add_varint(&added->default_payload, (uint64_t)feature->shape[i]);
}

static void add_identity(struct outline_section *context, const struct feature *key)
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

static struct outline outline_of_version(const struct stream *stream)
{
    struct outline outline = {0};
    for (size_t i = 0; i < stream->context_count; i++) {
        add_declared(&outline.context, &stream->context[i]);
        add_dims(&outline.context, &stream->context[i]);
    }
    for (size_t i = 0; i < stream->step_count; i++) {
        add_declared(&outline.steps, &stream->steps[i]);
        add_step_shape(&outline.context, &stream->steps[i]);
    }
    const struct audio *audio = &stream->audio;
    if (audio->feature) {
        add_number(&outline.context, alloc_format("%s_padding", audio->feature->name), 0);
        add_number(&outline.context, alloc_format("%s_sample_rate", audio->feature->name),
                   (int64_t)audio->sample_rate);
    }
    add_identity(&outline.context, &stream->key);
    return outline;
}

static const struct outline_feature *find_same(const struct outline_section *section,
                                               const struct outline_feature *feature)
{
    for (size_t i = 0; i < section->count; i++) {
        const struct outline_feature *other = &section->features[i];
        if (strcmp(other->name, feature->name) == 0 && other->kind == feature->kind &&
            other->width == feature->width)
            return other;
    }
    return NULL;
}

static void learn_from(struct outline_section *section, const struct outline_section *earlier)
{
    for (size_t i = 0; i < section->count; i++) {
        struct outline_feature *feature = &section->features[i];
        const struct outline_feature *was = find_same(earlier, feature);
        if (!was)
            feature->is_in_every_version = false;
        else if (was->has_default && !feature->has_default)
            set_default(feature, buffer_slice(&was->default_payload));
    }
}

struct outline outline_make(const struct lineage *lineage)
{
    struct outline outline = outline_of_version(lineage_latest(lineage));
    outline.lineage = lineage;
    for (size_t i = lineage->count - 1; i-- > 0;) {
        struct outline earlier = outline_of_version(lineage->versions[i]);
        learn_from(&outline.context, &earlier.context);
        learn_from(&outline.steps, &earlier.steps);
        outline_release(&earlier);
    }
    return outline;
}

static void release_section(struct outline_section *section)
{
    for (size_t i = 0; i < section->count; i++) {
        free(section->features[i].name);
        buffer_free(&section->features[i].default_payload);
    }
    free(section->features);
}

void outline_release(struct outline *outline)
{
    release_section(&outline->context);
    release_section(&outline->steps);
    *outline = (struct outline){0};
}
