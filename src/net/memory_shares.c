#include "net/memory_shares.h"

/* In sixteenths of the budget. */
enum {
    HEADROOM = 4,
    /* Less for new messages than for those that have begun, so that many of those can end. */
    LOSSLESS_TO_BEGIN = 8,
    LOSSLESS_TO_GO_ON = 10,
    ALL_TO_GO_ON = 16 - HEADROOM,
    ALL_TO_FINISH = ALL_TO_GO_ON + 1,
    UNREAD = 2,
    SETTLED = 1,
};

static size_t sixteenths(const struct shares *shares, size_t count)
{
    return shares->budget.limit / 16 * count;
}

static size_t lasting_bytes(const struct shares *shares)
{
    return atomic_load(&shares->connection_bytes) + atomic_load(&shares->lossless_bytes);
}

static size_t used_bytes(const struct shares *shares)
{
    return atomic_load(&shares->budget.used);
}

size_t shares_headroom_bytes(const struct shares *shares)
{
    return sixteenths(shares, HEADROOM);
}

/* A handshake takes so much that it also gives way to requests. */
bool shares_admit(const struct shares *shares, bool needs_handshake)
{
    return lasting_bytes(shares) <= sixteenths(shares, ALL_TO_GO_ON) &&
           (!needs_handshake || used_bytes(shares) <= sixteenths(shares, ALL_TO_GO_ON));
}

bool shares_allow_reading(const struct shares *shares, const struct reservation *reservation,
                          size_t counted, bool has_begun)
{
    size_t share = sixteenths(shares, has_begun ? LOSSLESS_TO_GO_ON : LOSSLESS_TO_BEGIN);
    return atomic_load(&shares->lossless_bytes) - counted <= share &&
           lasting_bytes(shares) - counted <= sixteenths(shares, ALL_TO_GO_ON) &&
           used_bytes(shares) - reservation->held <= sixteenths(shares, ALL_TO_GO_ON);
}

bool shares_allow_finishing(const struct shares *shares, const struct reservation *reservation)
{
    return used_bytes(shares) - reservation->held <= sixteenths(shares, ALL_TO_FINISH);
}

bool shares_allow_unread(const struct shares *shares, size_t counted)
{
    return atomic_load(&shares->unread_bytes) - counted <= sixteenths(shares, UNREAD);
}

bool shares_are_settled(const struct shares *shares)
{
    return used_bytes(shares) <= lasting_bytes(shares) + sixteenths(shares, SETTLED);
}
