#include "util/alloc.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static struct {
    size_t bytes_min;
    void (*call)(void *context, size_t size);
    void *context;
} hook = {.bytes_min = SIZE_MAX};

void alloc_set_hook(size_t bytes_min, void (*call)(void *context, size_t size), void *context)
{
    hook.bytes_min = call ? bytes_min : SIZE_MAX;
    hook.call = call;
    hook.context = context;
}

static void announce(size_t size)
{
    if (size > hook.bytes_min)
        hook.call(hook.context, size);
}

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
    announce(size);
    return or_abort(malloc(size ? size : 1));
}

void *alloc_zeroed(size_t count, size_t size)
{
    announce(count * size);
    return or_abort(calloc(count ? count : 1, size));
}

void *alloc_table(size_t count, size_t size)
{
    size_t bytes = count * size;
    if (bytes % HUGE_PAGE != 0)
        return alloc_zeroed(count, size);
    void *table = alloc_aligned(HUGE_PAGE, bytes);
    madvise(table, bytes, MADV_HUGEPAGE);
    return memset(table, 0, bytes);
}

void *alloc_resize(void *memory, size_t count, size_t size)
{
    announce(count * size);
    return or_abort(reallocarray(memory, count ? count : 1, size));
}

void *alloc_aligned(size_t alignment, size_t size)
{
    announce(size);
    return or_abort(aligned_alloc(alignment, size));
}

char *alloc_text(const char *text)
{
    return or_abort(strdup(text));
}

char *alloc_text_of(struct slice text)
{
    return or_abort(strndup(text.size > 0 ? (const char *)text.data : "", text.size));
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
