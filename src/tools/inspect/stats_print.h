/* Statistics as a table for people, or as one line of JSON. Features come in bytewise order. */
#pragma once

#include "tools/inspect/stats.h"

void stats_print_table(struct buffer *to, const struct stats *stats);
void stats_print_json(struct buffer *to, const struct stats *stats);
