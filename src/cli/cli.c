#include "cli/cli.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/text.h"

const char *cli_value(const struct invocation *invocation, size_t flag)
{
    size_t count = invocation->counts[flag];
    return count > 0 ? invocation->values[flag][count - 1] : NULL;
}

enum exit_status cli_fail(enum exit_status status, const struct error *error)
{
    struct buffer line = {0};
    text_add_printable(&line, slice_of_text(error->message));
    fflush(stdout);
    fprintf(stderr, "%s\n", buffer_text(&line));
    buffer_free(&line);
    return status;
}

enum exit_status cli_fail_config(const struct invocation *invocation, struct error *error)
{
    error_prefix(error, "%s", cli_value(invocation, FLAG_CONFIG));
    return cli_fail(error->kind == ERROR_INPUT ? EXIT_USAGE : EXIT_FAILED, error);
}

enum exit_status cli_report(enum exit_status status, const char *format, ...)
{
    struct error line;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line.message, sizeof line.message, format, arguments);
    va_end(arguments);
    return cli_fail(status, &line);
}
