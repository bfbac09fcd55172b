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

static bool read_request(const struct invocation *invocation, struct spec_options *request,
                         struct error *error)
{
    const char *name = cli_value(invocation, FLAG_FOR);
    *request = (struct spec_options){
        .config_path = cli_value(invocation, FLAG_CONFIG),
        .stream_name = cli_value(invocation, FLAG_STREAM),
        .target = &targets[0],
        .is_dual = invocation->counts[FLAG_DUAL] > 0,
    };
    while (name && strcmp(name, request->target->name) != 0)
        if (++request->target == targets + COUNT_OF(targets))
            return error_set(error, "seqd spec: --for takes tf, torch or tfmd, not \"%s\"",
                             text_excerpt(slice_of_text(name)).text);
    return request->target->reader || !request->is_dual ||
           error_set(error, "seqd spec: a schema.pbtxt describes one layout, the stream's "
                            "`output.record`; leave out --dual");
}

static bool was_ever_flat(const struct lineage *lineage)
{
    for (size_t i = 0; i < lineage->count; i++)
        if (lineage->versions[i]->output.is_flat)
            return true;
    return false;
}

static void print_spec(const struct spec_options *request, const struct lineage *lineage)
{
    struct outline outline = outline_make(lineage);
    struct buffer text = {0};
    if (request->target->reader)
        python_add_reader(&text, request->target->reader, &outline,
                          request->is_dual || was_ever_flat(lineage));
    else
        tfmd_add_schema(&text, &outline, lineage_latest(lineage)->output.is_flat);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    outline_release(&outline);
}

static enum exit_status specify(const struct spec_options *request, const struct config *config)
{
    struct error error;
    const struct stream *stream =
        cli_find_stream(config, request->config_path, request->stream_name, &error);
    if (!stream)
        return cli_fail(EXIT_USAGE, &error);
    struct lineage lineage;
    enum exit_status status = EXIT_DONE;
    if (lineage_load(&lineage, config, stream, &error)) {
        print_spec(request, &lineage);
    } else {
        error_prefix(&error, "%s", request->config_path);
        status = cli_fail(error.kind == ERROR_INPUT ? EXIT_USAGE : EXIT_FAILED, &error);
    }
    lineage_release(&lineage);
    return status;
}

static enum exit_status run_spec(const struct invocation *invocation)
{
    struct spec_options request;
    struct error error;
    if (!read_request(invocation, &request, &error))
        return cli_fail(EXIT_USAGE, &error);
    struct config *config = config_load(request.config_path, &error);
    if (!config)
        return cli_fail(EXIT_USAGE, &error);
    enum exit_status status = specify(&request, config);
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
