#include "config/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "config/keys.h"
#include "config/released_time.h"
#include "schema/number.h"
#include "schema/payload.h"
#include "schema/scalar.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/wire.h"

#define SHAPED_BYTES_MAX (64 * MIB)

static struct scalar scalar_of(const struct feature *feature, const struct node *node)
{
    static const struct {
        const char *yaml;
        enum scalar_kind kind;
        const char *text;
    } words[] = {
        {"true", SCALAR_BOOLEAN, "true"},     {"false", SCALAR_BOOLEAN, "false"},
        {".nan", SCALAR_NUMBER, "NaN"},       {".inf", SCALAR_NUMBER, "Infinity"},
        {"+.inf", SCALAR_NUMBER, "Infinity"}, {"-.inf", SCALAR_NUMBER, "-Infinity"},
    };
    struct scalar scalar = {SCALAR_TEXT, slice_of_text(node->text)};
    if (!node->is_plain || payload_list_kind(feature) == LIST_OF_BYTES)
        return scalar;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(node->text, words[i].yaml) == 0)
            return (struct scalar){words[i].kind, slice_of_text(words[i].text)};
    if (number_parse(scalar.text, &(struct number){0}))
        scalar.kind = SCALAR_NUMBER;
    return scalar;
}

bool values_copy(const struct feature *feature, const struct node *node, char ***texts,
                 size_t *count, struct error *error)
{
    if (!keys_copy_values(node, texts, count, error))
        return false;
    for (size_t i = 0; feature && i < *count; i++) {
        struct slice text = scalar_of(feature, keys_value(node, i)).text;
        free((*texts)[i]);
        (*texts)[i] = alloc_text_of(text);
    }
    return true;
}

/* In an event, a time of 0 is a mistake. In the config it is the usual way to say "unknown". */
static bool is_zero_time(const struct feature *feature, const struct node *node)
{
    return feature->type == FEATURE_TIMESTAMP && strcmp(node->text, "0") == 0;
}

static bool encode_zero_time(const struct feature *feature, struct buffer *payload,
                             struct error *error)
{
    if ((feature->min.is_set && feature->min.integer > 0) ||
        (feature->max.is_set && feature->max.integer < 0))
        return error_set(error, "0 lies outside min and max");
    buffer_add_varint(payload, 0);
    return true;
}

/* A stored config does not say which release wrote it. So it is read as 0.1.0 read it, where that
 * could, and a user's config is refused if that would give another time than an event gets. */
static bool convert_time(const struct feature *feature, const struct node *node, int64_t *value_us,
                         struct error *error)
{
    struct scalar scalar = scalar_of(feature, node);
    int64_t released_us;
    bool was_read = released_time_read(feature, scalar, &released_us);
    if (was_read && node_is_stored(node)) {
        *value_us = released_us;
        return true;
    }
    if (!scalar_to_timestamp(feature, scalar, value_us, error))
        return false;
    return !was_read || released_us == *value_us ||
           error_set(error, "seqd 0.1.0 read this as another time; write it in ISO 8601, as in %s",
                     clock_format(MAX(*value_us, 0) / 1000).text);
}

static bool encode_time(const struct feature *feature, const struct node *node,
                        struct buffer *payload, struct error *error)
{
    if (is_zero_time(feature, node))
        return encode_zero_time(feature, payload, error);
    int64_t value_us;
    return convert_time(feature, node, &value_us, error) &&
           scalar_add_integer(feature, scalar_of(feature, node), value_us, payload, error);
}

bool value_encode(const struct feature *feature, const struct node *node, struct buffer *payload,
                  struct error *error)
{
    if (node->kind != NODE_SCALAR)
        return node_expected(node, "one value", error);
    bool encoded = feature->type == FEATURE_TIMESTAMP
                       ? encode_time(feature, node, payload, error)
                       : scalar_encode(feature, scalar_of(feature, node), payload, error);
    return encoded || node_blame(node, error);
}

/* Each round doubles what is there, since every stored version of a stream is read at each reload.
 */
static void add_copies(struct buffer *to, struct slice value, size_t count)
{
    size_t size = value.size * count;
    uint8_t *start = buffer_reserve(to, size);
    slice_put(start, value);
    for (size_t done = value.size; done < size; done *= 2)
        memcpy(start + done, start, MIN(done, size - done));
    buffer_commit(to, start + size);
}

static bool encode_repeated(const struct feature *feature, const struct node *node,
                            struct buffer *payload, struct error *error)
{
    struct buffer one = {0};
    bool encoded = value_encode(feature, node, &one, error);
    if (encoded && one.size * feature->width > SHAPED_BYTES_MAX)
        encoded = node_fail(node, error, "this fills more than 64MiB; use a smaller shape");
    if (encoded)
        add_copies(payload, buffer_slice(&one), feature->width);
    buffer_free(&one);
    return encoded;
}

static bool encode_flat(const struct feature *feature, const struct node *list,
                        struct buffer *payload, struct error *error)
{
    if (feature->is_ragged ? list->count % feature->width != 0 : list->count != feature->width)
        return node_fail(list, error, "the shape needs %s%zu values, but this has %zu",
                         feature->is_ragged ? "a multiple of " : "", feature->width, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (!value_encode(feature, list->items[i], payload, error))
            return false;
    return true;
}

static bool encode_nested(const struct feature *feature, const struct node *node, size_t level,
                          struct buffer *payload, struct error *error)
{
    if (level == feature->rank)
        return value_encode(feature, node, payload, error);
    if (node->kind != NODE_LIST)
        return node_expected(node, "a list", error);
    int64_t size = feature->shape[level];
    if (size != -1 && node->count != (size_t)size)
        return node_fail(node, error, "the shape needs %" PRId64 " items here, but this has %zu",
                         size, node->count);
    for (size_t i = 0; i < node->count; i++)
        if (!encode_nested(feature, node->items[i], level + 1, payload, error))
            return false;
    return true;
}

bool value_encode_shaped(const struct feature *feature, const struct node *node,
                         struct buffer *payload, struct error *error)
{
    if (feature->rank == 0)
        return value_encode(feature, node, payload, error);
    if (node->kind != NODE_LIST && feature->is_ragged)
        return node_expected(node, "a list such as [], since the shape starts with -1", error);
    if (node->kind != NODE_LIST)
        return encode_repeated(feature, node, payload, error);
    if (node->count > 0 && node->items[0]->kind == NODE_LIST)
        return encode_nested(feature, node, 0, payload, error);
    return encode_flat(feature, node, payload, error);
}

static bool convert_bound(const struct feature *feature, const struct node *node,
                          struct bound *bound, struct error *error)
{
    struct scalar scalar = scalar_of(feature, node);
    if (feature->type == FEATURE_INT64)
        return scalar_to_int64(scalar, &bound->integer, error);
    if (feature->type == FEATURE_TIMESTAMP)
        return is_zero_time(feature, node) || convert_time(feature, node, &bound->integer, error);
    return scalar_to_double(scalar, &bound->real, error) &&
           (isfinite(bound->real) || error_set(error, "expected a finite number"));
}

bool value_to_bound(const struct feature *feature, const struct node *node, struct bound *bound,
                    struct error *error)
{
    if (node->kind != NODE_SCALAR)
        return node_expected(node, "a number", error);
    *bound = (struct bound){.is_set = true};
    return convert_bound(feature, node, bound, error) || node_blame(node, error);
}
