/* The ledger's supplement: what the output must remember beyond what the ledger's format holds.
 *
 * That is its days, the times in each open file, and the order of the archive's last line. It is a
 * file of its own so that the ledger keeps version 1, and Kafka's partitions can still pass to and
 * from a node of 0.1.0.
 *
 * Two files cannot be replaced at once. So the supplement is written first, and holds two states:
 * the one for the ledger on the disk, and the one for the ledger that is about to replace it. Each
 * names its ledger by the count of sequences and the time in the last serial, one of which grows
 * with every change. After a crash, the ledger that is there picks its state. If it picks neither,
 * then 0.1.0 or a salvage has written it. */
#pragma once

#include "output/days.h"
#include "output/ledger.h"

struct supplement {
    struct days days;
    int64_t archive_order;
    struct buffer saved; /* the state for the ledger on the disk */
};

#define SUPPLEMENT_EMPTY ((struct supplement){.days = DAYS_EMPTY})

struct path supplement_path(const char *ledger_path);
void supplement_release(struct supplement *supplement);

/* Also gives the ledger's open files their times. Unless `*is_current`, the state is that of some
 * earlier ledger, or empty. A damaged file is taken for a missing one, with a warning. */
bool supplement_load(struct supplement *supplement, struct ledger *ledger, const char *ledger_path,
                     bool *is_current, struct error *error);
/* Call it before the ledger is saved. It writes only if something has changed. */
bool supplement_save(struct supplement *supplement, const struct ledger *ledger,
                     const char *ledger_path, struct error *error);
