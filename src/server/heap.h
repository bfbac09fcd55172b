/* The heap's keeper: makes memory that seqd has freed leave its resident size too.
 *
 * The budgets count what is in use. Left alone, glibc keeps what is freed, in an arena for each
 * thread, so that resident size tends to the sum of every thread's peak. Here large buffers are
 * mapped one by one, and a thread of its own gives the free pages between small ones back to the
 * system whenever resident size passes the limit. Below the limit it costs requests nothing. */
#pragma once

#include <stdint.h>

#include "util/error.h"

struct heap;

/* Changes the allocator's settings for the whole process: call it before other threads start. */
struct heap *heap_start(uint64_t limit_bytes, struct error *error);
void heap_stop(struct heap *heap);
