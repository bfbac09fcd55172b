/* Admission: whether an accepted socket becomes a connection, and what its peer is told if not.
 *
 * One thread makes all calls for a group. */
#pragma once

#include "net/connection.h"

/* Opens a connection on the worker, unless the group is full or memory is short. On failure the
 * descriptor is still the caller's. */
bool admission_try(const struct connection_group *group, struct worker *worker, int descriptor);

/* A protocol that only sends the busy reply of `protocol`, and then ends the connection. */
struct protocol admission_busy_protocol(const struct protocol *protocol);
/* Takes over the descriptor and tells its peer that the server is busy. The group has such a
 * protocol. Returns false, and does nothing, if there is no busy reply. */
bool admission_turn_away(const struct connection_group *group, struct worker *worker,
                         int descriptor);
