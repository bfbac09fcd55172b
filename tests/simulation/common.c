#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct figures figures;
static bool is_tracing;

static void print_line(const char *format, va_list arguments)
{
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    /* Not exit(), after which the leak checker would bury the message. */
    _exit(1);
}

void trace(const char *format, ...)
{
    if (!is_tracing)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void trace_turn_on(void)
{
    is_tracing = true;
}
