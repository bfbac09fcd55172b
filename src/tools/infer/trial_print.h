/* What the user is told about a trial. Text from the sample stays on its line. Pure. */
#pragma once

#include "tools/infer/trial.h"

/* Adds a CHECK comment for the config, with the likely cause, for each result that is suspect. */
void trial_print_checks(struct buffer *to, const struct trial *trial, const struct plan *plan);
/* Adds the lines for standard error. `trial` is NULL for a sample of records. */
void trial_print_report(struct buffer *to, const struct trial *trial, const struct plan *plan);
