/* seqd erase: removes all trace of some session keys from one stream. */
#include "tools/erase/erase.h"

#include "cli/cli.h"
#include "config/schemas.h"

enum {
    FLAG_KEY = FLAG_STREAM + 1,
    FLAG_KEYS,
    FLAG_DRY_RUN,
};

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream to erase from", true},
    [FLAG_KEY] = {.name = "key", .argument = "KEY", .help = "A session key; it may be repeated"},
    [FLAG_KEYS] = {.name = "keys",
                   .argument = "FILE",
                   .help = "A file with one key a line, or - for standard input"},
    [FLAG_DRY_RUN] = {.name = "dry-run", .help = "Check and count, but change nothing"},
    {0},
};

static bool read_keys(const struct invocation *invocation, struct erase_keys *keys,
                      struct error *error)
{
    size_t count = invocation->counts[FLAG_KEY];
    for (size_t i = 0; i < count; i++)
        if (!erase_keys_add(keys, slice_of_text(invocation->values[FLAG_KEY][i]), error))
            return error_prefix(error, "--key %zu of %zu", i + 1, count);
    for (size_t i = 0; i < invocation->counts[FLAG_KEYS]; i++)
        if (!erase_keys_load(keys, invocation->values[FLAG_KEYS][i], error))
            return false;
    return keys->names.count > 0 ||
           error_set(
               error,
               "there is no key to erase: give --key KEY, or --keys FILE with one key a line");
}

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    /* With another session_key than the files have, a key would be found in only some of them. */
    if (!schemas_check_import(invocation->config, invocation->stream, &error))
        return cli_fail_config(invocation, &error);
    struct erase_keys keys;
    erase_keys_init(&keys, invocation->stream);
    struct erase_job job = {invocation->config, invocation->stream, &keys,
                            invocation->counts[FLAG_DRY_RUN] > 0, .report = stdout};
    enum exit_status status = EXIT_DONE;
    if (!read_keys(invocation, &keys, &error))
        status = EXIT_USAGE;
    else if (!erase_run(&job, &error))
        status = EXIT_FAILED;
    erase_keys_release(&keys);
    return status == EXIT_DONE ? status : cli_report(status, "seqd erase: %s", error.message);
}

const struct command command_erase = {
    .name = "erase",
    .summary = "Remove all trace of some session keys from a stream",
    .details =
        "Erases open sessions, the log, the checkpoint, records, snapshots, the archive and\n"
        "rejected lines.\n"
        "The server may be stopped or running; its admin token is read from SEQD_ADMIN_TOKEN.\n"
        "It lists what it cannot reach. If it is cut short, run it again.",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
