/* A stream's `audio` section. */
#pragma once

#include "config/keys.h"

/* The field is the whole stream, whose features, order_by and dedupe_by have been read. */
bool read_audio(struct setting setting, struct error *error);
