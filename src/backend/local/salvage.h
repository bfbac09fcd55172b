/* Salvage: a damaged data_dir to one that starts, with all that can still be read.
 *
 * It copies the originals aside, replays the checkpoint and the log around the damage, and writes a
 * new checkpoint beyond the old log. It can be run again if it is interrupted.
 *
 * With a piece missing, the replay no longer yields exactly the sequences that the ledger counted.
 * Those that may have been published already go under <output_dir>/_salvaged, so that they are
 * neither lost nor trained on twice. */
#pragma once

#include "config/config.h"
#include "util/buffer.h"

/* Adds lines to `account` that say what was lost and what was done, even if it fails. */
bool salvage(const struct config *config, struct buffer *account, struct error *error);
