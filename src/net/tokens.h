/* Checks a sender's token against a list. Pure, and for any thread.
 *
 * The time taken reveals nothing of a listed token's bytes, nor which of them matched. */
#pragma once

#include "schema/access.h"

/* True if `given` is listed, or the list is empty. */
bool tokens_admit(const struct names *tokens, struct slice given);
