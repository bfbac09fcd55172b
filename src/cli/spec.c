/* seqd spec: prints what a program needs to read a stream's records. */

#include <stdio.h>

#include "cli/cli.h"
#include "config/load.h"
#include "tools/spec/python.h"
#include "tools/spec/tfmd.h"
#include "util/text.h"

enum {
    FLAG_CONFIG,
    FLAG_STREAM,
    FLAG_FOR,
    FLAG_DUAL,
};

struct spec_format {
    const char *name;
    const char *reader; /* NULL for the one that is not Python */
};

static const struct spec_format targets[] = {
    {"tf", python_tf_reader},
    {"torch", python_torch_reader},
    {"tfmd", NULL},
};

struct spec_options {
    const char *config_path;
    const char *stream_name;
    const struct spec_format *target;
    bool is_dual;
};

static bool read_options(const struct invocation *invocation, struct spec_options *options,
                         struct error *error)
{
    const char *name = cli_value(invocation, FLAG_FOR);
    *options = (struct spec_options){
        .config_path = cli_value(invocation, FLAG_CONFIG),
        .stream_name = cli_value(invocation, FLAG_STREAM),
        .target = &targets[0],
        .is_dual = invocation->counts[FLAG_DUAL] > 0,
    };
    while (name && strcmp(name, options->target->name) != 0)
        if (++options->target == targets + COUNT_OF(targets))
            return error_set(error, "seqd spec: --for takes tf, torch or tfmd, not \"%s\"",
                             text_excerpt(slice_of_text(name)).text);
    return options->target->reader || !options->is_dual ||
           error_set(error, "seqd spec: a schema.pbtxt describes one layout, the stream's "
                            "`output.record`; leave out --dual");
}

static bool was_ever_flat(const struct history *history)
{
    for (size_t i = 0; i < history->count; i++)
        if (history->versions[i]->output.is_flat)
            return true;
    return false;
}

static void print_spec(const struct spec_options *options, const struct history *history)
{
    struct reader_schema schema = reader_schema_make(history);
    struct buffer text = {0};
    if (options->target->reader)
        python_add_reader(&text, options->target->reader, &schema,
                          options->is_dual || was_ever_flat(history));
    else
        tfmd_add_schema(&text, &schema, history_latest(history)->output.is_flat);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    reader_schema_release(&schema);
}

static enum exit_status print_stream(const struct spec_options *options,
                                     const struct config *config)
{
    struct error error;
    const struct stream *stream =
        cli_find_stream(config, options->config_path, options->stream_name, &error);
    if (!stream)
        return cli_fail(EXIT_USAGE, &error);
    struct history history;
    enum exit_status status = EXIT_DONE;
    if (history_load(&history, config, stream, &error)) {
        print_spec(options, &history);
    } else {
        error_prefix(&error, "%s", options->config_path);
        status = cli_fail(error.kind == ERROR_INPUT ? EXIT_USAGE : EXIT_FAILED, &error);
    }
    history_release(&history);
    return status;
}

static enum exit_status run_spec(const struct invocation *invocation)
{
    struct spec_options options;
    struct error error;
    if (!read_options(invocation, &options, &error))
        return cli_fail(EXIT_USAGE, &error);
    struct config *config = config_load(options.config_path, &error);
    if (!config)
        return cli_fail(EXIT_USAGE, &error);
    enum exit_status status = print_stream(&options, config);
    config_free(config);
    return status;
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
    .run = run_spec,
};
