/* The promise: what must be true of a script's records wherever memory has made the engine cut.
 *
 * Each step is there once, leaving out overlap. A record is sorted and has no gap. A window is
 * full, lacks no neighbour that had arrived, and overlaps exactly the end of an earlier one. No
 * step is written among earlier ones unless as late, and none is late without a cause. A held value
 * is the latest that had arrived, unless its step is late. */
#pragma once

#include "script.h"

/* Nothing in the script may have been sent twice. Fails the test, naming the seed. */
void promise_check(const struct script *script, const struct records *records, uint64_t seed);
