/* seqd spec: prints what a program needs to read a stream's records. */

#include <stdio.h>

#include "cli/cli.h"
#include "tools/spec/python.h"
#include "tools/spec/tfmd.h"
#include "util/text.h"

enum {
    FLAG_FOR = FLAG_STREAM + 1,
    FLAG_DUAL,
};

static bool was_ever_flat(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->versions[i]->output.is_flat)
            return true;
    return false;
}

/* Without a Python `reader`, it prints a schema.pbtxt. */
static void print_spec(const struct history *history, const char *reader, bool is_dual)
{
    struct reader_schema schema = reader_schema_make(history);
    struct buffer text = {0};
    if (reader)
        python_add_reader(&text, reader, &schema, is_dual || was_ever_flat(history));
    else
        tfmd_add_schema(&text, &schema, history_latest(history)->output.is_flat);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    reader_schema_release(&schema);
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *target = cli_value(invocation, FLAG_FOR);
    bool is_dual = invocation->counts[FLAG_DUAL] > 0;
    const char *reader = NULL;
    if (!target || strcmp(target, "tf") == 0)
        reader = python_tf_reader;
    else if (strcmp(target, "torch") == 0)
        reader = python_torch_reader;
    else if (strcmp(target, "tfmd") != 0)
        return cli_report(EXIT_USAGE, "seqd spec: --for takes tf, torch or tfmd, not \"%s\"",
                          text_excerpt(slice_of_text(target)).text);
    else if (is_dual)
        return cli_report(EXIT_USAGE,
                          "seqd spec: a schema.pbtxt describes one layout, the stream's "
                          "`output.record`; leave out --dual");

    struct history history;
    struct error error;
    bool is_loaded = history_load(&history, invocation->config, invocation->stream, &error);
    if (is_loaded)
        print_spec(&history, reader, is_dual);
    history_release(&history);
    return is_loaded ? EXIT_DONE : cli_fail_config(invocation, &error);
}

static const struct flag flags[] = {
    [FLAG_CONFIG] = {"config", 'c', "FILE", "The config that declares the stream", true},
    [FLAG_STREAM] = {"stream", 0, "NAME", "The stream to read", true},
    [FLAG_FOR] = {"for", 0, "TARGET", "tf (the default), torch, or tfmd for a schema.pbtxt", false},
    [FLAG_DUAL] = {"dual", 0, NULL, "Read flat tf.train.Example records too", false},
    {0},
};

const struct command command_spec = {
    .name = "spec",
    .summary = "Print a reader for a stream's records",
    .details = "The Python module has parse(record) and dataset(folder, batch_size).\n"
               "It also reads the earlier schema versions that data_dir and output_dir list.",
    .flags = flags,
    .needs = NEEDS_STREAM,
    .run = run,
};
