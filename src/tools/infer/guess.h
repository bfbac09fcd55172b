/* A guess: the type that takes every value of a trait. It is tried with import's own conversions,
 * on all of them, so what is guessed imports. Pure. */
#pragma once

#include "tools/infer/sample.h"

#define GUESS_MISSING_MAX 8
#define GUESS_FORMAT_BYTES 48

struct guess {
    const char *flaw; /* why there is no feature, or NULL */
    const char *note; /* for the reader of the config, or NULL */
    enum feature_type type;
    struct shape shape;
    bool has_unit;
    enum time_unit unit;
    char format[GUESS_FORMAT_BYTES]; /* or empty */
    bool allow_nan;
    bool has_gaps;       /* within its lists */
    const char *outlier; /* a number that looks as if it means absent, or NULL */
    struct slice missing[GUESS_MISSING_MAX];
    size_t missing_count;
};

struct guess guess_type(const struct sample *sample, const struct trait *trait,
                        enum csv_decimal decimal);

/* Whether a feature of that type finds a value in the entry. */
bool guess_takes(const struct guess *guess, const struct sample *sample,
                 const struct sample_entry *entry);
/* Whether it means absent where a number or time is expected. */
bool guess_is_gap(const struct sample *sample, const struct atom *atom);
/* A cell's text without spaces around it, or any other atom's as it is. */
struct slice guess_text(const struct sample *sample, const struct atom *atom);
