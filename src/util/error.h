/* Errors: a function that can fail returns false or NULL and fills its caller's `struct error`.
 * Each caller on the way up prefixes what it knows, so the user reads where it failed, what failed
 * and what to do. */
#pragma once

#include <stdbool.h>

#include "util/macros.h"

enum error_kind {
    ERROR_INPUT,   /* the user's data or config is wrong */
    ERROR_SYSTEM,  /* a system call failed, and may work later; `code` is its errno */
    ERROR_DAMAGE,  /* something that seqd stored is not as it was written */
    ERROR_VERSION, /* a newer seqd stored it */
};

struct error {
    enum error_kind kind;
    int code;
    char message[1024];
};

/* All of these return false, for `return error_set(...)`. */

/* An ERROR_INPUT. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_of_kind(struct error *error, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* An ERROR_SYSTEM: the message, a colon, and the text of errno `code`. */
bool error_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);
/* An ERROR_VERSION. */
bool error_newer_format(struct error *error, const char *path, unsigned found, unsigned known);
/* Puts text and ": " before the message. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts text after the message. */
bool error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
