/* A draft: a file on its way to being published, under _tmp/<writer>/<number>.
 *
 * It is open while records are added, then sealed: complete, synced and given its final name. */
#pragma once

#include "output/compressor.h"
#include "util/list.h"
#include "util/spool.h"

struct draft {
    struct link link;

    /* What the ledger keeps. */
    uint64_t number;
    char *stream;
    char *stem;       /* of a record file: its final path, up to the serial */
    char *name;       /* the final path, within output_dir; NULL until it is sealed */
    uint64_t version; /* of the schema */
    uint64_t size;
    uint32_t crc; /* of those bytes */
    struct packing_state packing;
    uint64_t records; /* 0 for a file under _meta */
    uint64_t steps;

    struct file file;
    struct spool spool;
    struct buffer unwritten; /* framed records; counted in `records`, but not yet in `size` */
    struct buffer sizes;     /* of its records, as varints, for the index */
    bool knows_sizes;
    bool is_unsynced;
    bool is_unchecked; /* it was reopened, so it is read back before it is sealed */
    uint64_t opened_us;
    uint64_t due_us;
    int64_t day;
    struct draft **lane; /* what points to it while it is open */
};

/* What drafts are written with. It keeps nothing between calls, so a thread needs only one. */
struct desk {
    struct packer *packer;
    struct staging staging;
    _Atomic uint64_t *progress; /* grows with each piece that is written, and each sync */
};

struct desk *desk_new(void);
void desk_free(struct desk *desk);

/* Takes it out of its list too. */
void draft_free(struct draft *draft);

struct path draft_path(const struct draft *draft, const char *folder);
struct path draft_final_path(const struct draft *draft, const char *output_dir);

static inline bool draft_is_for_manifest(const struct draft *draft)
{
    return draft->name && draft->records > 0 && draft->name[0] != '_';
}

bool draft_create(struct draft *draft, const char *folder, struct error *error);
/* Opens the file of a draft that the ledger lists, and cuts off what was never committed. */
bool draft_reopen(struct draft *draft, const char *folder, struct error *error);
/* Reads the file back, and compares its checksum. */
bool draft_check(const struct draft *draft, struct error *error);

bool draft_write(struct draft *draft, struct desk *desk, struct error *error);
/* Writes, and makes durable all that has been added. */
bool draft_sync(struct draft *draft, struct desk *desk, struct error *error);
bool draft_seal(struct draft *draft, struct desk *desk, const char *name, struct error *error);
