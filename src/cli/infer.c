/* seqd infer: prints a starting config for a sample. */
#include <stdio.h>

#include "cli/cli.h"
#include "config/load.h"
#include "tools/infer/load.h"
#include "tools/infer/plan_print.h"

enum {
    FLAG_SESSION_KEY,
};

static bool infer(const struct sample *sample, const char *session_key, struct buffer *yaml,
                  struct error *error)
{
    struct plan plan;
    bool ok = plan_make(&plan, sample, session_key, error);
    if (ok)
        plan_print(yaml, &plan);
    plan_release(&plan);
    /* A sample can pass a limit of the config, such as the size of a shape. */
    struct config *config = ok ? config_parse("its config", buffer_slice(yaml), error) : NULL;
    if (!config)
        return error_prefix(error, "seqd infer");
    config_free(config);
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct sample sample;
    struct buffer yaml = {0};
    struct error error;
    sample_init(&sample);
    bool ok = load_paths(&sample, invocation->operands, invocation->operand_count, &error) &&
              infer(&sample, cli_value(invocation, FLAG_SESSION_KEY), &yaml, &error);
    if (ok)
        fputs(buffer_text(&yaml), stdout);
    buffer_free(&yaml);
    sample_release(&sample);
    return ok ? EXIT_DONE : cli_fail(EXIT_FAILED, &error);
}

static const struct flag flags[] = {
    [FLAG_SESSION_KEY] = {.name = "session-key",
                          .argument = "NAME",
                          .help = "The field that groups events into sessions; else it is guessed"},
    {0},
};

const struct command command_infer = {
    .name = "infer",
    .summary = "Print a starting config for sample events, CSV or records",
    .details = "FILE is NDJSON, JSON or CSV (also gzip or zstd, or - for standard input), a file\n"
               "of records, or a folder of either. The config has one stream, `events`, and\n"
               "comments where it is a guess.",
    .operands = "FILE...",
    .flags = flags,
    .run = run,
};
