/* Guesses the type of a field: the narrowest that takes every value in the sample.
 *
 * It tries a timestamp, then a number, and falls back on text. Each is tried with import's own
 * conversions, on all values, so the sample imports under the guess. Pure. */
#pragma once

#include "tools/infer/guess.h"

struct guess type_guess_make(const struct sample *sample, const struct sample_field *field,
                             enum csv_decimal decimal);
