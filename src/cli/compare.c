/* seqd compare: says whether two sets of records hold the same values. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "record/paths.h"
#include "tools/migrate/comparison.h"
#include "util/text.h"

static void print_notes(const struct comparison *comparison, const struct stream *stream)
{
    for (size_t set = 0; set < 2; set++)
        if (!comparison->has_keys[set] && comparison->record_counts[set] > 0)
            cli_report(EXIT_DONE,
                       "note: the %s set has no %s, so records were matched by their values alone",
                       set == 0 ? "first" : "second", stream->key.name);
    for (size_t i = 0; i < comparison->absent.count; i++)
        cli_report(EXIT_DONE, "note: %s is in no record of either set",
                   comparison->absent.items[i]);
}

static enum exit_status print_result(const struct comparison *comparison,
                                     const struct stream *stream)
{
    const uint64_t *counts = comparison->record_counts;
    uint64_t differences = comparison->difference_count;
    if (counts[0] + counts[1] == 0)
        return cli_report(EXIT_FAILED, "seqd compare: neither set has any records");
    print_notes(comparison, stream);
    for (size_t i = 0; i < comparison->shown.count; i++) {
        struct buffer line = {0};
        text_add_printable(&line, slice_of_text(comparison->shown.items[i]));
        puts(buffer_text(&line));
        buffer_free(&line);
    }
    if (differences == 0)
        printf("equal: %" PRIu64 " record%s in each set\n", counts[0], text_plural(counts[0]));
    else
        printf("%" PRIu64 " difference%s; records: %" PRIu64 " against %" PRIu64 "\n", differences,
               text_plural(differences), counts[0], counts[1]);
    return differences == 0 ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    if (invocation->operand_count != 2)
        return cli_report(
            EXIT_USAGE,
            "seqd compare: expected two paths, got %zu; a set of files goes in a folder",
            invocation->operand_count);
    struct names sets[2] = {0};
    struct comparison comparison = {0};
    struct error error;
    bool done = paths_find(&invocation->operands[0], 1, &sets[0], &error) &&
                paths_find(&invocation->operands[1], 1, &sets[1], &error) &&
                comparison_run(&comparison, invocation->stream, sets, &error);
    enum exit_status status =
        done ? print_result(&comparison, invocation->stream) : cli_fail(EXIT_FAILED, &error);
    comparison_release(&comparison);
    names_free(&sets[0]);
    names_free(&sets[1]);
    return status;
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config that declares the stream", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream whose features are compared", true},
    {0},
};

const struct command command_compare = {
    .name = "compare",
    .summary = "Compare two sets of records, in either layout",
    .details =
        "Matches records by key, in any order, and compares the declared features. PATH is\n"
        "a file or a folder, as for `seqd cat`. Names the first differences, and exits with 1.",
    .operands = "PATH PATH",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
