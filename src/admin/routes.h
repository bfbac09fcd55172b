/* The HTTP routes for operators and their tools: health, metrics, status and flush. The server
 * hands this table to its HTTP listeners. */
#pragma once

#include "source/http/routes.h"

/* How many connections listen.admin keeps open at once. */
#define ADMIN_CONNECTIONS_MAX 64

extern const struct route admin_routes[];
