/* The program: finds the command, parses its flags and runs it. */

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/usage.h"
#include "config/load.h"
#include "util/text.h"

static const struct command *const commands[] = {
    &command_serve,   &command_check,   &command_cat,    &command_verify, &command_stats,
    &command_spec,    &command_infer,   &command_import, &command_replay, &command_convert,
    &command_compare, &command_salvage, &command_erase,
};

static void print_overview(FILE *to)
{
    fprintf(to, "Usage: seqd COMMAND [FLAGS]\n\n"
                "Groups events into sessions and writes them as tf.train.SequenceExample records.\n"
                "\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fprintf(to,
            "\n`seqd COMMAND --help` describes a command; `seqd --version` prints the version.\n");
}

static bool find_stream(struct invocation *invocation, struct error *error)
{
    const struct config *config = invocation->config;
    struct slice name = slice_of_text(cli_value(invocation, FLAG_STREAM));
    invocation->stream = config_find_stream(config, name);
    if (invocation->stream)
        return true;
    error_set(error, "%s: there is no stream \"%s\"; the streams are ",
              cli_value(invocation, FLAG_CONFIG), text_excerpt(name).text);
    for (size_t i = 0; i < config->stream_count; i++)
        error_append(error, "%s%s", i > 0 ? ", " : "", config->streams[i]->name);
    return false;
}

static enum exit_status run_with_config(const struct command *command,
                                        struct invocation *invocation)
{
    struct error error;
    struct config *config = config_load(cli_value(invocation, FLAG_CONFIG), &error);
    if (!config)
        return cli_fail(EXIT_USAGE, &error);
    invocation->config = config;
    bool is_ready = command->needs != NEEDS_STREAM || find_stream(invocation, &error);
    enum exit_status status = is_ready ? command->run(invocation) : cli_fail(EXIT_USAGE, &error);
    config_free(config);
    return status;
}

static enum exit_status run_command(const struct command *command, char **arguments)
{
    struct invocation invocation;
    struct error error;
    enum exit_status status = EXIT_DONE;
    switch (usage_parse(command, arguments, &invocation, &error)) {
    case USAGE_RUN:
        if (command->allows_closed_pipe)
            signal(SIGPIPE, SIG_IGN);
        status = command->needs ? run_with_config(command, &invocation) : command->run(&invocation);
        if (command->allows_closed_pipe && (fflush(stdout) != 0 || ferror(stdout)) &&
            errno == EPIPE)
            clearerr(stdout);
        break;
    case USAGE_HELP:
        usage_print_help(command);
        break;
    case USAGE_WRONG:
        status = cli_report(EXIT_USAGE, "seqd %s: %s; see `seqd %s --help`", command->name,
                            error.message, command->name);
        break;
    }
    usage_release(&invocation);
    return status;
}

static enum exit_status run_named(const char *name, char **arguments)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return run_command(commands[i], arguments);
    struct error error;
    error_set(&error, "seqd: unknown command \"%s\"; the commands are ", name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        error_append(&error, "%s%s", i > 0 ? ", " : "", commands[i]->name);
    return cli_fail(EXIT_USAGE, &error);
}

static enum exit_status run(char **arguments)
{
    const char *first = arguments[0];
    if (strcmp(first, "--version") == 0) {
        printf("seqd %s\n", SEQD_VERSION);
        return EXIT_DONE;
    }
    if (strcmp(first, "help") != 0 && strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0)
        return run_named(first, arguments + 1);
    if (arguments[1])
        return run_named(arguments[1], (char *[]){"--help", NULL});
    print_overview(stdout);
    return EXIT_DONE;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    enum exit_status status = run(arguments + 1);
    /* Results that were cut short, by a full disk say, must not look like success. */
    if (status == EXIT_DONE && (fflush(stdout) != 0 || ferror(stdout)))
        status =
            cli_report(EXIT_FAILED, "seqd: cannot write to standard output: %s", strerror(errno));
    return (int)status;
}
