/* Schemas: every version that each stream has had, kept in the config's state_dir.
 *
 * The log and the checkpoint hold what the open sessions need; this holds what a new config is
 * checked against, and what a reader of all the output must know. It only grows: a stream that was
 * removed keeps its history, since its files may still be about. A version is kept as it was first
 * seen.
 *
 * The file is replaced whole, so reading it needs no lock. A missing one is an empty history. */
#pragma once

#include "config/config.h"

struct schemas;

struct schemas *schemas_load(const char *folder, struct error *error);
/* The versions of one stream that its writers, servers and imports, have left in output_dir. */
struct schemas *schemas_load_published(const char *output_dir, const char *name,
                                       struct error *error);
void schemas_free(struct schemas *schemas);

/* The stream's versions, oldest first; `*count` may be 0. They last as long as `schemas`. */
const struct stream *const *schemas_versions(const struct schemas *schemas, const char *name,
                                             size_t *count);

/* Checks the streams against the history, and versions that are new to it against output_dir too.
 * It changes nothing. An ERROR_INPUT is a refusal of the config; other kinds are about a file. */
bool schemas_check(const struct config *config, struct error *error);
/* The same for an import or an erase, which adds nothing to the history, and writes only `stream`.
 */
bool schemas_check_import(const struct config *config, const struct stream *stream,
                          struct error *error);

/* Checks the streams against the history, and then durably adds the versions that are new. Only for
 * the holder of the folder's lock, who must do it before the log hears of them. */
bool schemas_record(const struct config *config, struct error *error);
