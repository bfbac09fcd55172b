#include "arrow/builder.h"

#include <inttypes.h>

#include "arrow/column.h"
#include "util/alloc.h"

struct arrow_builder {
    struct arrow_settings settings;
    struct view view;
    struct arrow_column *columns;
    size_t row_count;
    size_t size;
};

struct arrow_builder *arrow_builder_new(struct arrow_settings settings)
{
    assert(settings.column_count <= settings.field_count && settings.rows_max > 0);
    struct arrow_builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->settings = settings;
    builder->columns = alloc_zeroed(settings.column_count, sizeof *builder->columns);
    for (size_t i = 0; i < settings.field_count; i++)
        view_add_feature(&builder->view, &settings.fields[i].feature, settings.fields[i].is_step);
    return builder;
}

void arrow_builder_free(struct arrow_builder *builder)
{
    for (size_t i = 0; i < builder->settings.column_count; i++)
        arrow_column_release(&builder->columns[i]);
    free(builder->columns);
    view_release(&builder->view);
    free(builder);
}

/* A later version may have features that would be left out with no word. */
static bool check_version(const struct example *example, uint64_t known, struct error *error)
{
    int64_t version;
    return !example_find_int64(example, "seqd_schema_version", &version) ||
           (uint64_t)version <= known ||
           error_set(error,
                     "it is of schema version %" PRId64 ", but the latest in _meta is %" PRIu64,
                     version, known);
}

static bool read_view(struct arrow_builder *builder, const struct example *example,
                      struct error *error)
{
    uint64_t version = builder->settings.version;
    if (version == 0)
        return view_read_loosely(&builder->view, example, error);
    return check_version(example, version, error) && view_read(&builder->view, example, error);
}

bool arrow_builder_add(struct arrow_builder *builder, const struct example *example,
                       struct error *error)
{
    if (!read_view(builder, example, error))
        return false;
    int64_t step_count = (int64_t)builder->view.step_count;
    const struct values length = {LIST_OF_INT64, 1, .integers = &step_count};
    builder->size = 0;
    for (size_t i = 0; i < builder->settings.column_count; i++) {
        struct cells cells = builder->view.features[i];
        /* Other writers' records do not state their length. */
        if (cells.is_defaulted && strcmp(cells.feature->name, "seqd_length") == 0)
            cells.items = &length;
        if (!arrow_column_add(&builder->columns[i], &cells, error))
            return false;
        builder->size += arrow_column_size(&builder->columns[i]);
    }
    builder->row_count++;
    return true;
}

bool arrow_builder_is_full(const struct arrow_builder *builder)
{
    return builder->row_count >= builder->settings.rows_max || builder->size >= ARROW_BATCH_BYTES;
}

void arrow_builder_finish(struct arrow_builder *builder, struct ArrowArray *batch)
{
    arrow_array_init(batch, builder->row_count, builder->settings.column_count);
    for (size_t i = 0; i < builder->settings.column_count; i++)
        arrow_column_finish(&builder->columns[i], &builder->view.features[i], batch->children[i]);
    builder->row_count = builder->size = 0;
}
