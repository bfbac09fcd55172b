#include "tools/spec/tfmd.h"

#include <inttypes.h>

#include "util/alloc.h"

/* TFX looks for a SequenceExample's feature lists in the struct feature of this name. */
#define SEQUENCE_FEATURE "##SEQUENCE##"
#define NESTED "    "

static void open_feature(struct buffer *to, const char *indent,
                         const struct reader_feature *feature)
{
    static const char *const types[] = {
        [LIST_OF_BYTES] = "BYTES", [LIST_OF_FLOAT] = "FLOAT", [LIST_OF_INT64] = "INT"};
    buffer_format(to, "%sfeature {\n", indent);
    buffer_format(to, "%s  name: \"%s\"\n", indent, feature->name);
    buffer_format(to, "%s  type: %s\n", indent, types[feature->kind]);
    if (feature->is_in_every_version)
        buffer_format(to, "%s  presence { min_fraction: 1 }\n", indent);
}

/* A count of 0 stands for any. */
static void add_value_count(struct buffer *to, uint64_t count)
{
    if (count == 0)
        buffer_add_text(to, "value_count { min: 0 }");
    else
        buffer_format(to, "value_count { min: %" PRIu64 " max: %" PRIu64 " }", count, count);
}

static uint64_t fixed_width(const struct reader_feature *feature)
{
    return feature->is_ragged ? 0 : feature->width;
}

/* Unless `steps` is 0, it is a first dimension. */
static void add_shape(struct buffer *to, const struct reader_feature *feature, uint64_t steps)
{
    buffer_add_text(to, "shape {");
    if (steps > 0)
        buffer_format(to, " dim { size: %" PRIu64 " }", steps);
    for (size_t i = 0; i < feature->rank; i++)
        buffer_format(to, " dim { size: %" PRId64 " }", feature->shape[i]);
    buffer_add_text(to, " }");
}

static void add_context(struct buffer *to, const struct reader_feature *feature)
{
    open_feature(to, "", feature);
    buffer_add_text(to, "  ");
    /* A shape means a FixedLenFeature, which fails on a record that lacks it. */
    if (feature->is_in_every_version && !feature->is_ragged)
        add_shape(to, feature, 0);
    else
        add_value_count(to, fixed_width(feature));
    buffer_add_text(to, "\n}\n");
}

static void add_sequence(struct buffer *to, const struct reader_section *steps, uint64_t window)
{
    buffer_add_text(to, "feature {\n  name: \"" SEQUENCE_FEATURE "\"\n  type: STRUCT\n"
                        "  struct_domain {\n");
    for (size_t i = 0; i < steps->count; i++) {
        open_feature(to, NESTED, &steps->features[i]);
        /* The steps of a record, and then the values of a step. */
        buffer_add_text(to, NESTED "  value_counts { ");
        add_value_count(to, window);
        buffer_add_byte(to, ' ');
        add_value_count(to, fixed_width(&steps->features[i]));
        buffer_add_text(to, " }\n" NESTED "}\n");
    }
    buffer_add_text(to, "  }\n}\n");
}

static void add_list(struct buffer *to, const struct reader_feature *feature, uint64_t window)
{
    open_feature(to, "", feature);
    buffer_add_text(to, "  ");
    if (window > 0 && feature->is_in_every_version && !feature->is_ragged)
        add_shape(to, feature, window);
    else
        add_value_count(to, window * fixed_width(feature));
    buffer_add_text(to, "\n}\n");
}

static void add_flat(struct buffer *to, const struct reader_feature *feature, uint64_t window)
{
    add_list(to, feature, window);
    if (!feature->is_ragged)
        return;
    struct reader_feature lengths = {
        .name = alloc_format("%s_lengths", feature->name),
        .kind = LIST_OF_INT64,
        .width = 1,
        .is_in_every_version = feature->is_in_every_version,
    };
    add_list(to, &lengths, window);
    free(lengths.name);
}

void tfmd_add_schema(struct buffer *to, const struct reader_schema *schema, bool is_flat)
{
    const struct stream *stream = history_latest(schema->history);
    buffer_format(to,
                  "# proto-file: tensorflow_metadata/proto/v0/schema.proto\n"
                  "# proto-message: Schema\n"
                  "# Written by `seqd spec` for the stream %s, version %" PRIu64 ".\n\n",
                  stream->name, stream->version);
    for (size_t i = 0; i < schema->context.count; i++)
        add_context(to, &schema->context.features[i]);
    if (!is_flat)
        add_sequence(to, &schema->steps, stream->window.steps);
    for (size_t i = 0; is_flat && i < schema->steps.count; i++)
        add_flat(to, &schema->steps.features[i], stream->window.steps);
}
