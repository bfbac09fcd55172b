/* The audio route: a WAV file or a piece of PCM for one session, with context in the query. */
#pragma once

#include "net/exchange.h"

void route_session_audio(struct exchange *exchange, const struct request *request);
