/* Audio: a whole file or a piece of PCM, and the fields that come with it, to a batch of one event.
 *
 * The fields follow the rules for any event (event_rules.h), but none may belong to a step. The
 * samples go into the entry uncut; the session makes steps of them. batch.h has the contract. */
#pragma once

#include "codec/audio/audio_file.h"
#include "ingest/decode.h"

/* What comes with the samples. */
struct audio_request {
    struct slice fields;       /* in the form of a request's `given_fields` */
    struct slice content_type; /* may be empty */
    bool ends;                 /* a file ends its session anyway */
    /* What came of the body, if it is a file that the caller has decoded: on another thread, say,
     * or a piece at a time. If this is NULL, it is decoded here, with no limit but the reservation.
     * Of a file's pieces, the last one has the whole file for the archive. */
    const struct audio_samples *decoded;
};

/* The stream must take audio, and the request must have a key. Unless it is DECODE_DONE, the batch
 * holds nothing. */
enum decode_status decode_audio(struct decoder *decoder, const struct decode_request *request,
                                const struct audio_request *notes, struct batch *batch,
                                struct error *error);
