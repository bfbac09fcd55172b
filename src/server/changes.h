/* Changes: what a running server can take from a new config, and what needs a restart. Pure. */
#pragma once

#include "config/config.h"

/* Fails, naming the key, if `next` changes what is fixed at the start, or a schema in a way that is
 * not allowed. */
bool changes_check(const struct config *running, const struct config *next, struct error *error);

/* After changes_check(): whether `next` would make any difference. */
bool changes_exist(const struct config *running, const struct config *next);
/* Whether the backend must be told. It need not be if only access or routes have changed. A first
 * `rate` concerns it, since that brings later rules for the sessions. */
bool changes_concern_backend(const struct config *running, const struct config *next);
