/* Whether the rows in an entry, or in restored sessions, are as schema/row.h has them. The sessions
 * take that on trust, so a fuzzer must stop at rows that are not. */
#pragma once

#include "session/sessions.h"

bool entry_has_sound_rows(const struct sessions *sessions, struct slice entry);
bool sessions_have_sound_rows(const struct sessions *sessions);
