/* seqd cat: prints records as lines of JSON. */
#include <stdio.h>

#include "cli/cli.h"
#include "record/filter.h"
#include "record/iterator.h"
#include "record/paths.h"
#include "record/print.h"
#include "util/alloc.h"
#include "util/text.h"

enum {
    FLAG_LIMIT,
    FLAG_WHERE,
};

struct cat {
    uint64_t records_left;
    struct filter *filters;
    size_t filter_count;
};

static bool parse_limit(const char *text, uint64_t *limit, struct error *error)
{
    if (*text == '\0' || text[strspn(text, "0123456789")] != '\0')
        return error_set(error, "seqd cat: --limit: expected a number of records, got \"%s\"",
                         text_excerpt(slice_of_text(text)).text);
    *limit = strtoull(text, NULL, 10);
    return true;
}

static bool parse_flags(struct cat *cat, const struct invocation *invocation, struct error *error)
{
    cat->filter_count = invocation->counts[FLAG_WHERE];
    cat->filters = alloc_zeroed(cat->filter_count, sizeof *cat->filters);
    for (size_t i = 0; i < cat->filter_count; i++)
        if (!filter_parse(&cat->filters[i], invocation->values[FLAG_WHERE][i], error))
            return error_prefix(error, "seqd cat: --where");
    const char *limit = cli_value(invocation, FLAG_LIMIT);
    return !limit || parse_limit(limit, &cat->records_left, error);
}

static bool is_wanted(const struct cat *cat, const struct example *example)
{
    for (size_t i = 0; i < cat->filter_count; i++)
        if (!filter_matches(&cat->filters[i], example))
            return false;
    return true;
}

/* Stops after a failed write, which main() reports. */
static bool print_records(struct cat *cat, const struct names *files, struct error *error)
{
    struct iterator records = {.files = files};
    struct buffer line = {0};
    while (cat->records_left > 0 && !ferror(stdout) && iterator_next(&records, error)) {
        if (!is_wanted(cat, &records.example))
            continue;
        cat->records_left--;
        line.size = 0;
        print_example(&line, &records.example);
        buffer_add_byte(&line, '\n');
        fwrite(line.data, line.size, 1, stdout);
    }
    buffer_free(&line);
    return iterator_close(&records);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct cat cat = {.records_left = UINT64_MAX};
    struct names files = {0};
    struct error error;
    enum exit_status status = EXIT_DONE;
    if (!parse_flags(&cat, invocation, &error))
        status = cli_fail(EXIT_USAGE, &error);
    else if (!paths_find(invocation->operands, invocation->operand_count, &files, &error) ||
             !print_records(&cat, &files, &error))
        status = cli_fail(EXIT_FAILED, &error);
    names_free(&files);
    free(cat.filters);
    return status;
}

static const struct flag flags[] = {
    [FLAG_LIMIT] = {.name = "limit", .argument = "N", .help = "Stop after printing N records"},
    [FLAG_WHERE] = {.name = "where",
                    .argument = "FEATURE=VALUE",
                    .help = "Only records with this value; if repeated, with all of them"},
    {0},
};

const struct command command_cat = {
    .name = "cat",
    .summary = "Print records as lines of JSON",
    .details =
        "PATH is a TFRecord file of Example or SequenceExample (plain, gzip, zlib or zstd),\n"
        "or a folder, which is searched recursively, skipping names that start with _.\n"
        "--where looks at every value of the feature, in the context or in any step.",
    .operands = "PATH...",
    .flags = flags,
    .allows_closed_pipe = true,
    .run = run,
};
