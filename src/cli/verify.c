/* seqd verify: checks record files and the archive, and goes on after a bad one. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "record/paths.h"
#include "tools/inspect/verify.h"
#include "util/text.h"

struct verify_totals {
    struct manifests manifests;
    size_t files;
    size_t listed;
    size_t faults;
    uint64_t records;
    uint64_t snapshots;
    uint64_t steps;
    uint64_t overlap_steps;
    uint64_t archived_events;
};

static void note_fault(void *context, const struct error *error)
{
    ((struct verify_totals *)context)->faults++;
    cli_fail(EXIT_FAILED, error);
}

static void warn(const char *path, const char *what)
{
    cli_report(EXIT_DONE, "%s: warning: %s", path, what);
}

static void visit_file(struct verify_totals *totals, char *path)
{
    bool has_manifests;
    const struct listing *listing = manifests_find(&totals->manifests, path, &has_manifests);
    struct verify_counts counts;
    struct error error;
    bool is_archive = verify_is_archive(path);
    if (is_archive ? !verify_archive_file(path, listing, &counts, &error)
                   : !verify_file(path, listing, &counts, &error)) {
        note_fault(totals, &error);
        return;
    }
    totals->files++;
    totals->listed += listing != NULL;
    *(is_archive ? &totals->archived_events : &totals->records) += counts.records;
    totals->snapshots += counts.snapshots;
    totals->steps += counts.steps;
    totals->overlap_steps += counts.overlap_steps;
    if (has_manifests && !listing)
        warn(path, "no manifest of its stream lists it");
    if (counts.records == 0)
        warn(path, is_archive ? "it has no events" : "it has no records");
    if (counts.gzip_members > 1)
        warn(path, "it has several gzip members, and TensorFlow silently drops records from some "
                   "such files; decompress it and compress it again");
}

static void visit_operand(struct verify_totals *totals, char *const *operand)
{
    struct names files;
    struct error error;
    if (!paths_find(operand, 1, &files, &error))
        note_fault(totals, &error);
    else if (files.count == 0)
        warn(*operand, "it has no files");
    for (size_t i = 0; i < files.count; i++)
        visit_file(totals, files.items[i]);
    names_free(&files);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct verify_totals totals = {.manifests = {.complain = note_fault, .context = &totals}};
    for (size_t i = 0; i < invocation->operand_count; i++)
        visit_operand(&totals, &invocation->operands[i]);
    manifests_release(&totals.manifests);
    if (totals.faults > 0)
        printf("%zu fault%s; ", totals.faults, text_plural(totals.faults));
    printf("%zu good file%s (%zu in manifests), %" PRIu64 " record%s", totals.files,
           text_plural(totals.files), totals.listed, totals.records, text_plural(totals.records));
    if (totals.snapshots > 0)
        printf(" (%" PRIu64 " snapshot%s)", totals.snapshots, text_plural(totals.snapshots));
    printf(", %" PRIu64 " step%s", totals.steps, text_plural(totals.steps));
    if (totals.overlap_steps > 0)
        printf(" (%" PRIu64 " without the overlap)", totals.steps - totals.overlap_steps);
    if (totals.archived_events > 0)
        printf(", %" PRIu64 " archived event%s", totals.archived_events,
               text_plural(totals.archived_events));
    putchar('\n');
    return totals.faults > 0 ? EXIT_FAILED : EXIT_DONE;
}

const struct command command_verify = {
    .name = "verify",
    .summary = "Check that record files are whole",
    .details = "Checks framing, checksums, that a record's feature lists have one length, and\n"
               "manifests where there are any. PATH is a file or a folder, as for `seqd cat`.\n"
               "Name _raw to check the archive: that it decompresses, and has whole lines.\n"
               "Name _served to check the snapshots of live sessions.\n"
               "Names the first fault in each file, with record and offset, and exits with 1.",
    .operands = "PATH...",
    .run = run,
};
