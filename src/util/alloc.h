/* Allocation that cannot fail. Release the memory with free().
 *
 * Budgets bound memory before it is allocated. If the system refuses it all the same, the process
 * aborts. That is as safe as any other crash, since the write-ahead log has every event. */
#pragma once

#include <stdlib.h>

#include "util/macros.h"
#include "util/slice.h"

void *alloc_bytes(size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
/* Zeroed memory for a table that is read at random. A large one gets huge pages, which saves TLB
 * misses. */
void *alloc_table(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* `size` is a multiple of `alignment`. */
void *alloc_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull, malloc));
char *alloc_text(const char *text) __attribute__((returns_nonnull));
/* A C string with the bytes of the slice, up to any zero among them. */
char *alloc_text_of(struct slice text) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Has `call` run before each allocation of more than `bytes_min`, on the thread that allocates.
 * NULL ends that. No other thread may be allocating meanwhile. */
void alloc_set_hook(size_t bytes_min, void (*call)(void *context, size_t size), void *context);
