/* seqd infer: prints a starting config for a sample. */
#include <stdio.h>

#include "cli/cli.h"
#include "config/load.h"
#include "tools/infer/load.h"
#include "tools/infer/plan_print.h"
#include "tools/infer/trial_print.h"

enum {
    FLAG_SESSION_KEY,
};

/* Tries the plan's config on the sample, and prints it with what the trial found. */
static bool print_tried(const struct plan *plan, struct error *error)
{
    struct buffer yaml = {0}, checks = {0}, window = {0}, report = {0};
    plan_print(&yaml, plan, "", "");
    /* A sample can pass a limit of the config, such as the size of a shape. */
    struct config *config = config_parse("its config", buffer_slice(&yaml), error);
    bool ok = config != NULL, has_events = !plan->sample->has_records;
    struct trial trial;
    struct sampling sampling = {0};
    if (ok && has_events) {
        trial_run(&trial, plan, config, &sampling);
        trial_print_checks(&checks, &trial, plan);
    }
    if (ok) {
        yaml.size = 0;
        sampling_suggest_window(&window, &sampling, plan);
        plan_print(&yaml, plan, buffer_text(&checks), buffer_text(&window));
        fputs(buffer_text(&yaml), stdout);
        trial_print_report(&report, has_events ? &trial : NULL, plan);
        if (strstr(buffer_text(&yaml), " CHECK: "))
            buffer_add_text(&report, "Read the config's comments that say CHECK\n");
        fputs(buffer_text(&report), stderr);
        config_free(config);
    }
    sampling_release(&sampling);
    buffer_free(&report);
    buffer_free(&window);
    buffer_free(&checks);
    buffer_free(&yaml);
    return ok;
}

static bool infer(const struct sample *sample, const char *session_key, struct error *error)
{
    struct plan plan;
    bool ok = plan_make(&plan, sample, session_key, error) && print_tried(&plan, error);
    plan_release(&plan);
    return ok || error_prefix(error, "seqd infer");
}

static enum exit_status run(const struct invocation *invocation)
{
    struct sample sample;
    struct error error;
    sample_init(&sample);
    bool ok = load_paths(&sample, invocation->operands, invocation->operand_count, &error) &&
              infer(&sample, cli_value(invocation, FLAG_SESSION_KEY), &error);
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
               "comments where it is a guess. It is tried on the sample, and standard error\n"
               "says what came out.",
    .operands = "FILE...",
    .flags = flags,
    .run = run,
};
