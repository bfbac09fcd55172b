/* The senders: they make up requests, retry them as the promise allows, and remember all that they
 * sent and were told. That history is what the output is judged by. */
#pragma once

#include "backend/submission.h"
#include "scenario.h"

#define NONE SIZE_MAX

/* Steps, events and requests are known by their index. A step's is its `n`. The rows that only
 * set `level` are numbered among the steps. */
struct made_step {
    size_t event;
    int64_t ts;
    size_t pad_size;
    bool has_level;
    bool is_only_level;
};

struct made_event {
    size_t request;
    size_t key;
    size_t first_step;
    size_t step_count;
    bool has_label;
    bool ends;
    uint64_t hash; /* of its text */
};

struct request {
    size_t stream;
    size_t first_event;
    size_t event_count;
    bool has_idempotency_key;

    bool is_acknowledged;
    bool may_be_stored; /* some try was not refused */
    /* At the first such try: from these follows how long its ids are sure to be remembered. */
    uint64_t first_us;
    uint64_t ids_before;

    uint64_t logged_version; /* under which it first reached the log; 0 if it never did */
    size_t arrival;          /* its index in `arrivals`, if it did */
};

struct attempt {
    size_t request;
    uint64_t version;
    uint64_t entry_hash;
};

struct senders {
    const struct scenario *scenario;
    struct dice *dice;
    ARRAY(struct made_step) steps;
    ARRAY(struct made_event) events;
    ARRAY(struct request) requests;
    ARRAY(struct attempt) attempts;
    ARRAY(size_t) arrivals; /* requests, in the order in which they first reached the log */
    ARRAY(size_t) to_retry;
    uint64_t ids_sent; /* no fewer than seqd has had to remember */
};

#define GROUP_MAX 4

/* Requests that share a commit. */
struct group {
    struct submission submissions[GROUP_MAX];
    size_t requests[GROUP_MAX];
    size_t count;
    uint64_t ids_before;
};

void senders_release(struct senders *senders);

/* Fills the group with new requests and retries, decoded under this config and chained. */
void senders_send(struct senders *senders, const struct config *config, uint64_t now_us,
                  struct group *group);
/* Takes note of the group's outcomes, and frees its entries. */
void senders_hear(struct senders *senders, struct group *group, uint64_t now_us);
/* An ENTRY_BATCH is in the log for good. */
void senders_witness(struct senders *senders, struct slice entry);

/* The letter that a step's `pad` has at this place. */
uint8_t pad_letter(size_t step, size_t at);
