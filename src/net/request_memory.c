#include "net/request_memory.h"

/* In sixteenths of the budget. */
enum {
    HEADROOM = 4,
    /* New messages stop sooner than those that have begun, so that many of those can finish. */
    LOSSLESS_TO_BEGIN = 8,
    LOSSLESS_TO_GO_ON = 10,
    ALL_TO_GO_ON = 16 - HEADROOM,
    ALL_TO_FINISH = ALL_TO_GO_ON + 1,
    UNREAD = 2,
    TRANSIENT = 1,
};

static size_t sixteenths(const struct request_memory *memory, size_t count)
{
    return memory->budget.limit / 16 * count;
}

static size_t lasting_bytes(const struct request_memory *memory)
{
    return atomic_load(&memory->connection_bytes) + atomic_load(&memory->lossless_bytes);
}

static size_t used_bytes(const struct request_memory *memory)
{
    return atomic_load(&memory->budget.used);
}

size_t request_memory_headroom_bytes(const struct request_memory *memory)
{
    return sixteenths(memory, HEADROOM);
}

/* A TLS handshake needs so much memory that it is also refused while requests use the rest. */
bool request_memory_admit(const struct request_memory *memory, bool needs_handshake)
{
    return lasting_bytes(memory) <= sixteenths(memory, ALL_TO_GO_ON) &&
           (!needs_handshake || used_bytes(memory) <= sixteenths(memory, ALL_TO_GO_ON));
}

bool request_memory_allow_reading(const struct request_memory *memory,
                                  const struct reservation *reservation, size_t counted,
                                  bool has_begun)
{
    size_t share = sixteenths(memory, has_begun ? LOSSLESS_TO_GO_ON : LOSSLESS_TO_BEGIN);
    return atomic_load(&memory->lossless_bytes) - counted <= share &&
           lasting_bytes(memory) - counted <= sixteenths(memory, ALL_TO_GO_ON) &&
           used_bytes(memory) - reservation->held <= sixteenths(memory, ALL_TO_GO_ON);
}

bool request_memory_allow_finishing(const struct request_memory *memory,
                                    const struct reservation *reservation)
{
    return used_bytes(memory) - reservation->held <= sixteenths(memory, ALL_TO_FINISH);
}

bool request_memory_allow_unread(const struct request_memory *memory, size_t counted)
{
    return atomic_load(&memory->unread_bytes) - counted <= sixteenths(memory, UNREAD);
}

bool request_memory_is_static(const struct request_memory *memory)
{
    return used_bytes(memory) <= lasting_bytes(memory) + sixteenths(memory, TRANSIENT);
}
