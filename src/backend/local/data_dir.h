/* The data_dir: its layout, its identity, and the lock that keeps it to one process.
 * docs/storage.md describes what is in it. */
#pragma once

#include "config/config.h"
#include "partition/runner.h"
#include "util/files.h"

struct data_dir {
    const char *path;
    char *checkpoint_path;
    uint64_t checkpoint_log_bytes; /* the least log that is worth a checkpoint on a busy server */
    uint64_t slack_bytes;          /* of disk, kept free beyond what the open sessions need */
    struct wal_dir log;
    struct wal_tail tail; /* of its one runner */
    struct output_place output;
    struct file lock;
    struct file output_lock;

    /* What `log` and `output` point to. */
    char *log_folder;
    char *ledger_path;
    char id_text[17];
    char node[9];
};

/* Locks the folder, and sets it up if it is new. The config must outlive it. */
struct data_dir *data_dir_open(const struct config *config, struct error *error);
void data_dir_close(struct data_dir *data_dir);

struct data_dir_use {
    bool is_locked; /* by another process */
    bool has_log;   /* else no server has ever stored an event there */
    bool has_id;
    uint64_t id;
};

/* Looks at a data_dir that need not exist, and changes nothing. */
bool data_dir_find_use(const struct config *config, struct data_dir_use *use, struct error *error);

/* Reads the ledger, the checkpoint and the log after it, and changes nothing. So damage or a newer
 * format stops a start before it has touched anything. */
struct wal_writer *data_dir_check(const struct data_dir *data_dir, struct error *error);

/* Keeps copies of this data_dir out of output_dir, where they would take our temporary files for
 * their own. Call it each time before the output is opened: output_dir may have been emptied. */
bool data_dir_lock_output(struct data_dir *data_dir, struct error *error);

/* A runner for the partition in this data_dir. It locks the output each time that it opens. */
struct runner data_dir_runner(struct data_dir *data_dir, uint64_t counted_from,
                              struct moment (*clock)(void), struct metrics *metrics);

/* A start removes the temporary files that the ledger does not list, since the replay makes them
 * again. But if none was open and there is nothing to replay, as after a clean stop, they cannot be
 * ours: a copy of this data_dir has run since, and crashed. This keeps them for that copy. Call it
 * before the log grows. */
bool data_dir_spare_foreign_temp_files(const struct data_dir *data_dir, uint64_t log_end,
                                       struct error *error);

/* For an identity that is damaged or missing: finds the id among the writers' folders in
 * output_dir. If it is not there, `error` keeps its message and says so too. */
bool data_dir_restore_identity(const struct config *config, struct error *error);
