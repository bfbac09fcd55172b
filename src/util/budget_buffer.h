/* Buffers whose capacity is paid for by a claim. Only these functions may change that capacity. */
#pragma once

#include "util/budget.h"
#include "util/buffer.h"

/* Makes room for `more` bytes. It takes spare room too if that is to be had, but not beyond a
 * capacity of `expected`, nor more than is in use: a sender pays in bytes for what it pins. */
bool claimed_reserve(struct claim *claim, struct buffer *buffer, size_t more, size_t expected);
bool claimed_add(struct claim *claim, struct buffer *buffer, struct slice bytes, size_t expected);
/* Gives back the spare room. */
void claimed_trim(struct claim *claim, struct buffer *buffer);
void claimed_free(struct claim *claim, struct buffer *buffer);
