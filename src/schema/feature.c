#include "schema/feature.h"

#include <stdlib.h>

#include "util/files.h"

const char *feature_type_name(enum feature_type type)
{
#define X(constant, name) name,
    static const char *const names[] = {FEATURE_TYPES(X)};
#undef X
    return names[type];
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
