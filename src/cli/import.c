/* seqd import: backfills a stream from files. */

#include "cli/import.h"

#include "cli/import_summary.h"
#include "config/schemas.h"
#include "schema/timestamp.h"
#include "tools/import/import.h"
#include "tools/import/name_fields.h"
#include "tools/input/input_file.h"

enum {
    FLAG_SESSION_PER_FILE = FLAG_DATE + 1,
    FLAG_NAME_FIELDS,
};

static bool check_event_times(const struct stream *stream, struct error *error)
{
    if (!stream->order_by)
        return error_set(
            error, "--date event needs a timestamp as order_by, and stream %s has no order_by",
            stream->name);
    return stream->order_by->type == FEATURE_TIMESTAMP ||
           error_set(error, "--date event needs a timestamp as order_by, and %s is not one",
                     stream->order_by->name);
}

static bool take_date(struct import_job *job, const char *text, struct error *error)
{
    job->dates_by_event = text && strcmp(text, "event") == 0;
    if (job->dates_by_event)
        return check_event_times(job->stream, error);
    job->has_date = text != NULL;
    return !text ||
           (strlen(text) == strlen("2026-12-25") &&
            timestamp_parse_iso(slice_of_text(text), &job->date_us) && job->date_us >= 0) ||
           error_set(
               error,
               "--date: expected a day from 1970 on, such as 2026-12-25, or `event`, got \"%s\"",
               text);
}

static bool check_names(const struct import_job *job, struct error *error)
{
    if (!job->has_session_per_file && !job->name_fields)
        return true;
    for (size_t i = 0; i < job->operand_count; i++)
        if (strcmp(job->operands[i], INPUT_FILE_STANDARD) == 0)
            return error_set(error, "--%s needs files with names, and standard input has none",
                             job->name_fields ? "name-fields" : "session-per-file");
    return !job->name_fields || name_fields_check(job->name_fields, job->stream, error) ||
           error_prefix(error, "--name-fields");
}

enum exit_status cli_import(const struct invocation *invocation, struct import_job job)
{
    job.config = invocation->config;
    job.stream = invocation->stream;
    job.operands = invocation->operands;
    job.operand_count = invocation->operand_count;
    job.skips_bad = invocation->counts[FLAG_SKIP_BAD] > 0;
    struct error error;
    if (!take_date(&job, cli_value(invocation, FLAG_DATE), &error) || !check_names(&job, &error))
        return cli_report(EXIT_USAGE, "seqd %s: %s", job.is_replay ? "replay" : "import",
                          error.message);
    if (!schemas_check_import(job.config, job.stream, &error))
        return cli_fail_config(invocation, &error);
    if (job.stream->doubt)
        cli_report(EXIT_DONE, "warning: %s", job.stream->doubt);
    struct import_summary summary;
    if (!import_run(&job, &summary, &error))
        return cli_fail(EXIT_FAILED, &error);
    import_summary_print(&summary, &job);
    return EXIT_DONE;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct import_job job = {
        .has_session_per_file = invocation->counts[FLAG_SESSION_PER_FILE] > 0,
        .name_fields = cli_value(invocation, FLAG_NAME_FIELDS),
    };
    return cli_import(invocation, job);
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream that the events belong to", true},
    [FLAG_SKIP_BAD] = {"skip-bad", 0, NULL, "Set bad rows aside in data_dir, and go on", false},
    [FLAG_DATE] = {"date", 0, "YYYY-MM-DD|event",
                   "The dt of the files; by default the newest input's", false},
    [FLAG_SESSION_PER_FILE] = {"session-per-file", 0, NULL,
                               "Take each file's stem as the key, as for audio", false},
    [FLAG_NAME_FIELDS] = {"name-fields", 0, "PATTERN",
                          "Take context from the stem, as in '{label}_{speaker}'", false},
    {0},
};

const struct command command_import = {
    .name = "import",
    .summary = "Backfill a stream from NDJSON, JSON, CSV or audio files",
    .details =
        "A FILE may be gzip or zstd, a folder, or - for standard input. No server is needed.\n"
        "A bad row stops the import with nothing published. The same import run again adds\n"
        "nothing.",
    .operands = "FILE...",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
