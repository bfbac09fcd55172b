/* A budget: a count of bytes that threads take before they allocate, and give back after. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct budget {
    _Atomic size_t used;
    size_t limit;
    /* No one claim may take this last part. Others always hold a little, and without it a claim
     * that grows without end would be told each time that it was their fault. */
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

/* One holder's part of a budget: a request's, say. One thread uses it at a time. */
struct reservation {
    struct budget *budget;
    size_t held;
    bool never_fits; /* a refusal that an otherwise idle budget would have given too */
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

static inline void reservation_give(struct reservation *reservation, size_t size)
{
    budget_give(reservation->budget, size);
    reservation->held -= size;
}
