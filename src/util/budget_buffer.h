/* Buffers whose capacity is paid for by a claim. Only these functions may change that capacity. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

/* Makes room for `more` bytes. It takes spare room too if that is to be had, but not beyond a
 * capacity of `expected`, nor more than is in use: a sender pays in bytes for what it pins. */
bool budget_buffer_reserve(struct reservation *reservation, struct buffer *buffer, size_t more,
                           size_t expected);
bool budget_buffer_add(struct reservation *reservation, struct buffer *buffer, struct slice bytes,
                       size_t expected);
/* Gives back the spare room. */
void budget_buffer_trim(struct reservation *reservation, struct buffer *buffer);
void budget_buffer_free(struct reservation *reservation, struct buffer *buffer);
