#include "tools/infer/sample.h"

#include "ingest/end_rules.h"
#include "tools/infer/field_name.h"
#include "util/alloc.h"

void sample_init(struct sample *sample)
{
    *sample = (struct sample){.fields.item_size = sizeof(struct sample_field)};
}

void sample_release(struct sample *sample)
{
    for (size_t i = 0; i < sample->fields.count; i++) {
        free(sample_field_by_number(sample, i)->path);
        free(sample_field_by_number(sample, i)->label);
        buffer_free(&sample_field_by_number(sample, i)->entries);
    }
    for (size_t i = 0; i < sample->file; i++)
        input_copy_release(&sample->copies[i]);
    free(sample->copies);
    intern_table_release(&sample->fields);
    buffer_free(&sample->rows);
    buffer_free(&sample->scalars);
    buffer_free(&sample->texts);
    csv_rules_release(&sample->csv);
    free(sample->steps_at);
}

bool sample_is_full(struct sample *sample)
{
    size_t bytes = intern_table_size(&sample->fields) + sample->rows.size + sample->scalars.size +
                   sample->texts.size + sample->copied_bytes +
                   sample->entry_count * sizeof(struct sample_entry);
    bool is_full = bytes > sample->limit_bytes;
    sample->is_partial |= is_full;
    return is_full;
}

void sample_copy_piece(struct sample *sample, const struct input_reader *input,
                       const struct input_piece *piece)
{
    input_copy_add(&sample->copies[sample->file], input, piece);
    sample->copied_bytes += piece->text.size;
}

void sample_skip_row(struct sample *sample, uint64_t line, const struct error *cause)
{
    if (sample->bad_line > 0)
        return;
    sample->bad_line = line;
    sample->bad_row = *cause;
}

uint32_t sample_add_row(struct sample *sample, enum row_kind kind)
{
    struct sample_row row = {.kind = kind, .file = sample->file};
    buffer_add(&sample->rows, &row, sizeof row);
    return sample_row_count(sample) - 1;
}

void sample_mark_end(struct sample *sample, uint32_t row, const struct value *flag)
{
    struct sample_row *marked = sample_row(sample, row);
    struct refusal left_to_import;
    marked->has_end = value_is_given(flag);
    marked->ends = false;
    if (marked->has_end)
        end_rules_read_flag(flag, &marked->ends, &left_to_import);
}

struct sample_field *sample_field_at(struct sample *sample, struct slice path)
{
    struct sample_field *field = intern_table_find(&sample->fields, path);
    if (field)
        return field;
    field = intern_table_add(&sample->fields, path);
    field->path = alloc_text_of(path);
    field->label = field_name_without_type(field->path);
    field->is_unnameable =
        path.size == 0 || strlen(field->path) < path.size || slice_is(path, FEATURE_FROM_RECEIVED);
    return field;
}

void sample_add_scalar(struct sample *sample, enum sample_scalar_kind kind, struct slice text)
{
    struct sample_scalar scalar = {sample->texts.size, (uint32_t)text.size, kind};
    buffer_add(&sample->scalars, &scalar, sizeof scalar);
    buffer_add_slice(&sample->texts, text);
}

static bool merge_shape(struct sample_field *field, const struct shape *shape)
{
    struct shape *known = &field->shape;
    if (shape->rank == 1 && shape->sizes[0] == 0) {
        field->has_empty_list = true;
    } else if (!field->has_shape) {
        field->has_shape = true;
        *known = *shape;
    } else if (known->rank != shape->rank) {
        return false;
    }
    for (size_t i = 1; i < shape->rank; i++)
        if (shape->sizes[i] != known->sizes[i] || shape->sizes[i] == 0)
            return false;
    if (known->rank > 0 && (field->has_empty_list || known->sizes[0] != shape->sizes[0]))
        known->sizes[0] = -1;
    return !(field->has_empty_list && field->has_shape && known->rank == 0);
}

void sample_add_entry(struct sample *sample, struct sample_field *field, uint32_t row,
                      uint32_t first_scalar, const struct shape *shape)
{
    /* Of two equal keys in an object, the last wins. */
    size_t count = sample_field_entry_count(field);
    if (count > 0 && sample_field_entry(field, count - 1)->row == row)
        field->entries.size -= sizeof(struct sample_entry);
    struct sample_entry entry = {row, first_scalar, sample_scalar_count(sample) - first_scalar};
    buffer_add(&field->entries, &entry, sizeof entry);
    sample->entry_count++;
    field->is_beside_steps |= sample_row(sample, row)->kind == ROW_HEAD;
    field->is_within_steps |= sample_row(sample, row)->kind == ROW_STEP;
    if (!merge_shape(field, shape))
        field->flaw = "its values have no shape in common";
}

const struct sample_scalar *sample_walk_next(struct sample_walk *walk)
{
    for (; walk->entry < sample_field_entry_count(walk->field); walk->entry++, walk->within = 0) {
        const struct sample_entry *entry = sample_field_entry(walk->field, walk->entry);
        if (walk->within < entry->scalar_count)
            return sample_scalar_by_number(walk->sample, entry->first_scalar + walk->within++);
    }
    return NULL;
}
