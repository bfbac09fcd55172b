/* seqd replay: rebuilds a stream from its archive and its rejected lines. */

#include "cli/import.h"

static enum exit_status run(const struct invocation *invocation)
{
    return cli_import(invocation, (struct import_job){.is_replay = true});
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config, usually with a new output_dir", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream that the events belong to", true},
    [FLAG_SKIP_BAD] = {"skip-bad", 0, NULL, "Go on if the config refuses an archived event", false},
    [FLAG_DATE] = {"date", 0, "YYYY-MM-DD|event",
                   "The dt of the files; by default the last arrival's", false},
    {0},
};

const struct command command_replay = {
    .name = "replay",
    .summary = "Rebuild a stream from its archive and its rejected events",
    .details =
        "A PATH is a file or a folder of <output_dir>/_raw/<stream> or of\n"
        "<data_dir>/rejected/<stream>. No server is needed. Events that are still rejected and\n"
        "lines that cannot be used are counted. The same replay run again adds nothing.",
    .operands = "PATH...",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
