/* seqd cat: prints records as lines of JSON. */
#include <errno.h>
#include <signal.h>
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
    struct buffer line;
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

static bool fail_output(struct error *error)
{
    return error_system(error, errno, "seqd: cannot write to standard output");
}

static bool write_line(struct cat *cat, const struct example *example, struct error *error)
{
    cat->records_left--;
    cat->line.size = 0;
    print_example(&cat->line, example);
    buffer_add_byte(&cat->line, '\n');
    return fwrite(cat->line.data, cat->line.size, 1, stdout) == 1 || fail_output(error);
}

static bool cat_records(struct cat *cat, struct iterator *records, struct error *error)
{
    bool ok = true;
    while (ok && cat->records_left > 0) {
        enum read_result result = iterator_next(records, error);
        if (result != READ_RECORD)
            return result == READ_END;
        struct example example;
        if (!iterator_parse(records, &example, error))
            return false;
        ok = !is_wanted(cat, &example) || write_line(cat, &example, error);
        example_release(&example);
    }
    return ok;
}

static bool cat_paths(struct cat *cat, const struct invocation *invocation, struct error *error)
{
    struct names files;
    struct iterator records = {.files = &files};
    bool ok = paths_find(invocation->operands, invocation->operand_count, &files, error) &&
              cat_records(cat, &records, error);
    iterator_close(&records);
    names_free(&files);
    /* Also after a failure, so that the message follows the records that came before it. */
    bool flushed = fflush(stdout) == 0;
    return ok && (flushed || fail_output(error));
}

static enum exit_status run(const struct invocation *invocation)
{
    /* A reader that has seen enough, such as `head`, is no failure, even under pipefail. */
    signal(SIGPIPE, SIG_IGN);
    struct cat cat = {.records_left = UINT64_MAX};
    struct error error;
    enum exit_status status = EXIT_DONE;
    if (!parse_flags(&cat, invocation, &error))
        status = cli_fail(EXIT_USAGE, &error);
    else if (!cat_paths(&cat, invocation, &error) && error.code != EPIPE)
        status = cli_fail(EXIT_FAILED, &error);
    clearerr(stdout); /* a failed write is dealt with; main() must not report it again */
    free(cat.filters);
    buffer_free(&cat.line);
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
    .run = run,
};
