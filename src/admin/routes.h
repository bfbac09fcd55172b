/* The routes for operators and their tools: health, metrics and flush. */
#pragma once

#include "source/http/exchange.h"

void route_health(struct exchange *exchange, const struct request *request);
void route_readiness(struct exchange *exchange, const struct request *request);
void route_metrics(struct exchange *exchange, const struct request *request);
void route_status(struct exchange *exchange, const struct request *request);
void route_page(struct exchange *exchange, const struct request *request);
void route_flush(struct exchange *exchange, const struct request *request);
