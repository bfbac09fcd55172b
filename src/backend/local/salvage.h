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
#include "output/ledger.h"
#include "partition/checkpoint.h"
#include "util/buffer.h"

/* Adds lines to `account` that say what was lost and what was done, even if it fails. */
bool salvage(const struct config *config, struct buffer *account, struct error *error);

/* These steps also serve the salvage of Kafka's partitions. Each adds to `account` likewise. */

/* Drops from the ledger the open temporary files that are missing, cut or damaged, and clears
 * `holds_all` if there are any. What is left of them stays where it is. */
bool salvage_temp_files(struct ledger *ledger, const char *folder, bool *holds_all,
                        struct buffer *account, struct error *error);
/* Restores what is whole of a checkpoint, as checkpoint_salvage() does. */
bool salvage_checkpoint(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                        bool *is_whole, struct buffer *account, struct error *error);
/* Moves a damaged history of schemas to `originals`. The next start begins a new one. */
bool salvage_schemas(const char *folder, const char *originals, struct buffer *account,
                     struct error *error);
/* Copies a file, if it exists, into a folder that does. */
bool salvage_keep_copy(const char *from, const char *folder, struct error *error);
