#include "record/example.h"

#include "util/alloc.h"
#include "util/text.h"

static bool is_known(const ProtobufCMessage *message)
{
    return message->n_unknown_fields == 0;
}

/* The three kinds of list share a union, and each starts with its `base`. */
static bool feature_is_known(const Tf__Feature *feature)
{
    return is_known(&feature->base) && (feature->kind_case == TF__FEATURE__KIND__NOT_SET ||
                                        is_known((const ProtobufCMessage *)feature->bytes_list));
}

static bool add_column(struct columns *columns, ProtobufCBinaryData key,
                       Tf__Feature *const *features, size_t count)
{
    columns->items[columns->count] =
        (struct column){example_slice(key), features, count, columns->count};
    columns->count++;
    for (size_t i = 0; i < count; i++)
        if (!feature_is_known(features[i]))
            return false;
    return text_is_utf8(example_slice(key));
}

/* An entry with no value is refused: a message that wraps Examples parses into such entries. */
static bool collect_context(struct columns *columns, const Tf__Features *context)
{
    columns->items = alloc_zeroed(context->n_feature, sizeof *columns->items);
    for (size_t i = 0; i < context->n_feature; i++) {
        const Tf__Features__Entry *entry = context->feature[i];
        if (!is_known(&entry->base) || !entry->value ||
            !add_column(columns, entry->key, &entry->value, 1))
            return false;
    }
    return is_known(&context->base);
}

static bool collect_lists(struct columns *columns, const Tf__FeatureLists *lists)
{
    columns->items = alloc_zeroed(lists->n_feature_list, sizeof *columns->items);
    for (size_t i = 0; i < lists->n_feature_list; i++) {
        const Tf__FeatureLists__Entry *entry = lists->feature_list[i];
        if (!is_known(&entry->base) || !entry->value || !is_known(&entry->value->base) ||
            !add_column(columns, entry->key, entry->value->feature, entry->value->n_feature))
            return false;
    }
    return is_known(&lists->base);
}

static int compare_names(const void *left, const void *right)
{
    return slice_compare(((const struct column *)left)->name, ((const struct column *)right)->name);
}

static int compare_columns(const void *left, const void *right)
{
    const struct column *a = left, *b = right;
    int order = compare_names(a, b);
    return order != 0 ? order : (a->position > b->position) - (a->position < b->position);
}

static void sort_columns(struct columns *columns)
{
    if (columns->count < 2)
        return;
    qsort(columns->items, columns->count, sizeof *columns->items, compare_columns);
    size_t last = 0;
    for (size_t i = 1; i < columns->count; i++) {
        if (!slice_equal(columns->items[last].name, columns->items[i].name))
            last++;
        columns->items[last] = columns->items[i];
    }
    columns->count = last + 1;
}

bool example_parse(struct example *example, struct slice bytes, struct error *error)
{
    Tf__SequenceExample *message = tf__sequence_example__unpack(NULL, bytes.size, bytes.data);
    *example = (struct example){.message = message};
    if (!message || !is_known(&message->base) ||
        (message->context && !collect_context(&example->context, message->context)) ||
        (message->feature_lists && !collect_lists(&example->lists, message->feature_lists))) {
        example_release(example);
        return error_set(error, "it holds another kind of message, not a tf.train.Example or "
                                "SequenceExample");
    }
    example->is_sequence = message->feature_lists != NULL;
    sort_columns(&example->context);
    sort_columns(&example->lists);
    return true;
}

void example_release(struct example *example)
{
    free(example->context.items);
    free(example->lists.items);
    tf__sequence_example__free_unpacked(example->message, NULL);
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
    const Tf__Feature *feature = column ? column->features[0] : NULL;
    if (!feature || feature->kind_case != TF__FEATURE__KIND_INT64_LIST ||
        feature->int64_list->n_value != 1)
        return false;
    *value = feature->int64_list->value[0];
    return true;
}

size_t example_value_count(const Tf__Feature *feature)
{
    switch (feature->kind_case) {
    case TF__FEATURE__KIND_BYTES_LIST:
        return feature->bytes_list->n_value;
    case TF__FEATURE__KIND_FLOAT_LIST:
        return feature->float_list->n_value;
    case TF__FEATURE__KIND_INT64_LIST:
        return feature->int64_list->n_value;
    default:
        return 0;
    }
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
