#include "tools/infer/guess.h"

#include "codec/csv/number.h"
#include "codec/csv/split.h"

struct slice guess_text(const struct sample *sample, const struct sample_scalar *scalar)
{
    struct slice text = sample_text(sample, scalar);
    return scalar->kind == SAMPLE_CELL ? csv_trim(text) : text;
}

bool guess_is_gap(const struct sample *sample, const struct sample_scalar *scalar)
{
    struct slice text = guess_text(sample, scalar);
    return scalar->kind == SAMPLE_NULL ||
           ((scalar->kind == SAMPLE_CELL || scalar->kind == SAMPLE_TEXT) &&
            (text.size == 0 || csv_is_missing(text)));
}

bool guess_takes(const struct guess *guess, const struct sample *sample,
                 const struct sample_entry *entry)
{
    return guess->shape.rank > 0 || guess->type == FEATURE_STRING ||
           !guess_is_gap(sample, sample_scalar_by_number(sample, entry->first_scalar));
}
