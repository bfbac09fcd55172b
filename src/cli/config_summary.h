/* Says how a config was understood: its streams, then where it listens and writes. */
#pragma once

#include "config/config.h"

/* Writes to standard output. `path` is the config's file, as the user named it. */
void config_summary_print(const struct config *config, const char *path);
