/* The day sorter holds sequences back, and hands them on in the order of their days.
 *
 * The output keeps one open file for each shard, and seals it when the day changes. An import makes
 * its sequences key by key, so without this sort each could end up in a file of its own. Within a
 * day, sequences keep their order. */
#pragma once

#include "schema/sequence.h"
#include "tools/import/sorter.h"

struct day_sorter;

struct day_sorter *day_sorter_new(const struct sort_settings *sorting);
void day_sorter_free(struct day_sorter *sorter);

/* Copies the sequence, but for its stream. Its day is that of `closed_wall_ms`. As in a sink,
 * adding cannot fail: the failure is kept, and returned by the drain. */
void day_sorter_add(struct day_sorter *sorter, const struct sequence *sequence);

typedef void sequence_taker(void *context, const struct sequence *sequence);

bool day_sorter_drain(struct day_sorter *sorter, sequence_taker *take, void *context,
                      struct error *error);
