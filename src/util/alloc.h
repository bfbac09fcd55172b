/* Allocation that cannot fail.
 *
 * Memory is bounded by budgets before it is asked for, so a refusal by the system is a crash like
 * any other: the process stops, and the log has everything. Release with free(). */
#pragma once

#include <stdlib.h>

#include "util/macros.h"

void *alloc_bytes(size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
/* For a table that is read at random: if large, it is in huge pages, which spares the TLB. */
void *alloc_table(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
void *alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* `size` is a multiple of `alignment`. */
void *alloc_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull, malloc));
char *alloc_text(const char *text) __attribute__((returns_nonnull));
char *alloc_format(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
