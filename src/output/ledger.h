/* The ledger: the output's one durable record, replaced whole at each commit.
 *
 * It says: the first `sequences` sequences that the log yields are either published or in the
 * drafts listed here. That one count is all that a replay needs in order to repeat none. */
#pragma once

#include "output/temp_file.h"

struct ledger {
    uint64_t sequences;
    uint64_t log_position;     /* the log was durable this far, so a shorter one is damaged */
    uint64_t emptied_position; /* the last flush of all sessions, which a salvage must not miss */
    uint64_t next_number;
    int64_t serial_us; /* the time in the latest serial */
    struct link temp_files;
};

void ledger_init(struct ledger *ledger);
void ledger_release(struct ledger *ledger);

/* Adds a draft with the next number. Its file is not yet made. */
struct temp_file *ledger_add_file(struct ledger *ledger, const char *stream);

/* Into a ledger that was just initialised. */
bool ledger_load(struct ledger *ledger, const char *path, struct error *error);
/* Every draft must have been synced. */
bool ledger_save(const struct ledger *ledger, const char *path, struct error *error);
