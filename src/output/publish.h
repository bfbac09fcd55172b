/* Publishing: the second phase, which moves sealed drafts to where readers look. */
#pragma once

#include "metrics/metrics.h"
#include "output/ledger.h"

/* Renames every sealed draft, makes that durable, and drops them from the ledger in memory. The
 * ledger on disk must list them as sealed. A sealed draft that is gone from `folder` has been
 * published already; whether its file still exists is the user's business. */
bool publish_sealed(struct ledger *ledger, const char *folder, const char *output_dir,
                    struct metrics *metrics, struct error *error);

/* Removes the drafts that were begun after the ledger was saved. The replay makes them again. */
bool publish_remove_strays(const struct ledger *ledger, const char *folder, struct error *error);
