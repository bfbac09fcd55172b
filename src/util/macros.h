/* The few macros that every module uses. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <sys/param.h> /* MIN and MAX, which evaluate an argument twice */

#ifdef NDEBUG
#error "seqd keeps its assertions in every build: a bug must stop it before it damages data"
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define CACHE_LINE 64
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define HUGE_PAGE (2 * MIB)

/* For the steps of a hot loop, which must not depend on the compiler's inlining budget. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
