#include "codec/scratch.h"

void scratch_give_back(struct reservation *reservation, struct buffer *buffer)
{
    if (buffer->capacity > SCRATCH_KEPT_BYTES)
        budget_buffer_free(reservation, buffer);
    buffer->size = 0;
}

void scratch_end(struct scratch *scratch, struct reservation *reservation)
{
    scratch_give_back(reservation, &scratch->converted);
    scratch_give_back(reservation, &scratch->context);
    scratch_give_back(reservation, &scratch->steps);
    scratch_give_back(reservation, &scratch->payload);
    scratch_give_back(reservation, &scratch->ids);
    budget_arena_clear(&scratch->found);
}

void scratch_release(struct scratch *scratch)
{
    json_tokenizer_free(scratch->tokenizer);
    scratch->tokenizer = NULL;
    buffer_free(&scratch->converted);
    buffer_free(&scratch->context);
    buffer_free(&scratch->steps);
    buffer_free(&scratch->payload);
    buffer_free(&scratch->ids);
}
