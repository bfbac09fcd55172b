/* seqd convert: rewrites records in the other layout. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/cli.h"
#include "record/paths.h"
#include "tools/migrate/conversion.h"
#include "util/text.h"

enum {
    FLAG_TO = FLAG_STREAM + 1,
    FLAG_OUT,
};

static enum exit_status rewrite(const struct stream *stream, bool to_flat,
                                const struct names *inputs, const char *path)
{
    struct error error;
    if (!conversion_check_target(path, inputs, &error))
        return cli_report(EXIT_USAGE, "seqd convert: --out: %s", error.message);
    struct rewriter *rewriter = rewriter_new(stream, to_flat);
    uint64_t count;
    bool done = conversion_run(rewriter, inputs, path, &count, &error);
    if (done) {
        const struct names *notes = rewriter_notes(rewriter);
        for (size_t i = 0; i < notes->count; i++)
            cli_report(EXIT_DONE, "note: %s", notes->items[i]);
        printf("%" PRIu64 " record%s converted\n", count, text_plural(count));
    }
    rewriter_free(rewriter);
    return done ? EXIT_DONE : cli_fail(EXIT_FAILED, &error);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct slice layout = slice_of_text(cli_value(invocation, FLAG_TO));
    bool to_flat = slice_is(layout, "flat");
    struct error error;
    if (!to_flat && !slice_is(layout, "sequence"))
        return cli_report(EXIT_USAGE, "seqd convert: --to takes flat or sequence, not \"%s\"",
                          text_excerpt(layout).text);
    struct names inputs;
    if (!paths_find(invocation->operands, invocation->operand_count, &inputs, &error))
        return cli_fail(EXIT_FAILED, &error);
    enum exit_status status =
        rewrite(invocation->stream, to_flat, &inputs, cli_value(invocation, FLAG_OUT));
    names_free(&inputs);
    return status;
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config that declares the stream", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream that the records belong to", true},
    [FLAG_TO] = {"to", 0, "LAYOUT", "flat or sequence", true},
    [FLAG_OUT] = {"out", 0, "FILE", "The file to write; .gz or .zst compresses it", true},
    {0},
};

const struct command command_convert = {
    .name = "convert",
    .summary = "Rewrite records as flat Examples or as SequenceExamples",
    .details = "Takes any writer's records, in either layout. PATH is a file or a folder, as for\n"
               "`seqd cat`. A record that does not fit the stream stops it, with nothing written.",
    .operands = "PATH...",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
