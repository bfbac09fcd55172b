/* An arena whose memory is counted in a reservation: pieces that never move, and are freed all at
 * once. Set `reservation`, and leave the rest zero. One thread uses it at a time. */
#pragma once

#include <stdint.h>

#include "util/budget.h"

struct budget_arena {
    struct reservation *reservation;
    struct arena_block *newest;
};

/* BUFFER_PADDING readable bytes follow the piece. NULL if the budget is exhausted. */
uint8_t *budget_arena_take(struct budget_arena *arena, size_t size);
/* Frees every piece. The arena can be used again. */
void budget_arena_clear(struct budget_arena *arena);
