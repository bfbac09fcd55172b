/* Usage: a command's table of flags, as a parser and as its help.
 *
 * It takes `--flag value`, `--flag=value`, `-f value` and `-fvalue`, before or after the operands.
 * All that follows `--` is an operand, and so is `-`. */
#pragma once

#include "cli/cli.h"

enum usage_result {
    USAGE_RUN,
    USAGE_HELP, /* -h or --help was given */
    USAGE_WRONG,
};

/* `arguments` follow the command's name and end with NULL. Whatever the result, release the
 * invocation afterwards. */
enum usage_result usage_parse(const struct command *command, char **arguments,
                              struct invocation *invocation, struct error *error);
void usage_release(struct invocation *invocation);

void usage_print_help(const struct command *command);
