/* A day's marker: _meta/<stream>/done/dt=<day>/<node>.json, which says that its writer will add no
 * file to that day, and counts what it has added: its records, and apart from them its snapshots.
 */
#pragma once

#include "output/erased.h"

struct marker {
    struct day_totals published; /* before any erase */
    struct day_totals erased;
    uint64_t partitions; /* 0 without Kafka */
};

/* Within output_dir. */
struct path marker_path(struct day_place place);
void marker_print(struct buffer *to, const struct marker *marker);
bool marker_load(const char *output_dir, struct day_place place, struct marker *marker,
                 struct error *error);

/* For a writer whose own counts are lost: adds up what its manifests list for the days from `first`
 * on. Manifests that were moved away are missing from the sums. */
bool marker_recount(struct days *days, int64_t first, const char *output_dir, const char *node,
                    struct error *error);
