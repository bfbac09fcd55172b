/* The audio route: a WAV file or a piece of PCM for one session, with context in the query. */
#pragma once

#include "source/http/exchange.h"

void route_session_audio(struct exchange *exchange, const struct http_request *request);
