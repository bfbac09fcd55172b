/* The server: joins the network side to the backend, and runs until a signal or a fatal error. */
#pragma once

#include "config/config.h"

/* True after a clean stop. It takes over the process's signals; SIGHUP, which the caller must have
 * blocked with reloader_block_signal(), reads the config again from `path`. */
bool server_run(const char *path, const struct config *config, struct error *error);
