#include "codec/scratch.h"

#include "util/room.h"

void scratch_end(struct scratch *scratch, struct reservation *reservation)
{
    scratch_give_back(&scratch->converted, reservation);
    scratch_give_back(&scratch->context, reservation);
    scratch_give_back(&scratch->steps, reservation);
    scratch_give_back(&scratch->payload, reservation);
    scratch_give_back(&scratch->ids, reservation);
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
