/* Erasing while the server is stopped: what its two threads would do, done in turn by the caller.
 *
 * The entry goes through the same committer and runner. No settings are logged and no time passes,
 * so the other sessions stay exactly as the server left them. */
#pragma once

#include "backend/local/data_dir.h"

/* Logs the erase entries and applies them, and counts the open sessions that they drop. */
bool stopped_erase(struct data_dir *data_dir, const struct buffer *entries, size_t count,
                   uint64_t *sessions, struct error *error);
/* Only counts, by a replay in memory. */
bool stopped_count(struct data_dir *data_dir, const struct buffer *entries, size_t count,
                   uint64_t *sessions, struct error *error);
