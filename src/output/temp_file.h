/* A temp file: a file on its way to being published, at _tmp/<writer>/<number>.
 *
 * It is open while records are added, and then sealed: complete, synced, and told its final
 * name. It belongs to the ledger, which lists it until it has been renamed. An open one survives
 * a restart, as far as it was committed. */
#pragma once

#include "output/compressor.h"
#include "output/file_kind.h"
#include "util/list.h"
#include "util/spool.h"
#include "util/tree.h"

struct temp_file {
    struct link link;      /* among all of the ledger's files */
    struct link in_stream; /* among those of its stream */

    /* What the ledger keeps. */
    uint64_t number;
    char *stream;
    char *stem;       /* its final path, up to the serial; none for a file under _meta */
    char *name;       /* the final path, within output_dir; NULL until it is sealed */
    uint64_t version; /* of the schema */
    uint64_t size;
    uint32_t crc; /* of those bytes */
    struct compression_state compressed;
    uint64_t records; /* or lines, in the archive; 0 for a file under _meta */
    uint64_t steps;

    /* What the ledger's supplement keeps: the range of `order_by`, if that is a timestamp. */
    bool has_times;
    int64_t first_time_us;
    int64_t last_time_us;

    uint64_t overlap_steps; /* of `steps`, in the records added since it was last opened */
    struct file file;
    struct spool spool;
    struct buffer unwritten; /* framed records; counted in `records`, but not yet in `size` */
    struct buffer packed;    /* compressed and counted in `size`, but too little for a write */
    struct buffer sizes;     /* of its records, as varints, for the index */
    bool knows_sizes;
    bool is_unsynced;
    bool is_unchecked; /* it was reopened, so it is read back before it is sealed */
    uint64_t opened_us;
    uint64_t due_us;
    int64_t day;
    struct temp_file **slot; /* the entry of its stream's `open_files`, while it is open */
    struct tree_node by_due; /* these two are in the output's trees while it is open */
    struct tree_node by_day;
};

/* The buffers with which temp files are written. It keeps nothing between calls, so a thread needs
 * only one. */
struct file_writer {
    struct compressor *compressor;
    struct staging staging;
    _Atomic uint64_t *progress; /* grows with each piece that is written, and each sync */
};

struct file_writer *file_writer_new(void);
void file_writer_free(struct file_writer *file_writer);

/* Takes it out of its lists too. */
void temp_file_free(struct temp_file *temp);

struct path temp_file_path(const struct temp_file *temp, const char *folder);
struct path temp_file_final_path(const struct temp_file *temp, const char *output_dir);

static inline enum file_kind temp_file_kind(const struct temp_file *temp)
{
    return temp->stem ? file_kind_of(temp->stem) : FILE_UNLISTED;
}

static inline bool temp_file_is_archive(const struct temp_file *temp)
{
    return temp_file_kind(temp) == FILE_ARCHIVE;
}

/* What it holds in memory, and has yet to write. */
static inline size_t temp_file_buffer_bytes(const struct temp_file *temp)
{
    return temp->unwritten.capacity + temp->packed.capacity;
}

bool temp_file_create(struct temp_file *temp, const char *folder, struct error *error);
/* Opens the file of a temp file that the ledger lists, and cuts off what was never committed. */
bool temp_file_reopen(struct temp_file *temp, const char *folder, struct error *error);
/* Reads the file back, and compares its checksum. */
bool temp_file_check(const struct temp_file *temp, struct error *error);

/* Compresses the records that were added, and writes them if that makes a large write. */
bool temp_file_pack(struct temp_file *temp, struct file_writer *file_writer, struct error *error);
/* Writes all that was added. */
bool temp_file_write(struct temp_file *temp, struct file_writer *file_writer, struct error *error);
/* Writes, and makes durable all that has been added. */
bool temp_file_sync(struct temp_file *temp, struct file_writer *file_writer, struct error *error);
bool temp_file_seal(struct temp_file *temp, struct file_writer *file_writer, const char *name,
                    struct error *error);
