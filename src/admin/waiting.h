/* What flush and erase share: each logs one entry, and its request waits until that is applied. */
#pragma once

#include "source/http/exchange.h"

/* How many connections listen.admin keeps open at once. */
#define ADMIN_CONNECTIONS_MAX 64

/* Reads the parameter `stream` into `*found`, which is NULL unless it has come before. The
 * exchange's decoder set keeps the stream. It replies if it fails; `verb` is for that message. */
bool waiting_read_stream(struct exchange *exchange, struct slice value, const char *verb,
                         struct stream_decoders **found);

/* Takes over the entry and submits it, or replies that too many wait. `stream` is NULL for all. */
void waiting_submit(struct exchange *exchange, const char *stream, struct buffer entry,
                    void (*answer)(struct connection_request *request));
/* `answer` must call this first. It replies, and returns false, unless the entry was applied. */
bool waiting_end(struct exchange *exchange);
