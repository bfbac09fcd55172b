/* seqd salvage: recovers what is readable from a damaged data_dir. */
#include "backend/local/salvage.h"

#include <stdio.h>

#include "backend/kafka/kafka.h"
#include "backend/local/data_dir.h"
#include "cli/cli.h"
#include "source/kafka/gap_note.h"

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config", true},
    {0},
};

/* A source's gap can be accepted beside a running server. All else needs the data_dir's lock. */
static bool salvage_local(const struct config *config, struct buffer *account, struct error *error)
{
    if (!gap_note_accept_all(config, account, error))
        return false;
    struct error ignored;
    struct data_dir_use use;
    if (account->size == 0 || !data_dir_find_use(config, &use, &ignored) || !use.is_locked)
        return salvage(config, account, error);
    buffer_add_text(account, "the running seqd will go on reading\n");
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct error error;
    const struct config *config = invocation->config;
    struct buffer summary = {0};
    bool done = (config->kafka.brokers ? kafka_salvage : salvage_local)(config, &summary, &error);
    fputs(buffer_text(&summary), stdout);
    buffer_free(&summary);
    return done ? EXIT_DONE : cli_fail(EXIT_FAILED, &error);
}

const struct command command_salvage = {
    .name = "salvage",
    .summary = "Recover what is readable from a damaged data_dir",
    .details =
        "Stop the server first. It keeps a copy of the original files in data_dir, says "
        "what\nwas lost, and leaves a data_dir that `seqd serve` accepts.\nWith Kafka, it "
        "has the partitions go on after a gap in the topic or damage to their files.\nIt also "
        "accepts a gap that has stopped a stream's source; for that, the server may run.",
    .flags = flags,
    .needs = NEEDS_CONFIG,
    .run = run,
};
