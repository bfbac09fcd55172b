/* A history: every known version of one stream, for a reader of all its output.
 *
 * The server keeps versions in data_dir, and whoever writes records leaves theirs in output_dir.
 * Either may be absent: an import has no data_dir, and a training machine may have only a copy of
 * the output. Loading changes neither, and needs no lock. */
#pragma once

#include "config/config.h"

struct history {
    const struct stream **versions; /* oldest first; the last is the config's */
    size_t count;

    /* The owners of the earlier versions. */
    struct schemas *stored;
    struct schemas *published;
};

/* An ERROR_INPUT means that `stream` contradicts its earlier versions. The config must outlive the
 * history. Release it whether or not this succeeds. */
bool history_load(struct history *history, const struct config *config, const struct stream *stream,
                  struct error *error);
void history_release(struct history *history);

static inline const struct stream *history_latest(const struct history *history)
{
    return history->versions[history->count - 1];
}
