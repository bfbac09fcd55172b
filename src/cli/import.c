/* seqd import: backfills a stream from files. */

#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "config/schemas.h"
#include "metrics/gap_check.h"
#include "schema/timestamp.h"
#include "tools/import/import.h"
#include "tools/import/name_fields.h"
#include "tools/input/input_file.h"
#include "util/text.h"

enum {
    FLAG_SKIP_BAD = FLAG_STREAM + 1,
    FLAG_DATE,
    FLAG_SESSION_PER_FILE,
    FLAG_NAME_FIELDS,
};

static bool take_date(struct import_job *job, const char *text, struct error *error)
{
    job->has_date = text != NULL;
    return !text ||
           (strlen(text) == strlen("2026-12-25") &&
            timestamp_parse_iso(slice_of_text(text), &job->date_us) && job->date_us >= 0) ||
           error_set(error, "--date: expected a day from 1970 on, such as 2026-12-25, got \"%s\"",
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

static void add_count(struct buffer *to, const char *before, uint64_t count, const char *noun)
{
    buffer_format(to, "%s%" PRIu64 " %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void add_line_end(struct buffer *to, const char *before, const char *users_text)
{
    buffer_add_text(to, before);
    text_add_printable(to, slice_of_text(users_text));
    buffer_add_byte(to, '\n');
}

static void add_reading(struct buffer *to, const struct import_summary *summary)
{
    add_count(to, "Read ", summary->events, "event");
    add_count(to, " from ", summary->input_files, "file");
    if (summary->skipped > 0)
        add_count(to, "; skipped ", summary->skipped, "event");
    if (summary->skipped_steps > 0)
        add_count(to, "; skipped ", summary->skipped_steps, "step");
    if (summary->duplicates > 0)
        add_count(to, "; dropped ", summary->duplicates, "duplicate");
    if (summary->unknown_fields > 0)
        add_count(to, "; ignored ", summary->unknown_fields, "undeclared field");
    buffer_add_byte(to, '\n');
    if (summary->stepless > 0)
        buffer_format(to, "  %" PRIu64 " of them had only context or an end, and added no step\n",
                      summary->stepless);
    if (summary->first_all_default.message[0])
        add_line_end(to, "  ", summary->first_all_default.message);
    if (summary->warned > 0) {
        add_count(to, "Took ", summary->warned, "event");
        buffer_add_text(to, " with a warning\n");
        add_line_end(to, "  the first: ", summary->first_warning.message);
    }
    if (summary->bad == 0 || summary->is_repeat)
        return;
    add_count(to, "Set aside ", summary->bad, "bad row");
    if (summary->bad_unkept > 0)
        buffer_format(to, " (%" PRIu64 " only counted)", summary->bad_unkept);
    add_line_end(to, " in ", summary->bad_path.text);
    add_line_end(to, "  the first: ", summary->first_bad.message);
}

/* For an import in which most steps filled no window. */
static void add_likely_cause(struct buffer *to, const struct import_summary *summary,
                             const struct stream *stream)
{
    bool are_sessions_short = summary->steps < summary->sessions * stream->window.steps;
    bool are_most_steps_apart = 2 * summary->breaks >= summary->steps;
    if (summary->cut_for_memory > 0) {
        buffer_add_text(to, "a window is too large for limits.memory\n");
    } else if (summary->breaks > 0 && (are_most_steps_apart || !are_sessions_short)) {
        struct error cause;
        gap_verdict_describe(gap_verdict_of(stream, summary->least_break), &cause);
        buffer_format(to, "%s\n", cause.message);
    } else {
        buffer_format(to, "the sessions are too short for window.steps, which is %" PRIu64 "\n",
                      stream->window.steps);
    }
}

static void add_windows(struct buffer *to, const struct import_summary *summary,
                        const struct stream *stream, const char *incomplete_path)
{
    add_count(to, "  ", summary->windows, "window");
    add_count(to, " of ", stream->window.steps, "step");
    buffer_add_byte(to, '\n');
    if (summary->lacking_windows > 0) {
        buffer_format(to, "  %" PRIu64 " of them, lacking required context,",
                      summary->lacking_windows);
        add_line_end(to, " went to ", incomplete_path);
    }
    if (summary->unwindowed_steps > 0) {
        add_count(to, "  ", summary->unwindowed_steps, "step");
        add_line_end(to, " filled no window, and went to ", incomplete_path);
    }
    if (2 * summary->unwindowed_steps > summary->steps) {
        buffer_add_text(to, summary->windows == 0 ? "No window came out: "
                                                  : "Most steps filled no window: ");
        add_likely_cause(to, summary, stream);
    }
}

static void add_late(struct buffer *to, const struct import_summary *summary,
                     const char *incomplete_path)
{
    if (summary->late_steps > 0) {
        add_count(to, "  ", summary->late_steps, "late step");
        add_line_end(to, " went to ", incomplete_path);
    }
    if (summary->late_values > 0) {
        add_count(to, "  ", summary->late_values, "held value");
        buffer_add_text(to, " came after later steps had been written\n");
    }
}

static void add_writing(struct buffer *to, const struct import_summary *summary,
                        const struct import_job *job)
{
    const char *output_dir = job->config->output_dir;
    if (summary->is_repeat || (summary->records > 0 && summary->published_files == 0)) {
        add_line_end(to, "Added nothing: this import is already in ", output_dir);
        if (summary->is_repeat)
            add_line_end(to, "  its files are listed in ", summary->manifest.text);
        return;
    }
    add_count(to, "Wrote ", summary->records, "record");
    add_count(to, " (", summary->sessions, "session");
    add_count(to, ", ", summary->steps, "step");
    add_count(to, ") to ", summary->published_files, "file");
    add_line_end(to, " in ", path_format("%s/%s", output_dir, job->stream->name).text);
    struct path incomplete = path_format("%s/_incomplete/%s", output_dir, job->stream->name);
    if (summary->incomplete > 0 && !stream_has_window(job->stream)) {
        buffer_format(to, "  %" PRIu64 " of them, lacking required context or min_steps,",
                      summary->incomplete);
        add_line_end(to, " went to ", incomplete.text);
    }
    if (summary->cut_for_memory > 0)
        buffer_format(to, "  %" PRIu64 " of them had to be cut to fit limits.memory\n",
                      summary->cut_for_memory);
    add_late(to, summary, incomplete.text);
    if (stream_has_window(job->stream))
        add_windows(to, summary, job->stream, incomplete.text);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct import_job job = {
        .config = invocation->config,
        .stream = invocation->stream,
        .operands = invocation->operands,
        .operand_count = invocation->operand_count,
        .skips_bad = invocation->counts[FLAG_SKIP_BAD] > 0,
        .has_session_per_file = invocation->counts[FLAG_SESSION_PER_FILE] > 0,
        .name_fields = cli_value(invocation, FLAG_NAME_FIELDS),
    };
    struct error error;
    if (!take_date(&job, cli_value(invocation, FLAG_DATE), &error) || !check_names(&job, &error))
        return cli_report(EXIT_USAGE, "seqd import: %s", error.message);
    if (!schemas_check_import(job.config, job.stream, &error))
        return cli_fail_config(invocation, &error);
    if (job.stream->doubt)
        cli_report(EXIT_DONE, "warning: %s", job.stream->doubt);
    struct import_summary summary;
    if (!import_run(&job, &summary, &error))
        return cli_fail(EXIT_FAILED, &error);
    struct buffer text = {0};
    add_reading(&text, &summary);
    add_writing(&text, &summary, &job);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return EXIT_DONE;
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream that the events belong to", true},
    [FLAG_SKIP_BAD] = {"skip-bad", 0, NULL, "Set bad rows aside in data_dir, and go on", false},
    [FLAG_DATE] = {"date", 0, "YYYY-MM-DD", "The dt of the files; by default the newest input's",
                   false},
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
