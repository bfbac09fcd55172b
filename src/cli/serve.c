/* seqd serve: runs the server. */
#include "backend/kafka/kafka.h"
#include "cli/cli.h"
#include "config/load.h"
#include "config/schemas.h"
#include "net/tls_identity.h"
#include "server/reload.h"
#include "server/server.h"
#include "source/kafka/sources.h"
#include "util/log.h"

enum {
    FLAG_LOG_FORMAT = FLAG_CONFIG + 1,
};

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config", true},
    [FLAG_LOG_FORMAT] = {"log-format", 0, "FORMAT", "text (the default) or json", false},
    {0},
};

static enum exit_status refuse_config(bool is_json, const struct error *error)
{
    if (!is_json)
        return cli_fail(EXIT_USAGE, error);
    log_message(LEVEL_ERROR, "%s", error->message);
    return EXIT_USAGE;
}

static enum exit_status serve(const char *path, const struct config *config, bool is_json)
{
    struct error error;
    /* The server checks these again. Checking here lets a bad config exit with EXIT_USAGE. */
    bool is_allowed = schemas_check(config, &error) && tls_identity_check(config, &error) &&
                      kafka_check(config, &error) && kafka_sources_check(config, &error);
    if (!is_allowed && error.kind == ERROR_INPUT) {
        error_prefix(&error, "%s", path);
        return refuse_config(is_json, &error);
    }
    if (is_allowed && server_run(path, config, &error))
        return EXIT_DONE;
    log_message(LEVEL_ERROR, "%s", error.message);
    return EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    const char *format = cli_value(invocation, FLAG_LOG_FORMAT);
    bool is_json = format && strcmp(format, "json") == 0;
    if (format && !is_json && strcmp(format, "text") != 0)
        return cli_report(EXIT_USAGE, "seqd serve: --log-format: expected text or json, got \"%s\"",
                          format);
    if (is_json)
        log_as_json();

    reloader_block_signal();
    const char *path = cli_value(invocation, FLAG_CONFIG);
    struct config *config = config_load(path, &error);
    if (!config)
        return refuse_config(is_json, &error);
    if (!config_check_doubts(config, &error))
        log_message(LEVEL_WARNING, "%s", error.message);
    enum exit_status status = serve(path, config, is_json);
    config_free(config);
    return status;
}

const struct command command_serve = {
    .name = "serve",
    .summary = "Run the server",
    .details = "SIGTERM or SIGINT publishes what is closed, keeps open sessions in data_dir, and "
               "exits.\nSIGHUP reloads the config; a bad one leaves the running config in force.",
    .flags = flags,
    .run = run,
};
