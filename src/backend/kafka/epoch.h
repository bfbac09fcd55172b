/* Epochs: how a partition's folder passes from one owner to the next, and fences the former.
 *
 * A former owner may wake from a pause at any moment and go on writing. Renaming its folder stops
 * it on a local disk, but not on NFS, where a client names a folder by a handle that outlives a
 * rename. So a new owner makes new folders, moves the files into them, and removes the old folders.
 * A removal succeeds only on an empty folder, so nothing that the former owner did is missed, and
 * its handles then lead nowhere. Only after that may the new owner read.
 *
 * In the partition's folder, while epoch 5 takes over from 4:
 *
 *   5.new      is made first, which tells the owner of 4 that it has lost
 *   4.old      is 4, renamed, and is emptied and removed: no more ledgers can be saved
 *   4.drafts   is 4.old/drafts, renamed, and goes next: no more files can be published
 *   5          is 5.new, once it has everything
 *
 * Whoever finds several epochs, after a crash or a race, empties them all from the highest down. A
 * file in a lower one replaces its namesake, since it can only have been written after that moved.
 *
 * Release 0.1.0 takes over by renaming the highest number. It finds no such name while a move is
 * unfinished, and so waits. Other names than these are not seqd's, and are left alone. */
#pragma once

#include "util/files.h"

/* Leaves all of the state in `<parent>/<epoch>`. After a failure, the next call finishes the work.
 */
bool epoch_take(const char *parent, uint64_t *epoch, struct error *error);
/* Whether someone has begun a later one. */
bool epoch_is_over(const char *parent, uint64_t epoch);
