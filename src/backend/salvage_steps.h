/* The steps that the salvage of a data_dir (local/salvage.h) shares with that of Kafka's
 * partitions.
 *
 * Those with an `account` add lines to it that tell the user what was lost and what was done. */
#pragma once

#include "output/ledger.h"
#include "partition/checkpoint.h"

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
