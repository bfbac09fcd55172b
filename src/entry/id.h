/* Ids: short hashes by which the sessions recognise the retry of an event or a request. */
#pragma once

#include "util/wire.h"

struct id {
    uint8_t bytes[11];
};

/* The id of `name` within `scope`. Ids are stored, so this never changes. */
struct id id_of(struct slice scope, struct slice name);
