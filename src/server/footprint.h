/* The footprint: warnings that the process may not fit, although each use keeps to its share of
 * limits.memory, or that a window cannot fit in its share. */
#pragma once

#include "config/config.h"

/* Fails, with the warning as the message, if the streams' defaults could take resident size past
 * its bound. */
bool footprint_check_defaults(const struct config *config, struct error *error);

/* Fails likewise if even the smallest window of the stream is too large for one record. */
bool footprint_check_window(const struct config *config, const struct stream *stream,
                            struct error *error);

/* Logs those warnings, and one if the process's cgroup allows less than the bound. */
void footprint_report(const struct config *config);
