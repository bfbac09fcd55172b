/* Guessing timestamps: their unit, or their format. Pure. */
#pragma once

#include "tools/infer/guess.h"

/* Fills the guess if every value of the scalar trait is a time, or a gap. */
bool times_guess(struct guess *guess, const struct sample *sample, const struct trait *trait,
                 enum csv_decimal decimal);
/* Makes the date's guess cover both traits, if they are a date and a time of day in the same rows.
 */
bool times_join(struct guess *guess, const struct sample *sample, const struct trait *date,
                const struct trait *clock);
