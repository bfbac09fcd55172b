#include "source/http/route_audio.h"

#include "source/http/audio_job.h"
#include "source/http/event_request.h"
#include "util/budget_buffer.h"

/* The head does not last until the body is there, so `events.notes` keeps the content type, and
 * then the query's fields, each after its size. */

static void take_body(struct exchange *exchange, struct slice body)
{
    const struct event_request *events = &exchange->events;
    struct cursor kept = cursor_of(buffer_slice(&events->notes));
    struct audio_request notes = {.content_type = cursor_sized(&kept), .ends = events->ends};
    notes.fields = cursor_bytes(&kept, cursor_left(&kept));
    const struct audio *audio = &events->stream_decoders->stream->audio;
    struct error left_to_decoding;
    enum audio_kind kind = audio_kind_of(body, notes.content_type, audio, &left_to_decoding);
    if (audio_file_is_slow(body, kind, audio))
        audio_job_start(exchange, body, kind, &notes);
    else
        event_request_submit(exchange, body, BODY_AUDIO, &notes);
}

/* Each of these replies if it fails. */

static bool keep(struct exchange *exchange, struct slice text)
{
    struct buffer *notes = &exchange->events.notes;
    if (!budget_buffer_reserve(&exchange->connection.reservation, notes, VARINT_MAX + text.size,
                               HTTP_HEAD_MAX))
        return exchange_fail_memory(exchange);
    buffer_add_sized(notes, text);
    return true;
}

static bool read_parameter(struct exchange *exchange, struct slice encoded_name,
                           struct slice encoded_value)
{
    struct query_parameter decoded;
    if (!event_request_decode_parameter(exchange, encoded_name, encoded_value, &decoded))
        return false;
    struct slice name = decoded.name, value = decoded.value;
    if (slice_is(name, "end"))
        return event_request_read_flag(exchange, "end", value, &exchange->events.ends);
    /* The request is one event, so it is atomic anyway. */
    if (name.size == 0 || slice_is(name, "token") || slice_is(name, "atomic"))
        return true;
    return keep(exchange, name) && keep(exchange, value);
}

static bool read_query(struct exchange *exchange, struct slice query)
{
    exchange->events.ends = false;
    struct slice name, value;
    while (url_next_parameter(&query, &name, &value))
        if (!read_parameter(exchange, name, value))
            return false;
    return true;
}

void route_session_audio(struct exchange *exchange, const struct http_request *request)
{
    const struct stream *stream = exchange->events.stream_decoders->stream;
    exchange->takes_samples = true;
    if (!stream->audio.feature)
        exchange_fail(exchange, 404, "the stream \"%s\" takes no audio; its config needs `audio`",
                      stream->name);
    else if (event_request_begin(exchange, request, true) &&
             keep(exchange, request->head->content_type) &&
             read_query(exchange, request->url.query))
        exchange->take_body = take_body;
}
