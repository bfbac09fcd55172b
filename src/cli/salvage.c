/* seqd salvage: recovers what is readable from a damaged data_dir. */
#include "backend/local/salvage.h"

#include <stdio.h>

#include "backend/kafka/kafka.h"
#include "cli/cli.h"

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "the config file", true},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    const struct config *config = invocation->config;
    struct buffer summary = {0};
    bool done = (config->kafka.brokers ? kafka_salvage : salvage)(config, &summary, &error);
    fputs(buffer_text(&summary), stdout);
    buffer_free(&summary);
    return done ? EXIT_DONE : cli_fail(EXIT_FAILED, &error);
}

const struct command command_salvage = {
    .name = "salvage",
    .summary = "Recover what is readable from a damaged data_dir",
    .details = "Stop the server first. It keeps a copy of the original files in data_dir, says "
               "what\nwas lost, and leaves a data_dir that `seqd serve` accepts.\nWith Kafka, it "
               "has the partitions go on after a gap in the topic or damage to their files.",
    .flags = flags,
    .needs = NEEDS_CONFIG,
    .run = run,
};
