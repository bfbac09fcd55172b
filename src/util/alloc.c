#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void *or_abort(void *memory)
{
    if (!memory) {
        fputs("seqd: the system is out of memory; lower limits.memory\n", stderr);
        abort();
    }
    return memory;
}

void *alloc_bytes(size_t size)
{
    return or_abort(malloc(size ? size : 1));
}

void *alloc_zeroed(size_t count, size_t size)
{
    return or_abort(calloc(count ? count : 1, size));
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    return or_abort(reallocarray(memory, count ? count : 1, size));
}

char *alloc_text(const char *text)
{
    return or_abort(strdup(text));
}

char *alloc_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(size < 0 ? NULL : text);
}
