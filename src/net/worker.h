/* A worker: one event loop, and what the connections on it share.
 *
 * It has a loop and a thread of its own, or else runs on the caller's loop. It collects the
 * submissions of each turn of the loop and hands them to the backend together, and checks its
 * connections' deadlines on a timer.
 *
 * The functions here belong to the thread that made the worker, unless they say otherwise. The
 * fields belong to the loop. */
#pragma once

#include "backend/submission.h"
#include "ingest/decoder_set.h"
#include "net/mailbox.h"
#include "net/request_memory.h"
#include "util/list.h"

#define WORKER_READ_BYTES (256 * KIB)

/* What a worker calls for each link in its `connections`. */
struct worker_callbacks {
    void (*check_deadline)(struct link *link);
    void (*stop)(struct link *link);
};

struct worker {
    uv_loop_t *loop;
    struct mailbox mailbox;
    struct intake *intake;
    struct decoder_set *decoders;
    struct budget *budget;      /* of all senders' connections, on every worker */
    struct budget *read_budget; /* the part of that which live reads may hold */
    struct link connections;
    struct link jobs; /* the first is running (connection_job.h) */
    bool is_stopping;
    uint64_t turn;  /* counts the turns of the loop */
    size_t flushes; /* how many wait for the backend */

    /* Scratch space, whose content lasts for one callback. */
    struct buffer read_space;
    struct buffer given_fields;
    struct buffer reply_body;
    struct buffer reply;
    struct buffer encrypted_input; /* these two stay unallocated without TLS */
    struct buffer encrypted_output;

    /* The rest is private. */
    const struct worker_callbacks *callbacks;
    struct submission *submissions;
    struct submission **submissions_end;
    uv_prepare_t turn_end;
    uv_timer_t sweep;
    struct mailbox_message stop;
    uv_loop_t own_loop;
    pthread_t thread;
};

/* Makes a loop if `loop` is NULL. Takes over the caller's hold on the decoder set, even on failure.
 */
struct worker *worker_new(uv_loop_t *loop, struct decoder_set *decoders,
                          struct request_memory *memory, struct error *error);
void worker_start(struct worker *worker, struct intake *intake,
                  const struct worker_callbacks *callbacks);
/* On the loop. Takes over the caller's hold. Requests that have begun keep the old decoder set. */
void worker_set_decoders(struct worker *worker, struct decoder_set *decoders);
/* Asks it to end its connections and then leave its loop. No connection may be sent after this. */
void worker_stop(struct worker *worker);
/* Waits for a stopped worker that has a thread of its own. */
void worker_join(struct worker *worker);
void worker_free(struct worker *worker);

/* For connections, on the loop. */

/* The submission goes to the intake with the others of this loop turn. */
void worker_submit(struct worker *worker, struct submission *submission);
/* Takes a connection's link off the list. */
void worker_forget(struct worker *worker, struct link *link);
