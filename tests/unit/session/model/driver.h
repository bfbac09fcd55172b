/* The driver: turns a script into log entries for the real engine, and its sequences back into
 * plain numbers. It uses only what the rest of seqd does: sessions.h and dump.h. */
#pragma once

#include "script.h"
#include "session/sessions.h"

/* The entries of a script's actions. */
struct entries {
    ARRAY(struct buffer) all;
};

void entries_make(struct entries *entries, const struct script *script);
void entries_release(struct entries *entries);

/* It must not move while it is in use. */
struct driver {
    const struct script *script;
    struct sessions *sessions;
    size_t action;
    struct records records;
    struct counts counts;
};

void driver_init(struct driver *driver, const struct script *script);
void driver_release(struct driver *driver);

void driver_apply(struct driver *driver, const struct entries *entries, size_t action);
void driver_change_rules(struct driver *driver, uint8_t version);
/* Replaces the sessions by what their dump restores. */
void driver_restore(struct driver *driver);
/* New sessions, restored from a dump of these. */
struct sessions *copy_by_dump(struct sessions *sessions, struct sink sink);
/* The bytes of all the records that a flush would write now. It flushes a copy. */
uint64_t driver_weigh_flush(struct driver *driver);
