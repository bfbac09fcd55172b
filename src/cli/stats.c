/* seqd stats: describes a set of records, or lists the values of one feature. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "cli/cli.h"
#include "record/paths.h"
#include "tools/inspect/scan.h"
#include "tools/inspect/stats_print.h"
#include "tools/inspect/vocabulary.h"
#include "util/text.h"

/* About two million integers, or short words. */
#define VOCABULARY_MAX_BYTES (80 * MIB)

enum {
    FLAG_JSON,
    FLAG_VOCAB,
};

static bool add_to_stats(void *stats, const struct example *example, struct error *error)
{
    (void)error;
    stats_add(stats, example);
    return true;
}

static bool add_to_vocabulary(void *vocabulary, const struct example *example, struct error *error)
{
    (void)error;
    vocabulary_add(vocabulary, example);
    return true;
}

static bool describe(const struct names *files, bool as_json, struct error *error)
{
    struct stats stats;
    stats_init(&stats);
    bool ok = true;
    for (; ok && stats.files < files->count; stats.files++) {
        struct reader_totals totals = {0};
        ok = scan_file(files->items[stats.files], add_to_stats, &stats, &totals, error);
        stats.bytes += totals.bytes;
    }
    if (ok) {
        struct buffer text = {0};
        (as_json ? stats_print_json : stats_print_table)(&text, &stats);
        fputs(buffer_text(&text), stdout);
        buffer_free(&text);
    }
    if (ok && stats.left_out > 0)
        fprintf(stderr, "warning: there are too many features; only the first %zu are described\n",
                stats.context.count + stats.lists.count);
    stats_release(&stats);
    return ok;
}

static bool list_values(const struct names *files, const char *feature, bool as_json,
                        struct error *error)
{
    struct vocabulary vocabulary;
    vocabulary_init(&vocabulary, slice_of_text(feature), VOCABULARY_MAX_BYTES);
    bool ok = true;
    for (size_t i = 0; ok && i < files->count; i++)
        ok = scan_file(files->items[i], add_to_vocabulary, &vocabulary, NULL, error);
    if (ok && !vocabulary.has_feature)
        ok = error_set(error, "no record has a feature \"%s\"; `seqd stats` lists the features",
                       text_excerpt(vocabulary.feature).text);
    if (ok && vocabulary.shortfall > 0)
        fprintf(stderr,
                "warning: there are too many values, so the list is approximate: a count may be "
                "up to %" PRIu64 " too low, and values that rare may be missing\n",
                vocabulary.shortfall);
    if (ok)
        vocabulary_print(&vocabulary, as_json, stdout);
    vocabulary_release(&vocabulary);
    return ok;
}

static enum exit_status run(const struct invocation *invocation)
{
    /* A reader that has seen enough, such as `head`, is no failure, even under pipefail. */
    signal(SIGPIPE, SIG_IGN);
    const char *feature = cli_value(invocation, FLAG_VOCAB);
    bool as_json = invocation->counts[FLAG_JSON] > 0;
    struct names files;
    struct error error;
    bool ok = paths_find(invocation->operands, invocation->operand_count, &files, &error) &&
              (feature ? list_values(&files, feature, as_json, &error)
                       : describe(&files, as_json, &error));
    if (ok && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        ok = error_system(&error, errno, "seqd: cannot write to standard output");
    clearerr(stdout); /* a failed write is dealt with; main() must not report it again */
    names_free(&files);
    return ok ? EXIT_DONE : cli_fail(EXIT_FAILED, &error);
}

static const struct flag flags[] = {
    [FLAG_JSON] = {.name = "json", .help = "Print one line of JSON"},
    [FLAG_VOCAB] = {.name = "vocab",
                    .argument = "FEATURE",
                    .help = "Instead, list this feature's values, most frequent first"},
    {0},
};

const struct command command_stats = {
    .name = "stats",
    .summary = "Count records and describe their features",
    .details = "Prints counts, a histogram of lengths, and each feature's kind, presence, range\n"
               "and distinct values. PATH is a file or a folder, as for `seqd cat`.",
    .operands = "PATH...",
    .flags = flags,
    .run = run,
};
