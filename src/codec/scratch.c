#include "codec/scratch.h"

#include "util/room.h"

void scratch_end(struct scratch *scratch, struct claim *claim)
{
    room_release_scratch(&scratch->converted, claim);
    room_release_scratch(&scratch->context, claim);
    room_release_scratch(&scratch->steps, claim);
    room_release_scratch(&scratch->payload, claim);
    room_release_scratch(&scratch->ids, claim);
}

void scratch_release(struct scratch *scratch)
{
    tokenizer_free(scratch->tokenizer);
    scratch->tokenizer = NULL;
    buffer_free(&scratch->converted);
    buffer_free(&scratch->context);
    buffer_free(&scratch->steps);
    buffer_free(&scratch->payload);
    buffer_free(&scratch->ids);
}
