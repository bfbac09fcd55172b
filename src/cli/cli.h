/* The command line: what the commands have in common.
 *
 * Each command is one file that defines a `struct command`: its flags, its help and a function to
 * run. main.c lists the commands, and usage.c parses the flags and prints the help from that
 * struct. A command returns the exit status, after printing any error with cli_fail(). */
#pragma once

#include "config/config.h"
#include "util/error.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1, /* bad data, or a failure at run time */
    EXIT_USAGE = 2,  /* bad usage or config */
};

/* One flag of a command. Tables of these end with a zeroed entry. */
struct flag { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order that reads best */
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL if the flag takes none */
    const char *help;
    bool is_required;
};

#define CLI_FLAGS_MAX 12

/* Where these two stand in the table of a command that has them. */
enum {
    FLAG_CONFIG,
    FLAG_STREAM,
};

/* What main.c finds by those flags before it runs the command. */
enum command_needs {
    NEEDS_NOTHING,
    NEEDS_CONFIG,
    NEEDS_STREAM, /* and its config */
};

/* A parsed command line. */
struct invocation {
    /* By the flag's index in the command's table: how often it was given, and its arguments. */
    size_t counts[CLI_FLAGS_MAX];
    const char **values[CLI_FLAGS_MAX];
    char **operands;
    size_t operand_count;
    /* Set if the command needs them. */
    const struct config *config;
    const struct stream *stream;
};

struct command {
    const char *name;
    const char *summary;      /* one line */
    const char *details;      /* for --help, or NULL */
    const char *operands;     /* "PATH..." needs at least one; NULL allows none */
    const struct flag *flags; /* or NULL */
    enum command_needs needs;
    /* A reader that has seen enough, such as `head`, is then no failure, even under pipefail. */
    bool allows_closed_pipe;
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct command command_serve;
extern const struct command command_check;
extern const struct command command_cat;
extern const struct command command_verify;
extern const struct command command_stats;
extern const struct command command_spec;
extern const struct command command_infer;
extern const struct command command_import;
extern const struct command command_replay;
extern const struct command command_convert;
extern const struct command command_compare;
extern const struct command command_salvage;
extern const struct command command_erase;

/* The last argument given to a flag, or NULL. */
const char *cli_value(const struct invocation *invocation, size_t flag);

/* Prints the message on standard error, and returns `status`. */
enum exit_status cli_fail(enum exit_status status, const struct error *error);
/* The same for a fault that a check of the config found. It names the file, and the status is
 * EXIT_USAGE if the config is to blame. */
enum exit_status cli_fail_config(const struct invocation *invocation, struct error *error);
/* Prints one line on standard error, and returns `status`. A note or warning has EXIT_DONE. */
enum exit_status cli_report(enum exit_status status, const char *format, ...) PRINTF_LIKE(2, 3);
