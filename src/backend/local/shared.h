/* What the store's threads share. Only store.c and those threads' files include this. */
#pragma once

#include <errno.h>

#include "backend/local/committer.h"
#include "backend/local/data_dir.h"
#include "backend/local/forecast.h"
#include "backend/local/local.h"
#include "backend/queue.h"
#include "backend/rejected.h"
#include "util/thread.h"

/*      constant        what a sender is told */
#define TROUBLES(X)                                                                                \
    X(TROUBLE_LOG, "the log cannot be written")                                                    \
    X(TROUBLE_HANG, "the disk of the log does not answer")                                         \
    X(TROUBLE_OUTPUT, "the output cannot be written")                                              \
    X(TROUBLE_SPACE, "the disk is nearly full")                                                    \
    X(TROUBLE_BEHIND, "the output is too far behind")

enum trouble {
#define X(constant, text) constant,
    TROUBLES(X)
#undef X
};

/* How often a thread that is in trouble tries again. */
#define RETRY_US 500000

/* How long senders are kept waiting for a disk that does not move, before they are refused. */
#define PATIENCE_US 3000000

/* With less room than this for the log, the server is not ready. */
#define ROOM_BYTES_MIN (64 * KIB)
/* Asking for more than was missing keeps a disk at the edge from flapping. */
#define ROOM_BYTES_TO_RESUME (3 * ROOM_BYTES_MIN)

/* A frame is read back whole, so it is kept small, unless one entry is larger. */
#define GROUP_BYTES (2 * MIB)

struct store {
    struct backend backend;
    const struct config *config;
    struct metrics *metrics;
    struct data_dir *data_dir;
    void (*on_fatal)(void *context);
    void *context;
    _Atomic unsigned troubles; /* a bit for each; events are refused while any is set */

    /* The commit thread's. */
    pthread_t commit_thread;
    struct committer *committer;
    struct rejected *rejected;
    struct forecast *forecast;
    uint64_t sync_us;       /* how long the last commit took */
    uint64_t stalled_at;    /* the progress must move on from here to end TROUBLE_BEHIND */
    uint64_t surplus_bytes; /* the room that the unapplied log needs beyond its own size */
    uint64_t fitted_us;     /* `measured_us`, when the rejected events were last given their room */
    uint64_t warn_after_us; /* of a request that is too large for the disk */

    pthread_t watchdog;

    /* The apply thread's. */
    pthread_t apply_thread;
    struct runner runner;
    struct error failure; /* why the store cannot go on, if `has_failed` */
    bool has_failed;

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t wake_commit;
    pthread_cond_t wake_apply;
    pthread_cond_t wake_watchdog;
    struct queue submitted;
    size_t submitted_count;
    size_t submitted_bytes;
    size_t awaited_count; /* the commit thread sleeps until this many are there; 0 if it is awake */
    struct queue flushes; /* in the log, and waiting to be applied */
    uint64_t log_end;
    uint64_t applied;
    uint64_t checkpointed;
    uint64_t room_bytes;      /* for log beyond `applied` */
    uint64_t measured_us;     /* when that was */
    uint64_t cramped_us;      /* only a later measure can end TROUBLE_SPACE */
    struct prospect prospect; /* of the open sessions */
    unsigned write_looks;     /* how often the watchdog has seen the write that is under way */
    bool is_writing;
    const struct config *new_config;
    bool has_recovered; /* the apply thread has caught up, or failed, for the first time */
    bool wants_tick;
    bool is_awaiting_apply;
    bool is_dozing; /* the apply thread will soon look at the log unasked */
    bool stops_commit;
    bool stops_apply;
    bool stops_watchdog;
};

static inline bool store_has_trouble(const struct store *store, enum trouble trouble)
{
    return store->troubles & (1U << trouble);
}

/* These report a change, and keep quiet otherwise. Each trouble is one thread's to change, but for
 * TROUBLE_SPACE and TROUBLE_HANG, which the mutex guards. */
void store_begin_trouble(struct store *store, enum trouble trouble, const char *cause);
void store_end_trouble(struct store *store, enum trouble trouble);
const char *trouble_text(enum trouble trouble);

/* Begins TROUBLE_SPACE. With the mutex held. */
void store_lack_room(struct store *store);
/* Begins the trouble. On a full disk a small retry may well succeed, so TROUBLE_SPACE begins too.
 */
void store_fail(struct store *store, enum trouble trouble, const struct error *error);

/* With the mutex held. UINT64_MAX waits without a limit. */
static inline void store_wait(struct store *store, pthread_cond_t *condition, uint64_t until_us)
{
    condition_wait(condition, &store->mutex, until_us);
}

/* A full disk is waited out, even at the start. Other failures there are mistakes in the setup. */
static inline bool is_disk_full(const struct error *error)
{
    return error->kind == ERROR_SYSTEM && (error->code == ENOSPC || error->code == EDQUOT);
}

static inline bool commit_group_is_ready(const struct store *store, size_t awaited_count)
{
    return store->submitted_count >= awaited_count || store->submitted_bytes >= GROUP_BYTES / 2;
}

/* One commit of the chain, with its trouble and its metrics. */
bool commit_chain(struct store *store, struct submission *first, struct error *error);
void *commit_thread_run(void *argument);

void *apply_thread_run(void *argument);

/* The commit thread calls these two around its work on the disk, with the mutex held. */
void watchdog_begin_write(struct store *store);
void watchdog_end_write(struct store *store);
void *watchdog_run(void *argument);
