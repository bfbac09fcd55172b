/* Scratch: the space in which a thread's decoders work.
 *
 * A thread decodes one body at a time, so all of its decoders share one of these, whatever their
 * stream and format. Between bodies it keeps only small buffers, under 512 KiB in all, and
 * nothing that refers to a stream. A zeroed struct is ready for use. */
#pragma once

#include "codec/json_tokenizer.h"
#include "util/budget_arena.h"
#include "util/budget_buffer.h"

/* Up to this size a scratch buffer is kept, and not counted. A larger one is paid for from the
 * request's reservation, and freed when the body ends. */
#define SCRATCH_KEPT_BYTES (64 * KIB)

struct scratch {
    struct tokenizer *tokenizer; /* for small JSON events; made on first use */
    /* The input in another form: JSON without escapes, or a Chunk as text or as the signs of its
     * rows. */
    struct buffer converted;

    /* Of the event that is being built. */
    struct buffer context;
    struct buffer steps;
    struct buffer payload; /* of one cell */
    struct buffer ids;
    struct budget_arena found; /* what its paths have decoded or gathered; always paid for */
};

/* Afterwards `more` bytes can be added with no allocation. */
static inline bool scratch_make_room(struct reservation *reservation, struct buffer *buffer,
                                     size_t more)
{
    return buffer_has_room(buffer, more) ||
           budget_buffer_grow(reservation, buffer, more, SCRATCH_KEPT_BYTES);
}

/* Empties one scratch buffer, and frees it if it was paid for. */
void scratch_give_back(struct reservation *reservation, struct buffer *buffer);

/* After each body: frees the large buffers, and returns their memory to the reservation. */
void scratch_end(struct scratch *scratch, struct reservation *reservation);
/* Frees everything, and leaves a zeroed struct. */
void scratch_release(struct scratch *scratch);
