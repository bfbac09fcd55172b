/* The promise for a live read.
 *
 * Its record has the last of the steps that its session had by then, sorted and as they were sent.
 * It stops short only at the number that was asked for, at a gap, or at its limit of size. Which
 * steps make a session is learnt from the records that the output holds in the end. */
#pragma once

#include "erasures.h"
#include "evidence.h"
#include "readers.h"

/* The output's records must have been checked. */
void live_check(struct model *model, const struct readers *readers,
                const struct erasures *erasures);
