/* A memory budget: a count of bytes that threads take before they allocate, and give back after
 * they free. It is atomic and never waits. Each holder, such as a request, takes its bytes through
 * a reservation, which remembers how many it has to give back. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    _Atomic size_t used;
    size_t limit;
    /* One reservation may hold at most `limit - common`. Others always hold a little, so without
     * this margin an oversized request would be told to retry for ever, and not that it is too big.
     */
    size_t common;
};

static inline size_t budget_reservation_max(const struct budget *budget)
{
    return budget->limit - budget->common;
}

/* Takes all of `size`, or nothing. */
static inline bool budget_take(struct budget *budget, size_t size)
{
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    do {
        if (size > budget->limit - used)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    return true;
}

static inline void budget_give(struct budget *budget, size_t size)
{
    atomic_fetch_sub(&budget->used, size);
}

/* The bytes that one holder has taken from a budget. One thread uses it at a time. */
struct reservation {
    struct budget *budget;
    size_t held;
    bool never_fits; /* the last refusal would happen in an idle budget too */
};

static inline bool reservation_take(struct reservation *reservation, size_t size)
{
    bool never_fits = size > budget_reservation_max(reservation->budget) - reservation->held;
    if (never_fits || !budget_take(reservation->budget, size)) {
        reservation->never_fits = never_fits;
        return false;
    }
    reservation->held += size;
    return true;
}

/* Moves some of what a reservation holds to a new one, which another thread may then use. */
static inline struct reservation reservation_split(struct reservation *reservation, size_t size)
{
    reservation->held -= size;
    return (struct reservation){.budget = reservation->budget, .held = size};
}

static inline void reservation_give(struct reservation *reservation, size_t size)
{
    budget_give(reservation->budget, size);
    reservation->held -= size;
}
