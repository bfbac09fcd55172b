/* The grouper takes events in the order of the input, drops duplicates, and hands the rest to the
 * session builder one key at a time.
 *
 * It sorts twice. Events with an id are sorted by it, so the first of each id wins however far
 * apart they are. Those that remain are sorted by key, keeping the order of the input. A group is
 * one key's events up to an event that ends the session. An end that has a place in time does not
 * close the group: the builder applies it after ordering the steps. Nor does one that waits for
 * the steps of a window. */
#pragma once

#include "tools/import/session_builder.h"

struct grouper;

/* The arguments must outlive it. */
struct grouper *grouper_new(const struct stream *stream, const struct sort_settings *sorting);
void grouper_free(struct grouper *grouper);

bool grouper_add(struct grouper *grouper, const struct event *event, struct error *error);
/* Hands every group to `builder`. `*duplicates` is how many events or steps were dropped. */
bool grouper_finish(struct grouper *grouper, struct session_builder *builder, uint64_t *duplicates,
                    struct error *error);
