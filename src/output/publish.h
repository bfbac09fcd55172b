/* Publishing: the two phases that move sealed drafts to where readers look. */
#pragma once

#include "metrics/metrics.h"
#include "output/ledger.h"

struct publisher {
    const char *folder; /* of the drafts */
    const char *output_dir;
    const char *ledger_path; /* NULL for an import, which keeps none and reports for itself */
    struct metrics *metrics;
    bool is_leased; /* as in the output's place */
};

/* Saves the ledger, whose drafts must be synced; then renames the sealed ones and drops them. */
bool publish(const struct publisher *publisher, struct ledger *ledger, struct error *error);

/* With the ledger that the last run left: finishes its renames, cuts its open drafts back to what
 * was committed, and removes later drafts, which the replay makes again. A sealed draft that is
 * gone has been published; whether its file still exists is the user's business. */
bool publish_recover(const struct publisher *publisher, struct ledger *ledger, struct error *error);
