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
