/* Request memory: the one budget for all senders' connections and requests, and the rules that keep
 * it from being tied up.
 *
 * The budget is a fixed part of limits.memory, shared by all event loops. Each connection has a
 * reservation on it (util/budget.h), and reserves before it allocates: its own struct, its TLS
 * state, input that waits for the rest of a message, decompressed bodies, decoded entries and
 * unsent replies. Nothing blocks on the budget. A reservation succeeds or fails at once, and the
 * source decides what a failure means (ingest/request.h).
 *
 * Most memory comes back by itself. A request holds it only until its reply or its deadline, and a
 * request that finds none is refused, which frees what it held. So requests cannot wait on each
 * other for ever. But three kinds of memory are held for as long as a peer likes. Each is counted
 * apart and has a limit of its own:
 *
 *   - The connections themselves, which may be idle. The last quarter of the budget is headroom,
 *     kept for finishing messages that have begun. No connection is admitted into it.
 *   - The input of lossless connections (`lines`), whose senders cannot be refused and so must
 *     wait. If each held half a message and waited for more memory, none would ever finish. So a
 *     connection may read on if the *others* are within the limit, however much it holds itself.
 *     The others can only have grown by the same rule, so the largest holder may always read, and
 *     the headroom is enough to finish its message. That peer may have gone quiet, so any other
 *     connection may still read bytes that are known to finish a message, which frees more than it
 *     takes.
 *   - The replies and the input of peers that do not read. Beyond the limit, they are closed.
 *
 * A live read is a few bytes that ask for many, and it holds them while it waits. So reads also
 * count in a smaller budget of their own, and cannot take what the senders need.
 *
 * Any thread may call these. A holder counts its bytes first and asks afterwards, so of two that
 * ask at once, at least one sees the other. */
#pragma once

#include "util/budget.h"

/* The bytes in the three counts are also reserved from the budget. */
struct request_memory {
    struct budget budget;
    struct budget read_budget;
    _Atomic size_t connection_bytes;
    _Atomic size_t lossless_bytes;
    _Atomic size_t unread_bytes;
};

/* Changes one holder's part of a count from `*counted` to `size`. */
static inline void request_memory_count(_Atomic size_t *total, size_t *counted, size_t size)
{
    if (size != *counted)
        atomic_fetch_add(total, size - *counted);
    *counted = size;
}

/* The part of the budget that is kept for finishing what has been begun. */
size_t request_memory_headroom_bytes(const struct request_memory *memory);

/* Whether a connection that has just been counted may stay. */
bool request_memory_admit(const struct request_memory *memory, bool needs_handshake);

/* Whether a lossless connection may read more of a message that has no end in sight. `counted` is
 * its part of `lossless_bytes`, the read included. */
bool request_memory_allow_reading(const struct request_memory *memory,
                                  const struct reservation *reservation, size_t counted,
                                  bool has_begun);
/* Whether it may read what finishes a message. */
bool request_memory_allow_finishing(const struct request_memory *memory,
                                    const struct reservation *reservation);

/* Whether a connection may go on holding its part of `unread_bytes`. */
bool request_memory_allow_unread(const struct request_memory *memory, size_t counted);

/* Whether nearly all the memory in use is held by connections and lossless input, so that waiting
 * for requests to end would free little. */
bool request_memory_is_static(const struct request_memory *memory);
