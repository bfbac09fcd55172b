/* A gap note: the file that keeps a source stopped, across restarts, until its loss is accepted.
 *
 * The source writes <data_dir>/gaps/<stream>, with the cause and the offsets at which it would go
 * on. `seqd salvage` only renames that to <stream>.accepted, so it needs neither the brokers nor a
 * stopped server. The source then stores those offsets and removes the note. Any later loss is a
 * new gap. This knows nothing of librdkafka. */
#pragma once

#include "config/config.h"
#include "entry/offsets.h"

struct gap_place {
    const char *data_dir;
    const char *stream;
    const struct kafka_source *source;
};

/* A zeroed one is empty. */
struct gap_note {
    struct buffer cause;
    struct buffer account; /* lines for the salvage to print */
    struct topic_offsets resume;
};

void gap_note_release(struct gap_note *note);

/* Saves the note, and always fails, with an ERROR_DAMAGE that gives the cause. */
bool gap_note_raise(struct gap_place place, const struct gap_note *note, struct error *error);
/* Fails in the same way if there is a note that is not accepted. An accepted one sets `resume`. A
 * note about another topic or other brokers is removed, since the config has been corrected. */
bool gap_note_check(struct gap_place place, bool *is_accepted, struct topic_offsets *resume,
                    struct error *error);
/* Durably. */
bool gap_note_remove(struct gap_place place, struct error *error);

/* Accepts the gap of each source that has one, and adds lines to `account` that say what is lost.
 */
bool gap_note_accept_all(const struct config *config, struct buffer *account, struct error *error);
