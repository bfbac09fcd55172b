/* Heap trimming: makes memory that seqd has freed leave its resident size too.
 *
 * The budgets count what is in use. Left alone, glibc keeps what is freed, in an arena for each
 * thread, so that resident size tends to the sum of every thread's peak. Here large buffers are
 * mapped one by one, and a trimming thread gives the free pages between small ones back to the
 * system whenever resident size passes the limit. Near the bound, so does a thread that is about to
 * allocate a large buffer. A page with even one small live allocation cannot be given back. If
 * there are many such pages, the trimming thread asks for those allocations to be moved. */
#pragma once

#include <stdint.h>

struct heap;

/* Changes the allocator's settings for the whole process: call it before other threads start,
 * and stop it after they have ended. `on_fragmented` is called on the trimming thread. */
struct heap *heap_start(uint64_t limit_bytes, void (*on_fragmented)(void *context), void *context);
void heap_stop(struct heap *heap);
