/* A guess: the type and settings that a field of the sample would get as a feature. type_guess.h
 * makes one. A gap is a value that means absent, such as null or NA. Pure. */
#pragma once

#include "tools/infer/sample.h"

#define GUESS_MISSING_MAX 8
#define GUESS_FORMAT_BYTES 48

struct guess {
    const char *flaw; /* why the field cannot be a feature, or NULL */
    const char *note; /* a comment for the config, or NULL */
    enum feature_type type;
    struct shape shape;
    bool has_unit;
    enum time_unit unit;
    char format[GUESS_FORMAT_BYTES]; /* or empty */
    bool allow_nan;
    bool is_coarse;       /* a float moves some value by 0.5 or more */
    bool has_gaps;        /* within its lists */
    const char *sentinel; /* a number that looks as if it means absent, or NULL */
    struct slice missing[GUESS_MISSING_MAX];
    size_t missing_count;
};

/* Whether a feature of that type finds a value in the entry. */
bool guess_takes(const struct guess *guess, const struct sample *sample,
                 const struct sample_entry *entry);
/* Whether the scalar means absent where a number or time is expected. */
bool guess_is_gap(const struct sample *sample, const struct sample_scalar *scalar);
/* A cell's text without spaces around it, or any other scalar's as it is. */
struct slice guess_text(const struct sample *sample, const struct sample_scalar *scalar);
