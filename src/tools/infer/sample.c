#include "tools/infer/sample.h"

#include "util/alloc.h"

void sample_init(struct sample *sample)
{
    *sample = (struct sample){.traits.item_size = sizeof(struct trait)};
}

void sample_release(struct sample *sample)
{
    for (size_t i = 0; i < sample->traits.count; i++) {
        free(sample_trait(sample, i)->path);
        buffer_free(&sample_trait(sample, i)->entries);
    }
    intern_table_release(&sample->traits);
    buffer_free(&sample->rows);
    buffer_free(&sample->atoms);
    buffer_free(&sample->texts);
    free(sample->steps_at);
}

bool sample_is_full(struct sample *sample)
{
    size_t bytes = intern_table_size(&sample->traits) + sample->rows.size + sample->atoms.size +
                   sample->texts.size + sample->entry_count * sizeof(struct sample_entry);
    bool is_full = bytes > sample->limit_bytes;
    sample->is_partial |= is_full;
    return is_full;
}

uint32_t sample_add_row(struct sample *sample, enum row_kind kind)
{
    struct sample_row row = {.kind = kind, .file = sample->file};
    buffer_add(&sample->rows, &row, sizeof row);
    return sample_row_count(sample) - 1;
}

struct trait *sample_trait_at(struct sample *sample, struct slice path)
{
    struct trait *trait = intern_table_find(&sample->traits, path);
    if (trait)
        return trait;
    trait = intern_table_add(&sample->traits, path);
    trait->path = alloc_format("%.*s", SLICE_PRINTF(path));
    trait->is_nameless =
        path.size == 0 || strlen(trait->path) < path.size || slice_is(path, FEATURE_FROM_RECEIVED);
    return trait;
}

void sample_add_atom(struct sample *sample, enum atom_kind kind, struct slice text)
{
    struct atom atom = {sample->texts.size, (uint32_t)text.size, kind};
    buffer_add(&sample->atoms, &atom, sizeof atom);
    buffer_add_slice(&sample->texts, text);
}

static bool merge_shape(struct trait *trait, const struct shape *shape)
{
    struct shape *known = &trait->shape;
    if (shape->rank == 1 && shape->sizes[0] == 0) {
        trait->has_empty_list = true;
    } else if (!trait->has_shape) {
        trait->has_shape = true;
        *known = *shape;
    } else if (known->rank != shape->rank) {
        return false;
    }
    for (size_t i = 1; i < shape->rank; i++)
        if (shape->sizes[i] != known->sizes[i] || shape->sizes[i] == 0)
            return false;
    if (known->rank > 0 && (trait->has_empty_list || known->sizes[0] != shape->sizes[0]))
        known->sizes[0] = -1;
    return !(trait->has_empty_list && trait->has_shape && known->rank == 0);
}

void sample_add_entry(struct sample *sample, struct trait *trait, uint32_t row, uint32_t first_atom,
                      const struct shape *shape)
{
    /* Of two equal keys in an object, the last wins. */
    size_t count = trait_entry_count(trait);
    if (count > 0 && trait_entry(trait, count - 1)->row == row)
        trait->entries.size -= sizeof(struct sample_entry);
    struct sample_entry entry = {row, first_atom, sample_atom_count(sample) - first_atom};
    buffer_add(&trait->entries, &entry, sizeof entry);
    sample->entry_count++;
    trait->is_beside_steps |= sample_row(sample, row)->kind == ROW_HEAD;
    trait->is_within_steps |= sample_row(sample, row)->kind == ROW_STEP;
    if (!merge_shape(trait, shape))
        trait->flaw = "its values have no shape in common";
}

const struct atom *atom_walk_next(struct atom_walk *walk)
{
    for (; walk->entry < trait_entry_count(walk->trait); walk->entry++, walk->within = 0) {
        const struct sample_entry *entry = trait_entry(walk->trait, walk->entry);
        if (walk->within < entry->atom_count)
            return sample_atom(walk->sample, entry->first_atom + walk->within++);
    }
    return NULL;
}
