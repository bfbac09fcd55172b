#include "arrow/survey.h"

#include "util/alloc.h"
#include "util/text.h"

struct finding {
    char *name;
    bool is_step;
    enum list_kind kind;
    bool has_binary; /* some value is not UTF-8 */
    /* Of the values in one Feature. In the context, one of no kind is a null and does not count. */
    uint32_t count_min;
    uint32_t count_max;
};

void survey_release(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        free(survey->findings[i].name);
    free(survey->findings);
    *survey = (struct survey){0};
}

static int compare(const struct finding *finding, bool is_step, struct slice name)
{
    return finding->is_step != is_step ? finding->is_step - is_step
                                       : slice_compare(slice_of_text(finding->name), name);
}

/* Returns the index that the feature has, or would have. */
static size_t search(const struct survey *survey, bool is_step, struct slice name)
{
    size_t low = 0;
    for (size_t high = survey->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare(&survey->findings[middle], is_step, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool insert(struct survey *survey, size_t index, bool is_step, struct slice name,
                   struct error *error)
{
    if (survey->count == SURVEY_FEATURES_MAX)
        return error_set(error, "the records have more than %d features", SURVEY_FEATURES_MAX);
    if (memchr(name.data, '\0', name.size))
        return error_set(error, "%s: the name of an Arrow column cannot hold a NUL",
                         text_excerpt(name).text);
    survey->findings = alloc_resize(survey->findings, survey->count + 1, sizeof(struct finding));
    struct finding *at = &survey->findings[index];
    memmove(at + 1, at, (survey->count++ - index) * sizeof *at);
    *at = (struct finding){alloc_text_of(name), is_step, .count_min = UINT32_MAX};
    return true;
}

static void note(struct finding *finding, const struct values *values)
{
    if (finding->count_max == 0 && values->kind != LIST_NONE)
        finding->kind = values->kind;
    if (finding->is_step || values->kind != LIST_NONE)
        finding->count_min = MIN(finding->count_min, values->count);
    finding->count_max = MAX(finding->count_max, values->count);
    for (size_t i = 0; values->kind == LIST_OF_BYTES && !finding->has_binary && i < values->count;
         i++)
        finding->has_binary = !text_is_utf8(values->strings[i]);
}

static bool add_columns(struct survey *survey, const struct columns *columns, bool is_step,
                        struct error *error)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        size_t at = search(survey, is_step, column->name);
        bool is_known =
            at < survey->count && compare(&survey->findings[at], is_step, column->name) == 0;
        if (!is_known && !insert(survey, at, is_step, column->name, error))
            return false;
        for (size_t step = 0; step < column->count; step++)
            note(&survey->findings[at], &column->features[step]);
    }
    return true;
}

bool survey_add(struct survey *survey, const struct example *example, struct error *error)
{
    return add_columns(survey, &example->context, false, error) &&
           add_columns(survey, &example->lists, true, error);
}

static enum feature_type type_of(const struct finding *finding)
{
    if (finding->kind == LIST_OF_INT64)
        return FEATURE_INT64;
    if (finding->kind == LIST_OF_FLOAT)
        return FEATURE_FLOAT;
    return finding->has_binary ? FEATURE_BYTES : FEATURE_STRING;
}

struct arrow_field survey_field(const struct survey *survey, size_t index)
{
    const struct finding *finding = &survey->findings[index];
    struct feature feature = {.name = finding->name, .type = type_of(finding), .width = 1};
    bool is_fixed = finding->count_max > 0 && finding->count_min == finding->count_max;
    if (finding->count_max != 1 || (finding->is_step && !is_fixed)) {
        feature.rank = 1;
        feature.is_ragged = !is_fixed;
        feature.width = is_fixed ? finding->count_max : 1;
        feature.shape[0] = is_fixed ? (int64_t)finding->count_max : -1;
    }
    return (struct arrow_field){feature, finding->is_step};
}
