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

/* A parsed command line. */
struct invocation {
    /* By the flag's index in the command's table: how often it was given, and its arguments. */
    size_t counts[CLI_FLAGS_MAX];
    const char **values[CLI_FLAGS_MAX];
    char **operands;
    size_t operand_count;
};

struct command {
    const char *name;
    const char *summary;  /* one line */
    const char *details;  /* for --help, or NULL */
    const char *operands; /* "PATH..." needs at least one; NULL allows none */
    const struct flag *flags;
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
extern const struct command command_convert;
extern const struct command command_compare;
extern const struct command command_salvage;

/* The last argument given to a flag, or NULL. */
const char *cli_value(const struct invocation *invocation, size_t flag);

/* Prints the message on standard error, and returns `status`. */
enum exit_status cli_fail(enum exit_status status, const struct error *error);
/* Prints what the user should know, though nothing failed, on standard error. */
void cli_note(const char *text);

/* The stream of that name in the config that was loaded from `path`, or NULL. */
const struct stream *cli_find_stream(const struct config *config, const char *path,
                                     const char *name, struct error *error);
/* Loads the config that one flag names, and gives `use` the stream that the other names. */
enum exit_status cli_with_stream(const struct invocation *invocation, size_t config_flag,
                                 size_t stream_flag,
                                 enum exit_status (*use)(const struct invocation *invocation,
                                                         const struct stream *stream));
