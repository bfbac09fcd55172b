/* seqd verify: checks record files, and goes on after a bad one. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "record/paths.h"
#include "tools/inspect/verify.h"

struct verify_totals {
    struct manifests manifests;
    size_t files;
    size_t listed;
    size_t faults;
    uint64_t records;
    uint64_t steps;
};

static void note_fault(void *context, const struct error *error)
{
    ((struct verify_totals *)context)->faults++;
    cli_fail(EXIT_FAILED, error);
}

static void warn(const char *path, const char *what)
{
    struct error warning;
    error_set(&warning, "%s: warning: %s", path, what);
    cli_fail(EXIT_DONE, &warning);
}

static void visit_file(struct verify_totals *tour, const char *path)
{
    bool has_manifests;
    const struct listing *listing = manifests_find(&tour->manifests, path, &has_manifests);
    struct verdict verdict;
    struct error error;
    if (!verify_file(path, listing, &verdict, &error)) {
        note_fault(tour, &error);
        return;
    }
    tour->files++;
    tour->listed += listing != NULL;
    tour->records += verdict.records;
    tour->steps += verdict.steps;
    if (has_manifests && !listing)
        warn(path, "no manifest of its stream lists it");
    if (verdict.records == 0)
        warn(path, "it has no records");
    if (verdict.gzip_members > 1)
        warn(path, "it has several gzip members, and TensorFlow silently drops records from some "
                   "such files; decompress it and compress it again");
}

static void visit_operand(struct verify_totals *tour, char *const *operand)
{
    struct names files;
    struct error error;
    if (!paths_find(operand, 1, &files, &error))
        note_fault(tour, &error);
    else if (files.count == 0)
        warn(*operand, "it has no files");
    for (size_t i = 0; i < files.count; i++)
        visit_file(tour, files.items[i]);
    names_free(&files);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static enum exit_status run(const struct invocation *invocation)
{
    struct verify_totals tour = {.manifests = {.complain = note_fault, .context = &tour}};
    for (size_t i = 0; i < invocation->operand_count; i++)
        visit_operand(&tour, &invocation->operands[i]);
    manifests_release(&tour.manifests);
    if (tour.faults > 0)
        printf("%zu fault%s; ", tour.faults, plural(tour.faults));
    printf("%zu good file%s (%zu in manifests), %" PRIu64 " record%s, %" PRIu64 " step%s\n",
           tour.files, plural(tour.files), tour.listed, tour.records, plural(tour.records),
           tour.steps, plural(tour.steps));
    return tour.faults > 0 ? EXIT_FAILED : EXIT_DONE;
}

static const struct flag flags[] = {{0}};

const struct command command_verify = {
    .name = "verify",
    .summary = "Check that record files are whole",
    .details = "Checks framing, checksums, that a record's feature lists have one length, and\n"
               "manifests where there are any. PATH is a file or a folder, as for `seqd cat`.\n"
               "Names the first fault in each file, with record and offset, and exits with 1.",
    .operands = "PATH...",
    .flags = flags,
    .run = run,
};
