/* Scratch: the space in which a thread's decoders work.
 *
 * A thread decodes one body at a time, so all of its decoders share one of these, whatever their
 * stream and format. Between bodies it keeps only small buffers (room.h), under 512 KiB in all, and
 * nothing that refers to a stream. A zeroed struct is ready for use. */
#pragma once

#include "codec/json/tokenizer.h"
#include "util/budget.h"
#include "util/buffer.h"

struct scratch {
    struct tokenizer *tokenizer; /* for small JSON events; made on first use */
    /* The input in another form: JSON without escapes, a Chunk as text, or WAV samples as floats.
     */
    struct buffer converted;

    /* Of the event that is being built. */
    struct buffer context;
    struct buffer steps;
    struct buffer payload; /* of one cell */
    struct buffer ids;
};

/* After each body: frees what the claim paid for, and gives that back. */
void scratch_end(struct scratch *scratch, struct reservation *reservation);
/* Frees everything, and leaves a zeroed struct. */
void scratch_release(struct scratch *scratch);
