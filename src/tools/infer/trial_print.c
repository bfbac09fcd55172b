#include "tools/infer/trial_print.h"

#include <inttypes.h>

#include "util/text.h"

#define LEFT_OUT_SHOWN 20

static void add_quoted(struct buffer *to, const char *before, const char *text, const char *after)
{
    buffer_add_text(to, before);
    text_add_quoted(to, slice_of_text(text), QUOTE_CONFIG);
    buffer_add_text(to, after);
}

/* The config's comments */

static void check_rows(struct buffer *to, const struct import_summary *summary)
{
    if (summary->bad > 0) {
        buffer_format(to, "# CHECK: %" PRIu64 " of %" PRIu64 " rows %s rejected. %s\n",
                      summary->bad, summary->bad + summary->events,
                      summary->bad == 1 ? "is" : "are",
                      summary->bad > summary->events
                          ? "That is most, so the layout or a type is probably wrong."
                          : "Mend the file, or import with --skip-bad.");
        add_quoted(to, "# The first: ", summary->first_bad.message, "\n");
    }
    if (summary->warned > 0) {
        text_add_count(to, "# CHECK: import warns of ", summary->warned, "row");
        add_quoted(to, ".\n# The first: ", summary->first_warning.message, "\n");
    }
}

static void check_one_session(struct buffer *to, const struct plan *plan)
{
    buffer_add_text(to, "# CHECK: the whole sample is one session, since ");
    if (plan->grouping.key)
        add_quoted(to, "", plan->grouping.key->path, " has only one value.\n");
    else
        buffer_add_text(to, "it has no session key.\n");
    buffer_add_text(to, "# If it holds several, name the field that tells them apart with "
                        "--session-key.\n");
}

static void check_single_steps(struct buffer *to, const struct plan *plan)
{
    buffer_add_text(to, "# CHECK: no session has more than one step, since ");
    if (plan->grouping.key)
        add_quoted(to, "", plan->grouping.key->path, " may name an event.\n");
    else
        buffer_add_text(to, "each file is taken for a session.\n");
    buffer_add_text(to, "# Name the field that a session's events share with --session-key, or "
                        "give a larger sample.\n");
}

void trial_print_checks(struct buffer *to, const struct trial *trial, const struct plan *plan)
{
    check_rows(to, &trial->summary);
    if (plan->sample->has_table && 10 * trial->summary.bad > trial->summary.events)
        buffer_add_text(
            to, "# Check `csv.delimiter`. Turn a log of free text into CSV or NDJSON first.\n");
    if (trial->failure.message[0])
        add_quoted(to, "# CHECK: import stops with ", trial->failure.message, "\n");
    else if (trial->summary.sessions == 1)
        check_one_session(to, plan);
    else if (trial->summary.sessions > 1 && trial->longest_record <= 1)
        check_single_steps(to, plan);
}

/* Standard error */

static void add_line(struct buffer *to, const char *before, const struct error *error)
{
    if (!error->message[0])
        return;
    buffer_add_text(to, before);
    text_add_printable(to, slice_of_text(error->message));
    buffer_add_byte(to, '\n');
}

static void add_left_out(struct buffer *to, const struct plan *plan)
{
    size_t count = plan->sample->unnamed_columns;
    for (size_t i = 0; i < plan->field_count; i++)
        count += plan->fields[i].role == ROLE_LEFT_OUT;
    text_add_count(to, "Left out ", count, "column");
    size_t shown = 0;
    for (size_t i = 0; i < plan->field_count && shown < LEFT_OUT_SHOWN; i++) {
        if (plan->fields[i].role != ROLE_LEFT_OUT)
            continue;
        buffer_add_text(to, shown++ == 0 ? ": " : ", ");
        text_add_quoted(to, slice_of_text(plan->fields[i].sampled->path), QUOTE_TERMINAL);
    }
    if (plan->sample->unnamed_columns > 0)
        buffer_format(to, "%s %zu with no name", shown > 0 ? "," : ":",
                      plan->sample->unnamed_columns);
    buffer_add_text(to, shown + plan->sample->unnamed_columns < count ? ", and more\n" : "\n");
}

void trial_print_report(struct buffer *to, const struct trial *trial, const struct plan *plan)
{
    if (trial) {
        buffer_format(to, "Tried the config on %sthe sample",
                      trial->is_partial ? "the start of " : "");
        text_add_count(to, ": ", trial->summary.sessions, "session");
        text_add_count(to, ", ", trial->summary.steps, "step");
        text_add_count(to, ", ", trial->summary.bad, "row");
        buffer_add_text(to, " rejected\n");
        add_line(to, "  the first: ", &trial->summary.first_bad);
        add_line(to, "  it stopped early: ", &trial->failure);
    } else {
        text_add_count(to, "Read ", plan->grouping.count, "record");
        buffer_add_byte(to, '\n');
    }
    add_left_out(to, plan);
}
