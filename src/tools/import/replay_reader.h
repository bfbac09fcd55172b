/* A replay's counterpart of file_decoder.h: decodes each line of the archive and of the rejected
 * folder under the job's stream, and passes it to the line sorter.
 *
 * A rejected folder normally holds events that no config accepts, and may end in half a line. Such
 * lines are only counted. But an archived event was once accepted, and a history without it would
 * be short. So one that cannot be taken fails the replay, unless the job skips bad ones. */
#pragma once

#include "tools/import/file_decoder.h"

/* Reads all files, and leaves their events in the grouper. `*hash` is as in line_sorter.h. */
bool replay_read(struct file_decoder_settings settings, const struct names *paths,
                 XXH128_hash_t *hash, struct error *error);
