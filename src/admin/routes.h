/* The HTTP routes for operators and their tools: health, metrics, status, flush and erase. The
 * server hands this table to its HTTP listeners. */
#pragma once

#include "source/http/routes.h"

extern const struct route admin_routes[];
