#include "ingest/proto_skip.h"

#include "ingest/proto_cell.h"
#include "ingest/skip_rules.h"

/* A rule, and the feature that it names or NULL. */
struct named_rule {
    const struct match_rule *rule;
    const struct feature *feature;
};

static bool reads_only(const struct feature *feature, const char *field)
{
    return feature->rank == 0 && feature->from_count == 1 && strcmp(feature->from[0], field) == 0;
}

static bool is_about_key(const struct stream *stream, struct named_rule named)
{
    const struct feature *key = &stream->key;
    if (!named.feature)
        return reads_only(key, named.rule->name);
    return named.feature == key ||
           (key->from_count == 1 && reads_only(named.feature, key->from[0]));
}

/* A Column has its feature's name, so a rule on a field also applies to a feature that reads it. */
static bool is_about_column(const struct stream *stream, struct named_rule named, struct slice name)
{
    if (slice_is(name, named.rule->name))
        return true;
    const struct feature *reader = features_find(stream->steps, stream->step_count, name);
    if (!reader)
        reader = features_find(stream->context, stream->context_count, name);
    return !named.feature && reader && reads_only(reader, named.rule->name);
}

/* A Column that lacks one value for each step matches nothing, and is refused later. */
static bool find_column(const struct stream *stream, struct named_rule named,
                        const struct chunk *chunk, unsigned list, struct chunk_column *column)
{
    uint64_t count = list == CHUNK_COLUMNS ? chunk->steps : 1;
    for (struct cursor from = cursor_of(chunk->message); chunk_next_column(&from, list, column);)
        if (is_about_column(stream, named, column->name))
            return count > 0 && column->count == count && !column->is_mixed &&
                   column->kind != COLUMN_PCM16;
    return false;
}

static bool next_matches(struct named_rule named, struct chunk_values *values)
{
    struct number_text digits;
    struct value value = proto_cell_take_as_text(values, &digits);
    return skip_rule_matches(named.rule, named.feature, &value);
}

static bool matches_head(const struct stream *stream, struct named_rule named,
                         const struct chunk *chunk)
{
    struct chunk_column column;
    if (find_column(stream, named, chunk, CHUNK_CONTEXT, &column)) {
        struct chunk_values values = chunk_values_of(&column, column.kind);
        return next_matches(named, &values);
    }
    return is_about_key(stream, named) &&
           skip_rule_matches(named.rule, named.feature,
                             &(struct value){chunk->session, VALUE_TEXT, 0});
}

static void mark_steps(struct named_rule named, const struct chunk_column *column, uint8_t *marks,
                       struct step_mask *mask)
{
    struct chunk_values values = chunk_values_of(column, column->kind);
    for (size_t step = 0; step < column->count; step++) {
        if (next_matches(named, &values) && !marks[step]) {
            marks[step] = true;
            mask->skipped_count++;
        }
    }
}

bool proto_skip_mark(const struct stream *stream, const struct chunk *chunk,
                     struct reservation *reservation, struct scratch *scratch,
                     struct step_mask *mask)
{
    struct buffer *marks = &scratch->payload;
    marks->size = 0;
    for (size_t i = 0; i < stream->skip.count && !mask->skips_chunk; i++) {
        const struct match_rule *rule = &stream->skip.items[i];
        struct named_rule named = {rule, stream_find_key_or_feature(stream, rule->name)};
        struct chunk_column column;
        mask->skips_chunk = matches_head(stream, named, chunk);
        if (mask->skips_chunk || !find_column(stream, named, chunk, CHUNK_COLUMNS, &column))
            continue;
        if (!mask->is_skipped) {
            if (!scratch_make_room(reservation, marks, column.count))
                return false;
            mask->is_skipped = memset(marks->data, 0, column.count);
        }
        mark_steps(named, &column, marks->data, mask);
        mask->skips_chunk = mask->skipped_count == mask->sent_count;
    }
    return true;
}
