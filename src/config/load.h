/* Loading: one YAML file to a config in which nothing contradicts anything else, or to one message
 * with file, line, key and what to write instead. */
#pragma once

#include "config/config.h"

struct config *config_load(const char *path, struct error *error);
/* `name` stands for the file in messages. */
struct config *config_parse(const char *name, struct slice yaml, struct error *error);

/* Reads a stream's `source` back, as any release wrote it: without looking at the environment, and
 * without today's checks. Free with stream_free(). */
struct stream *config_parse_stream(struct slice name, struct slice source, struct error *error);
