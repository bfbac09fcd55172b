/* seqd check: reads a config as the server would, and says what it understood. */

#include <stdio.h>

#include "backend/kafka/kafka.h"
#include "cli/cli.h"
#include "cli/config_summary.h"
#include "config/schemas.h"
#include "config/units.h"
#include "net/tls_identity.h"
#include "server/footprint.h"
#include "source/kafka/sources.h"

/* An idle run ends at once, so it cannot wait any longer for its stragglers. */
static void warn_of_short_idle(const struct stream *stream)
{
    if (stream->close.idle_ms < stream->window.wait_ms)
        fprintf(
            stderr,
            "warning: streams.%s.window.wait: this is %s, but a run ends after %s with no step "
            "(close.idle), and its stragglers are then late; raise close.idle to at least wait\n",
            stream->name, units_format(MEASURE_MS, stream->window.wait_ms).text,
            units_format(MEASURE_MS, stream->close.idle_ms).text);
}

static void print_warnings(const struct config *config)
{
    struct error warning;
    if (!footprint_check_defaults(config, &warning))
        fprintf(stderr, "warning: %s\n", warning.message);
    for (size_t i = 0; i < config->stream_count; i++) {
        if (!footprint_check_window(config, config->streams[i], &warning))
            fprintf(stderr, "warning: %s\n", warning.message);
        warn_of_short_idle(config->streams[i]);
        if (config->streams[i]->output.compression == COMPRESSION_ZSTD)
            fprintf(stderr,
                    "warning: streams.%s.output.compression: TensorFlow cannot read zstd (Beam and "
                    "seqd can); write gzip if TensorFlow reads these files\n",
                    config->streams[i]->name);
    }
}

static enum exit_status run(const struct invocation *invocation)
{
    const struct config *config = invocation->config;
    struct error error;
    if (!config_check_doubts(config, &error))
        return cli_fail(EXIT_USAGE, &error);
    if (!schemas_check(config, &error) || !tls_identity_check(config, &error) ||
        !kafka_check(config, &error) || !kafka_sources_check(config, &error))
        return cli_fail_config(invocation, &error);
    print_warnings(config);
    config_summary_print(config, cli_value(invocation, FLAG_CONFIG));
    return EXIT_DONE;
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config to check", true},
    {0},
};

const struct command command_check = {
    .name = "check",
    .summary = "Check a config and summarise its streams",
    .details = "Exits with 2, naming file, line and key, if the config would be refused.\n"
               "It is also compared with the earlier schemas in data_dir, which may be in use.",
    .flags = flags,
    .needs = NEEDS_CONFIG,
    .run = run,
};
