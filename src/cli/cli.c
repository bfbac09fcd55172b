#include "cli/cli.h"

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
