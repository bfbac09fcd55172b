#include "schema/feature.h"

#include <stdlib.h>

#include "util/files.h"

const char *const feature_type_names[] = {
    [FEATURE_INT64] = "int64", [FEATURE_FLOAT] = "float",         [FEATURE_STRING] = "string",
    [FEATURE_BYTES] = "bytes", [FEATURE_TIMESTAMP] = "timestamp", NULL};
const char *const time_unit_names[] = {
    [UNIT_S] = "s", [UNIT_MS] = "ms", [UNIT_US] = "us", [UNIT_NS] = "ns", NULL};

const char *feature_type_name(enum feature_type type)
{
    return feature_type_names[type];
}

void feature_release(struct feature *feature)
{
    free(feature->name);
    for (size_t i = 0; i < FEATURE_RANK_MAX; i++)
        free(feature->dims[i]);
    if (!feature->borrows_default)
        buffer_free(&feature->default_payload);
    names_free(&(struct names){feature->from, feature->from_count});
    names_free(&(struct names){feature->missing, feature->missing_count});
    free(feature->format);
    *feature = (struct feature){0};
}

bool feature_same_layout(const struct feature *a, const struct feature *b)
{
    return a->type == b->type && a->rank == b->rank &&
           memcmp(a->shape, b->shape, a->rank * sizeof *a->shape) == 0;
}
