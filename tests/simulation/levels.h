/* The promise for the held feature `level`.
 *
 * A step has its own level, or else the latest at or before its place that its session had when
 * the step was first written. The records do not say just when that was, but by then every row had
 * arrived that came before a step which was already written. */
#pragma once

#include "evidence.h"

/* The parts are those of one session, whose steps have been checked. `first_step` arrived first. */
void levels_check(const struct model *model, const struct part *parts, size_t count,
                  size_t first_step);
/* The same for a live read, at which `latest_step` had arrived last. A step has the level that it
 * has in the output, or else the latest that its session had by then. */
void levels_check_read(const struct model *model, const struct part *part, size_t first_step,
                       size_t latest_step);
