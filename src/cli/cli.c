#include "cli/cli.h"

#include <stdio.h>

#include "config/load.h"
#include "util/text.h"

const char *cli_value(const struct invocation *invocation, size_t flag)
{
    size_t count = invocation->counts[flag];
    return count > 0 ? invocation->values[flag][count - 1] : NULL;
}

enum exit_status cli_fail(enum exit_status status, const struct error *error)
{
    struct buffer line = {0};
    text_add_printable(&line, slice_of_text(error->message));
    fflush(stdout);
    fprintf(stderr, "%s\n", buffer_text(&line));
    buffer_free(&line);
    return status;
}

void cli_note(const char *text)
{
    struct error note;
    error_set(&note, "note: %s", text);
    cli_fail(EXIT_DONE, &note);
}

const struct stream *cli_find_stream(const struct config *config, const char *path,
                                     const char *name, struct error *error)
{
    const struct stream *stream = config_find_stream(config, slice_of_text(name));
    if (stream)
        return stream;
    error_set(error, "%s: there is no stream \"%s\"; the streams are ", path,
              text_excerpt(slice_of_text(name)).text);
    for (size_t i = 0; i < config->stream_count; i++)
        error_append(error, "%s%s", i > 0 ? ", " : "", config->streams[i]->name);
    return NULL;
}

enum exit_status cli_with_stream(const struct invocation *invocation, size_t config_flag,
                                 size_t stream_flag,
                                 enum exit_status (*use)(const struct invocation *invocation,
                                                         const struct stream *stream))
{
    const char *path = cli_value(invocation, config_flag);
    const char *name = cli_value(invocation, stream_flag);
    struct error error;
    struct config *config = config_load(path, &error);
    if (!config)
        return cli_fail(EXIT_USAGE, &error);
    const struct stream *stream = cli_find_stream(config, path, name, &error);
    enum exit_status status = stream ? use(invocation, stream) : cli_fail(EXIT_USAGE, &error);
    config_free(config);
    return status;
}
