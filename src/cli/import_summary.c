#include "cli/import_summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "metrics/gap_check.h"
#include "util/text.h"

static void add_line_end(struct buffer *to, const char *before, const char *users_text)
{
    buffer_add_text(to, before);
    text_add_printable(to, slice_of_text(users_text));
    buffer_add_byte(to, '\n');
}

static void add_reading(struct buffer *to, const struct import_summary *summary)
{
    text_add_count(to, "Read ", summary->events, "event");
    text_add_count(to, " from ", summary->input_files, "file");
    if (summary->skipped > 0)
        text_add_count(to, "; skipped ", summary->skipped, "event");
    if (summary->skipped_steps > 0)
        text_add_count(to, "; skipped ", summary->skipped_steps, "step");
    if (summary->duplicates > 0)
        text_add_count(to, "; dropped ", summary->duplicates, "duplicate");
    if (summary->unknown_fields > 0)
        text_add_count(to, "; ignored ", summary->unknown_fields, "undeclared field");
    buffer_add_byte(to, '\n');
    if (summary->stepless > 0)
        buffer_format(to, "  %" PRIu64 " of them had only context or an end, and added no step\n",
                      summary->stepless);
    if (summary->first_all_default.message[0])
        add_line_end(to, "  ", summary->first_all_default.message);
    if (summary->warned > 0) {
        text_add_count(to, "Took ", summary->warned, "event");
        buffer_add_text(to, " with a warning\n");
        add_line_end(to, "  the first: ", summary->first_warning.message);
    }
}

static void add_left_out(struct buffer *to, const struct import_summary *summary,
                         const struct import_job *job)
{
    if (summary->bad > 0 && !summary->is_repeat) {
        text_add_count(to, "Set aside ", summary->bad,
                       job->is_replay ? "rejected event" : "bad row");
        if (summary->bad_unkept > 0)
            buffer_format(to, " (%" PRIu64 " only counted)", summary->bad_unkept);
        add_line_end(to, " in ", summary->bad_path.text);
        add_line_end(to, "  the first: ", summary->first_bad.message);
    } else if (summary->bad > 0 && job->is_replay) {
        text_add_count(to, "Left out ", summary->bad, "rejected event");
        add_line_end(to, "\n  the first: ", summary->first_bad.message);
    }
    if (summary->unusable > 0) {
        text_add_count(to, "Could not use ", summary->unusable, "line");
        add_line_end(to, "\n  the first: ", summary->first_unusable.message);
    }
    if (summary->repeated_bad > 0) {
        text_add_count(to, "Ignored ", summary->repeated_bad, "bad line");
        buffer_add_text(to, " whose event is also in another line\n");
    }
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
    text_add_count(to, "  ", summary->windows, "window");
    text_add_count(to, " of ", stream->window.steps, "step");
    buffer_add_byte(to, '\n');
    if (summary->lacking_windows > 0) {
        buffer_format(to, "  %" PRIu64 " of them, lacking required context,",
                      summary->lacking_windows);
        add_line_end(to, " went to ", incomplete_path);
    }
    if (summary->unwindowed_steps > 0) {
        text_add_count(to, "  ", summary->unwindowed_steps, "step");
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
        text_add_count(to, "  ", summary->late_steps, "late step");
        add_line_end(to, " went to ", incomplete_path);
    }
    if (summary->late_values > 0) {
        text_add_count(to, "  ", summary->late_values, "held value");
        buffer_add_text(to, " came after later steps had been written\n");
    }
}

static void add_writing(struct buffer *to, const struct import_summary *summary,
                        const struct import_job *job)
{
    const char *output_dir = job->config->output_dir;
    if (summary->is_repeat || (summary->records > 0 && summary->published_files == 0)) {
        add_line_end(to,
                     job->is_replay ? "Added nothing: this replay is already in "
                                    : "Added nothing: this import is already in ",
                     output_dir);
        if (summary->is_repeat)
            add_line_end(to, "  its files are listed in ", summary->manifest.text);
        return;
    }
    text_add_count(to, "Wrote ", summary->records, "record");
    text_add_count(to, " (", summary->sessions, "session");
    text_add_count(to, ", ", summary->steps, "step");
    text_add_count(to, ") to ", summary->published_files, "file");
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
    if (summary->archived > 0) {
        text_add_count(to, "Archived ", summary->archived, "event");
        add_line_end(to, " in ", path_format("%s/_raw/%s", output_dir, job->stream->name).text);
    }
    if (summary->reads_own_archive)
        add_line_end(to,
                     "Any records that these events had before are still there, since the archive "
                     "that was read is in the same output_dir: ",
                     output_dir);
}

void import_summary_print(const struct import_summary *summary, const struct import_job *job)
{
    struct buffer text = {0};
    add_reading(&text, summary);
    add_left_out(&text, summary, job);
    add_writing(&text, summary, job);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
}
