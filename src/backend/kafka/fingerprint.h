/* A fingerprint: what tells one message from any other that may come to have its offset, after the
 * topic was truncated or made anew. If a partition still has it, it has all that came before.
 *
 * It has a file of its own, which release 0.1.0 carries along unread. So the file may be out of
 * date, and says nothing once the checkpoint has passed its position. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

struct fingerprint {
    uint64_t position; /* at the message's end; 0 if there is no fingerprint */
    uint64_t offset;
    int64_t time_ms; /* Kafka's timestamp */
    uint64_t hash;
};

uint64_t fingerprint_hash(struct slice message);

bool fingerprint_save(const struct fingerprint *fingerprint, const char *path, struct error *error);
/* With no file, there is no fingerprint. */
bool fingerprint_load(struct fingerprint *fingerprint, const char *path, struct error *error);
