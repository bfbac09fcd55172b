/* Decodes a request's audio file off the event loop (net/connection_job.h), and then submits it as
 * the audio route does any other.
 *
 * The body does not outlast the call that brings it, so the job works on a copy. That copy, the
 * samples and the libraries' memory are paid for from a reservation of the job's own, since the
 * loop goes on using the connection's. The exchange holds the config, so a reload changes nothing
 * under the job.
 *
 * limits.body bounds the samples as it bounds a body that is decompressed: they must fit in it as
 * 16-bit PCM. */
#pragma once

#include "source/http/exchange.h"

/* Replies, now or later. What `notes` points to must last until then. */
void audio_job_start(struct exchange *exchange, struct slice body, enum audio_kind kind,
                     const struct audio_request *notes);
