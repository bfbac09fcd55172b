/* seqd serve: runs the server. */
#include "cli/cli.h"
#include "server/server.h"
#include "util/report.h"

enum {
    FLAG_CONFIG,
};

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "the config file", true},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    struct config *config = config_load(cli_value(invocation, FLAG_CONFIG), &error);
    if (!config)
        return cli_fail(EXIT_USAGE, &error);
    bool is_clean = server_run(config, &error);
    if (!is_clean)
        report(REPORT_ERROR, "%s", error.message);
    config_free(config);
    return is_clean ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "Run the server",
    .details = "SIGTERM or SIGINT publishes what is closed, keeps open sessions in data_dir, and "
               "exits.",
    .flags = flags,
    .run = run,
};
