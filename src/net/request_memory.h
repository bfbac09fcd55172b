/* Shares: how the memory for connections and requests is kept from being tied up.
 *
 * A request holds memory only until its reply or its deadline, and one that finds none is refused,
 * which frees what it held. So requests cannot wait on each other for ever. But three kinds of
 * memory are held for as long as a peer likes, and each is kept to a share of the budget:
 *
 *   - The connections themselves, which may be idle. None is admitted into the headroom.
 *   - The input of lossless connections, which cannot be refused and so must wait. One may read on
 *     if the *others* are within the share, however much it holds itself. The others can only have
 *     grown by the same rule, so the largest holder always may, and the headroom has room to finish
 *     its message. Since that peer may have gone quiet, any other may still read what is known to
 *     finish a message, which frees more than it takes.
 *   - The replies and the input of peers that do not read. Beyond the share, they are closed.
 *
 * Any thread may call these. A holder counts its bytes first and asks afterwards, so of two that
 * ask at once, at least one sees the other. */
#pragma once

#include "util/budget.h"

/* All of the three counts are claimed from the budget too. */
struct request_memory {
    struct budget budget;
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

/* Whether hardly any memory is held that time alone will free. */
bool request_memory_is_static(const struct request_memory *memory);
