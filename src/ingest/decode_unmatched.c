#include "ingest/decode_unmatched.h"

#include "codec/json/split.h"
#include "codec/json/strict.h"
#include "ingest/batch_writer.h"
#include "schema/topic.h"

static void reject(struct batch_writer *writer, struct sent_event sent)
{
    struct refusal refusal;
    refuse(&refusal, REJECT_UNKNOWN, TOPIC_FIELD, "no stream's mqtt.topic matches");
    batch_writer_reject(writer, &refusal, &sent);
}

/* False if the body has no events that can be told apart. */
static bool reject_each(struct batch_writer *writer, struct slice body)
{
    struct splitter splitter;
    struct piece piece;
    struct error ignored;
    enum split_status status;
    split_begin(&splitter, body);
    while ((status = split_next(&splitter, &piece, &ignored)) == SPLIT_PIECE) {
        if (piece.is_guess && !json_is_strict_object(piece.text))
            split_take_back(&splitter, &piece);
        else
            reject(writer, (struct sent_event){.bytes = piece.text});
    }
    return status == SPLIT_END && writer->batch->counts.rejected > 0;
}

void decode_unmatched(const struct config *config, struct decode_request request,
                      struct batch *batch)
{
    /* A stream that reads nothing. */
    struct stream stream = {.key.name = "", .access.tokens = config->sender_tokens};
    struct scratch scratch = {0};
    struct batch_writer writer;
    request.is_unmatched = true;
    batch_writer_init(&writer, &stream);
    batch_writer_begin(&writer, &request, batch);
    if (request.is_too_large) {
        struct slice start = slice_of(request.body.data, MIN(request.body.size, SENT_START_BYTES));
        reject(&writer, (struct sent_event){.bytes = start, .json.is_cut = true});
    } else if (!split_looks_like_json(request.body) || !reject_each(&writer, request.body)) {
        batch_writer_end(&writer, &scratch, DECODE_UNREADABLE);
        reject(&writer, (struct sent_event){.bytes = request.body});
    }
    batch_writer_end(&writer, &scratch, DECODE_DONE);
    batch_writer_release(&writer);
    batch->defaulted = NULL;
}
