/* The checks of a stream's keys: mistakes that seqd could run with, but that no user means.
 * config/keys.h says when they run. The target of each setting is the stream. */
#pragma once

#include "config/keys.h"

bool check_steps_at(struct setting setting, struct error *error);
bool check_dedupe_by(struct setting setting, struct error *error);
bool check_skip(struct setting setting, struct error *error);
bool check_close(struct setting setting, struct error *error);
bool check_when(struct setting setting, struct error *error);
