/* Audio: a WAV file or a piece of PCM, and the fields that come with it, to a batch of one event.
 *
 * The fields follow the rules for any event (event_rules.h), but none may belong to a step. The
 * samples go into the entry uncut; the session makes steps of them. batch.h has the contract. An
 * audio decoder serves one stream and belongs to one thread. */
#pragma once

#include "ingest/decode.h"

/* What comes with the samples. */
struct audio_request {
    /* A name, a text, a name and so on, each after its size, as buffer_add_sized() writes them.
     * BUFFER_PADDING readable bytes follow. */
    struct slice fields;
    struct slice content_type; /* may be empty */
    bool ends;                 /* a WAV file ends its session anyway */
};

struct audio_decoder;

/* The stream and the scratch must outlive the decoder. Returns NULL if it takes no audio. */
struct audio_decoder *audio_decoder_new(const struct stream *stream, struct scratch *scratch);
void audio_decoder_free(struct audio_decoder *decoder);

/* The request must have a key. Unless it is DECODE_DONE, the batch holds nothing. */
enum decode_status decode_audio(struct audio_decoder *decoder, const struct decode_request *request,
                                const struct audio_request *notes, struct batch *batch,
                                struct error *error);
