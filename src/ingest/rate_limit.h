/* Rate limits: a stream's `rate`, which bounds the steps of each session key on this node.
 *
 * A key has a debt, which is the time that `per_second` takes to pay for the steps that it has
 * sent. Each event adds to it, and time wears it down. An event passes, whatever its size, as long
 * as the debt leaves one step of `burst` unspent. A key without debt needs no state.
 *
 * The debts of all event loops are in one table of a fixed size, under keyed hashes, so it holds no
 * session key. Each stream has a part of its own. A key can be in only a few slots, and if they are
 * all taken it replaces the key that matters least: one that has not been refused, with the least
 * debt. That key starts afresh. So no key is ever refused for the steps of another, and a flood of
 * keys pushes out its own and not the one that is being held back.
 *
 * An event is charged when it is decoded, and refunded if it is then not stored. Nothing here
 * reaches the log. Any thread may call these. */
#pragma once

#include "entry/batch.h"

struct rate_table;

struct rate_table *rate_table_new(size_t bytes);
void rate_table_free(struct rate_table *table);

/* One stream's view of the table. The fields are private. */
struct rate_limit {
    struct rate_table *table;
    const struct stream *stream;
    size_t first_set;
    size_t set_count;
    struct id salt;
    uint64_t step_ns;
    uint64_t debt_max_ns; /* with which an event still passes */
};

/* For the stream that has this `index` among the `count` that have a `rate`. It finds the debts of
 * an earlier view if those two, the stream's name and its `rate` are the same. */
struct rate_limit rate_limit_of(struct rate_table *table, const struct stream *stream, size_t index,
                                size_t count);

/* Returns 0 if the event passes. Otherwise it is not charged, and this returns how many seconds its
 * key must wait, rounded up. */
uint64_t rate_limit_charge(const struct rate_limit *limit, const struct event *event,
                           uint64_t steady_us);
void rate_limit_refund(const struct rate_limit *limit, const struct event *event);
/* Refunds every event of a batch. The entry may be empty, and `limit` NULL. */
void rate_limit_refund_all(const struct rate_limit *limit, struct slice entry);
