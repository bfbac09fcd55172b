#include "schema/stream.h"

#include <stdlib.h>

static int compare_with_name(const void *name, const void *feature)
{
    return slice_compare(*(const struct slice *)name,
                         slice_of_text(((const struct feature *)feature)->name));
}

const struct feature *features_find(const struct feature *features, size_t count, struct slice name)
{
    return count > 0 ? bsearch(&name, features, count, sizeof *features, compare_with_name) : NULL;
}

const struct feature *stream_find_feature(const struct stream *stream, const char *name)
{
    const struct feature *feature =
        features_find(stream->context, stream->context_count, slice_of_text(name));
    return feature ? feature
                   : features_find(stream->steps, stream->step_count, slice_of_text(name));
}

const struct feature *stream_find_key_or_feature(const struct stream *stream, const char *name)
{
    return strcmp(name, stream->key.name) == 0 ? &stream->key : stream_find_feature(stream, name);
}

bool stream_orders_alike(const struct stream *a, const struct stream *b)
{
    if (!a->order_by || !b->order_by)
        return a->order_by == b->order_by;
    return strcmp(a->order_by->name, b->order_by->name) == 0;
}

const struct match_rule *match_rules_find(const struct match_rules *rules, struct slice name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (slice_is(name, rules->items[i].name))
            return &rules->items[i];
    return NULL;
}

static void free_features(struct feature *features, size_t count)
{
    for (size_t i = 0; i < count; i++)
        feature_release(&features[i]);
    free(features);
}

static void free_match_rules(struct match_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        names_free(&(struct names){rules->items[i].values, rules->items[i].value_count});
        free(rules->items[i].name);
    }
    free(rules->items);
}

static void share_default(struct feature *feature, const struct stream *earlier)
{
    const struct feature *was = stream_find_feature(earlier, feature->name);
    if (!was ||
        !slice_equal(buffer_slice(&feature->default_payload), buffer_slice(&was->default_payload)))
        return;
    buffer_free(&feature->default_payload);
    feature->default_payload = was->default_payload;
    feature->borrows_default = true;
}

void stream_share_defaults(struct stream *stream, const struct stream *earlier)
{
    for (size_t i = 0; i < stream->context_count; i++)
        share_default(&stream->context[i], earlier);
    for (size_t i = 0; i < stream->step_count; i++)
        share_default(&stream->steps[i], earlier);
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    feature_release(&stream->key);
    free_features(stream->context, stream->context_count);
    free_features(stream->steps, stream->step_count);
    free_match_rules(&stream->close.when);
    free_match_rules(&stream->skip);
    for (size_t i = 0; i < stream->output.split_count; i++)
        free(stream->output.splits[i].name);
    free(stream->output.splits);
    csv_rules_release(&stream->csv);
    access_release(&stream->access);
    free(stream->name);
    free(stream->dedupe_by);
    free(stream->steps_at);
    free(stream->source);
    free(stream->doubt);
    free(stream);
}
