/* The ledger: the output's one durable record, replaced whole at each commit.
 *
 * It says: the first `sequences` sequences and archived events that the log yields are either
 * published or in the temp files listed here. That one count is all that a replay needs in order to
 * repeat none. */
#pragma once

#include "output/temp_file.h"
#include "util/intern_table.h"

struct ledger {
    uint64_t sequences;
    uint64_t log_position;     /* the log was durable this far, so a shorter one is damaged */
    uint64_t emptied_position; /* the last flush of all sessions, which a salvage must not miss */
    uint64_t next_number;      /* of a temp file */
    int64_t serial_us;         /* the time in the latest file's name */
    struct link temp_files;
    struct intern_table streams; /* by name, a pointer to the head of the list of its files */
};

/* Visits the temp files, oldest first. The body may add files, but must not free any. */
#define LEDGER_EACH(temp, ledger)                                                                  \
    for (struct temp_file *temp = ledger_file_after(ledger, &(ledger)->temp_files); temp;          \
         temp = ledger_file_after(ledger, &temp->link))

static inline struct temp_file *ledger_file_after(const struct ledger *ledger,
                                                  const struct link *link)
{
    return link->next == &ledger->temp_files ? NULL
                                             : CONTAINER_OF(link->next, struct temp_file, link);
}

/* The same for one stream's files. `files` comes from ledger_files_of(), and may be NULL. */
#define LEDGER_EACH_OF(temp, files)                                                                \
    for (struct temp_file *temp = ledger_file_of_after(files, files); temp;                        \
         temp = ledger_file_of_after(files, &temp->in_stream))

static inline struct temp_file *ledger_file_of_after(const struct link *files,
                                                     const struct link *link)
{
    return !files || link->next == files ? NULL
                                         : CONTAINER_OF(link->next, struct temp_file, in_stream);
}

/* NULL if the stream has never had a file. */
const struct link *ledger_files_of(const struct ledger *ledger, struct slice stream);
/* The same for each number below `streams.count`. */
const struct link *ledger_files_at(const struct ledger *ledger, size_t number);

void ledger_init(struct ledger *ledger);
void ledger_release(struct ledger *ledger);

/* Adds a temp file with the next number. Its file is not yet made. */
struct temp_file *ledger_add_file(struct ledger *ledger, const char *stream);

/* `ledger` must have just been initialised. */
bool ledger_load(struct ledger *ledger, const char *path, struct error *error);
/* Every temp file must have been synced. */
bool ledger_save(const struct ledger *ledger, const char *path, struct error *error);
