/* The grouper takes numbered events, drops duplicates, and hands the rest to the
 * session builder one key at a time.
 *
 * It sorts twice. Events with an id are sorted by it, so the first of each id wins however far
 * apart they are. Those that remain are sorted by key, and then by number. A group is
 * one key's events up to an event that ends the session. An end that has a place in time does not
 * close the group: the builder applies it after ordering the steps. Nor does one that waits for
 * the steps of a window. In a replay, a pause of more than `idle` also ends a group. */
#pragma once

#include "tools/import/archiver.h"
#include "tools/import/session_builder.h"

struct grouper;

/* The arguments must outlive it. `archiver` is NULL unless the events are to be archived. */
struct grouper *grouper_new(const struct import_job *job, const struct sort_settings *sorting,
                            struct archiver *archiver);
void grouper_free(struct grouper *grouper);

/* Events may come in any order of their numbers. `raw` is empty, or a whole line for the
 * archiver. A skipped event is only archived. */
bool grouper_add(struct grouper *grouper, const struct event *event, struct arrival arrival,
                 struct error *error);
/* Hands every group to `builder`. It adds the events or steps that it drops to `*duplicates`. */
bool grouper_finish(struct grouper *grouper, struct session_builder *builder, uint64_t *duplicates,
                    struct error *error);
