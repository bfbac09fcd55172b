/* The places beside the published files where a key's bytes get to: other writers' folders under
 * _tmp, and what a salvage has kept.
 *
 * None of these can be edited. A temp file does not say which stream it is of, and its writer's
 * ledger has its size and checksum. A damaged log cannot even be shown to be free of a key. So they
 * are obstacles, each with what the user can do about it. Only a dead import's folder is removed,
 * as the next import would. */
#pragma once

#include "tools/erase/job.h"

/* Changes nothing. `writer` is the folder under _tmp that erase_state() takes care of. Adds the
 * folders of dead imports to `dead_imports`. */
bool leftovers_check(struct erase_job *job, const char *writer, struct names *dead_imports,
                     struct error *error);
bool leftovers_remove(struct erase_job *job, const struct names *dead_imports, struct error *error);
