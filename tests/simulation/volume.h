/* A simulated file system: a tree of names, as the cache has it and as the medium does.
 *
 * A change of name is atomic, across folders too, and waits in a journal until its folder is
 * synced. A power loss keeps any of the waiting changes, except that one which is kept brings the
 * earlier changes to the same file or the same name with it. What a lost folder held is lost. */
#pragma once

#include "content.h"

struct inode;

struct name {
    char *text;
    struct inode *inode;
};

typedef ARRAY(struct name) name_array;

struct inode {
    bool is_folder;
    struct content content;
    name_array cached;
    name_array durable;
    uint64_t seen_revision; /* the consumer's */
};

/* Where a name is, or would be. */
struct spot {
    struct inode *folder; /* NULL if there is no such folder */
    char text[128];
};

struct change {
    struct inode *inode;
    struct spot from; /* no folder, for a new name */
    struct spot to;   /* no folder, for a removal */
    bool is_from_synced;
    bool is_to_synced;
    bool is_kept;
};

struct volume {
    struct inode *root;
    /* File systems differ on whether syncing one of its folders makes a rename durable. */
    bool needs_both_folders;
    uint64_t used_bytes; /* by the files that have a name; whoever resizes one keeps it right */
    ARRAY(struct inode *) inodes;
    ARRAY(struct change) journal;
};

void volume_init(struct volume *volume, bool needs_both_folders);
void volume_release(struct volume *volume);

/* Paths are absolute. */
struct spot volume_spot(const struct volume *volume, const char *path);
/* These return NULL if nothing is there. */
struct inode *volume_at(const struct spot *spot);
struct inode *volume_find(const struct volume *volume, const char *path);

struct inode *volume_create(struct volume *volume, const struct spot *spot, bool is_folder);
void volume_rename(struct volume *volume, const struct spot *from, const struct spot *to);
void volume_remove(struct volume *volume, const struct spot *spot);

void volume_sync_folder(struct volume *volume, const struct inode *folder);
/* Makes the latest change durable. */
void volume_sync_latest(struct volume *volume);

void volume_evict(struct volume *volume);
void volume_lose_power(struct volume *volume, struct dice *dice);
