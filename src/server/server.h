/* The server: joins the network side to the store, and runs until a signal or a fatal error. */
#pragma once

#include "config/config.h"

/* True after a clean stop. It takes over the process's signals. */
bool server_run(const struct config *config, struct error *error);
