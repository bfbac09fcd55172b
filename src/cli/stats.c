/* seqd stats: describes a set of records, or lists the values of one feature. */
#include <inttypes.h>

#include "cli/cli.h"
#include "record/iterator.h"
#include "record/paths.h"
#include "tools/inspect/stats_print.h"
#include "tools/inspect/vocabulary.h"
#include "util/text.h"

/* About two million integers, or short words. */
#define VOCABULARY_MAX_BYTES (80 * MIB)

enum {
    FLAG_JSON,
    FLAG_VOCAB,
};

static bool describe(const struct names *files, bool as_json, struct error *error)
{
    struct stats stats;
    stats_init(&stats);
    struct iterator records = {.files = files};
    while (iterator_next(&records, error))
        stats_add(&stats, &records.example);
    stats.files = files->count;
    stats.bytes = records.bytes;
    bool ok = iterator_close(&records);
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
    struct iterator records = {.files = files};
    while (iterator_next(&records, error))
        vocabulary_add(&vocabulary, &records.example);
    bool ok = iterator_close(&records);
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
    const char *feature = cli_value(invocation, FLAG_VOCAB);
    bool as_json = invocation->counts[FLAG_JSON] > 0;
    struct names files;
    struct error error;
    bool ok = paths_find(invocation->operands, invocation->operand_count, &files, &error) &&
              (feature ? list_values(&files, feature, as_json, &error)
                       : describe(&files, as_json, &error));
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
    .allows_closed_pipe = true,
    .run = run,
};
