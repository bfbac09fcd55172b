/* Entries: what the log holds, and the only way in which the sessions learn of anything.
 *
 * An entry is its type, as one byte, and then its fields. Every request, tick of the clock and
 * change of config becomes one, so replaying the log rebuilds the same sessions. Entries are a
 * stored format: a field never changes its meaning, and something new is a new type or flag with a
 * higher version.
 *
 *   type.h     the types, and the version that each needs
 *   batch.h    the events of one request
 *   bundle.h   the events of many Kafka messages, with their offsets (offsets.h)
 *   control.h  ticks, settings, flushes and the other entries without events
 *   served.h   a live session's record, to be kept as it was served
 *   line.h     an event as it came, for the archive and the rejected folder
 *   id.h       the ids by which retries are recognised
 *
 * Writers append to a buffer and cannot fail. Readers take from a cursor, which fails if the entry
 * is cut short, and return slices that point into the entry. Any thread may call them. */
#pragma once

#include "entry/batch.h"
#include "entry/bundle.h"
#include "entry/control.h"
#include "entry/served.h"
