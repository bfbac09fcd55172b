/* Publishing in two phases: how files reach their readers exactly once.
 *
 * Renaming a file into place and noting that it was done are two writes, and a crash can come
 * between them. With the rename first, the replay would write the same records again. Looking
 * for the published file afterwards does not help, because the user may have moved or deleted
 * it. So the note comes first:
 *
 *   1. Record. Every temp file is synced, and then the ledger is replaced. It lists each file with
 *      its size, and its final name if it is sealed, and it counts the sequences that they hold.
 *      This is the point of commitment: from now on a replay skips those sequences.
 *   2. Rename. Each sealed file is moved to its final name, and the folders are synced. The ledger
 *      is then saved again without those files.
 *
 * Recovery needs only the ledger and the temp folder:
 *
 *   - A sealed file that is still there is renamed. One that is gone has been published.
 *   - An open file is cut back to its recorded size.
 *   - A file that is newer than the ledger is removed.
 *
 * What the last two discard was never counted, so the replay writes it again. */
#pragma once

#include "metrics/metrics.h"
#include "output/ledger.h"

struct publisher {
    const char *folder; /* of the temp files */
    const char *output_dir;
    const char *ledger_path; /* NULL for an import, which keeps none and reports for itself */
    struct metrics *metrics;
    bool is_leased; /* as in the output's settings */
};

/* Saves the ledger, whose temp files must be synced; then renames the sealed ones and drops them.
 */
bool publish(const struct publisher *publisher, struct ledger *ledger, struct error *error);

/* Recovers as described above, from the ledger that the last run left. */
bool publish_recover(const struct publisher *publisher, struct ledger *ledger, struct error *error);
