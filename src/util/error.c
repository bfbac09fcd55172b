#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FORMAT_AT(error, offset, format)                                                           \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((error)->message + (offset), sizeof(error)->message - (offset), format,          \
                  arguments);                                                                      \
        va_end(arguments);                                                                         \
    } while (0)

bool error_set(struct error *error, const char *format, ...)
{
    error->kind = ERROR_INPUT;
    error->code = 0;
    FORMAT_AT(error, 0, format);
    return false;
}

bool error_of_kind(struct error *error, enum error_kind kind, const char *format, ...)
{
    error->kind = kind;
    error->code = 0;
    FORMAT_AT(error, 0, format);
    return false;
}

bool error_system(struct error *error, int code, const char *format, ...)
{
    char reason[128];
    error->kind = ERROR_SYSTEM;
    error->code = code;
    FORMAT_AT(error, 0, format);
    return error_append(error, ": %s", strerror_r(code, reason, sizeof reason));
}

bool error_newer_format(struct error *error, const char *path, unsigned found, unsigned known)
{
    return error_of_kind(error, ERROR_VERSION,
                         "%s has format version %u, and this seqd reads up to %u: run the newer "
                         "seqd that wrote it",
                         path, found, known);
}

bool error_prefix(struct error *error, const char *format, ...)
{
    struct error inner = *error;
    FORMAT_AT(error, 0, format);
    return error_append(error, ": %s", inner.message);
}

bool error_append(struct error *error, const char *format, ...)
{
    size_t used = strlen(error->message);
    FORMAT_AT(error, used, format);
    return false;
}
