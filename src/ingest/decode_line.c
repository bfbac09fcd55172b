/* A line's members become the request that its event came in, and that goes to the decoder of its
 * format. So no rule for events is repeated here. */
#include "ingest/decode_line.h"

#include <ctype.h>

#include "codec/json/split.h"
#include "codec/proto/chunk_parse.h"
#include "codec/proto/chunk_print.h"
#include "ingest/decode_audio.h"
#include "ingest/decode_proto.h"
#include "ingest/hidden_tokens.h"
#include "ingest/line_dialect.h"
#include "ingest/line_reader.h"
#include "schema/topic.h"
#include "util/alloc.h"
#include "util/text.h"

struct line_decoder {
    const struct stream *stream;
    struct decoder *decoder;
    struct proto_decoder *proto_decoder;
    struct line_dialect dialect;
    struct line_writer line_writer;

    /* Of the last line. They last until the next, for line_decoder_add_archived(). */
    struct buffer head_text;
    struct buffer text; /* what its members hold. Only this may grow large. */
    struct buffer topic_fields;
    struct line_head head;
    struct decode_request request;
    struct sent_event sent;
    struct buffer key_found;
};

bool line_read_head(struct slice line, struct buffer *scratch, struct line_head *head,
                    struct error *error)
{
    struct line_values values;
    return line_read(line, &values, scratch, head, error);
}

struct line_decoder *line_decoder_new(const struct stream *stream, struct scratch *scratch)
{
    struct line_decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->stream = stream;
    decoder->decoder = decoder_new(stream, scratch);
    decoder->proto_decoder = proto_decoder_new(stream, scratch);
    decoder->dialect = (struct line_dialect){.stream = stream, .scratch = scratch};
    return decoder;
}

void line_decoder_free(struct line_decoder *decoder)
{
    if (!decoder)
        return;
    decoder_free(decoder->decoder);
    proto_decoder_free(decoder->proto_decoder);
    line_dialect_release(&decoder->dialect);
    buffer_free(&decoder->head_text);
    buffer_free(&decoder->text);
    buffer_free(&decoder->topic_fields);
    buffer_free(&decoder->key_found);
    free(decoder);
}

/* From members to a request. `text` has room for all that these add to it. */

static bool read_raw(struct line_decoder *decoder, const struct line_values *values,
                     struct slice *raw, struct error *error)
{
    if (values->raw_base64.size > 0)
        return line_read_base64(values->raw_base64, "raw_base64", &decoder->text, raw, error);
    if (values->raw.size > 0)
        return line_read_text(values->raw, "raw", &decoder->text, raw, error);
    return error_set(error, "the line has no event: expected \"event\" or \"raw\"");
}

static bool refuse_omitted(bool is_audio, struct error *error)
{
    return error_set(error, is_audio ? "a rejected line holds no audio, so it cannot be read again"
                                     : "only the start of this event was kept, since it was too "
                                       "long");
}

/* Adds the query's next name or value after its size, as in `given_fields`. */
static void add_query_part(struct buffer *to, struct slice *query, uint8_t separator)
{
    const uint8_t *end = query->data + query->size;
    const uint8_t *stop = memchr(query->data, separator, query->size);
    uint8_t *start = buffer_reserve(to, VARINT_MAX + query->size) + VARINT_MAX, *put = start;
    for (const uint8_t *at = query->data, *last = stop ? stop : end; at < last; at++) {
        uint8_t byte = *at;
        if (text_read_url_escape(slice_between(at, last), &byte))
            at += URL_ESCAPE_BYTES - 1;
        *put++ = byte;
    }
    size_t size = (size_t)(put - start);
    buffer_add_varint(to, size);
    memmove(to->data + to->size, start, size);
    to->size += size;
    *query = slice_between(stop ? stop + 1 : end, end);
}

static bool read_query(struct slice value, const char *name, struct buffer *text,
                       struct slice *fields, size_t *count, struct error *error)
{
    struct slice query;
    if (!line_read_text(value, name, text, &query, error))
        return false;
    size_t start = text->size;
    for (*count = 0; query.size > 0; ++*count) {
        add_query_part(text, &query, '=');
        add_query_part(text, &query, '&');
    }
    *fields = slice_of(text->data + start, text->size - start);
    return true;
}

/* `data` is NULL if there is none. */
static struct slice find_topic(struct slice fields)
{
    for (struct cursor from = cursor_of(fields); cursor_left(&from) > 0;) {
        struct slice name = cursor_sized(&from), text = cursor_sized(&from);
        if (slice_is(name, TOPIC_FIELD))
            return text;
    }
    return slice_of(NULL, 0);
}

/* A topic is read by today's patterns, so that a wrong one can be corrected. If none matches, the
 * line keeps its fields: it is from before the stream moved to other topics. */
static bool read_given_fields(struct line_decoder *decoder, const struct line_values *values,
                              struct error *error)
{
    struct slice *fields = &decoder->request.given_fields;
    size_t count;
    if (!read_query(values->fields, "fields", &decoder->text, fields, &count, error))
        return false;
    if (count > GIVEN_FIELDS_MAX)
        return error_set(error, "\"fields\": expected at most %d, got %zu", GIVEN_FIELDS_MAX,
                         count);
    struct slice topic = find_topic(*fields);
    const char *pattern = topic.data ? access_find_topic(&decoder->stream->access, topic) : NULL;
    if (!pattern)
        return !slice_is(values->unmatched, "true") ||
               error_set(error, "the stream's mqtt.topic does not match \"%s\"",
                         text_excerpt(topic).text);
    buffer_reset(&decoder->topic_fields, SCRATCH_KEPT_BYTES);
    topic_add_fields(&decoder->topic_fields, pattern, topic);
    *fields = buffer_slice(&decoder->topic_fields);
    return true;
}

static bool read_audio(struct line_decoder *decoder, const struct line_values *values,
                       struct error *error)
{
    struct sent_event *sent = &decoder->sent;
    struct buffer *text = &decoder->text;
    if (!decoder->stream->audio.feature)
        return error_set(error, "the line holds audio, but the stream's config has no `audio`");
    if (values->audio.size == 0 || values->url_key.size == 0 || decoder->request.closes)
        return error_set(error,
                         "a line of audio needs \"audio\" and \"url_key\", and no \"closes\"");
    sent->audio.ends = slice_is(values->end, "true");
    return line_read_base64(values->audio, "audio", text, &sent->bytes, error) &&
           line_read_text(values->content_type, "content_type", text, &sent->audio.content_type,
                          error) &&
           read_query(values->query, "query", text, &sent->audio.fields, &(size_t){0}, error);
}

static bool is_audio_description(struct slice raw)
{
    size_t digits = 0;
    while (digits < raw.size && isdigit(raw.data[digits]))
        digits++;
    return digits > 0 && slice_starts_with(slice_of(raw.data + digits, raw.size - digits),
                                           " bytes of audio for ");
}

/* A line of 0.1.0 does not name its format, so its `raw` has to show it. */
static bool guess_format(struct line_decoder *decoder, const struct line_values *values,
                         struct error *error)
{
    struct sent_event *sent = &decoder->sent;
    struct slice raw = sent->bytes;
    struct chunk chunk;
    if (values->line.size > 0) {
        sent->format = slice_starts_with(raw, "{") ? SENT_JSON : SENT_CSV;
    } else if (is_audio_description(raw)) {
        return refuse_omitted(true, error);
    } else if (chunk_is_printed(raw)) {
        size_t start = decoder->text.size;
        if (!chunk_parse(&decoder->text, raw))
            return true;
        sent->format = SENT_CHUNK;
        sent->bytes = slice_of(decoder->text.data + start, decoder->text.size - start);
    } else if (raw.size > CHUNK_PRINTED_MAX && raw.data[0] != '{' && chunk_read(raw, &chunk)) {
        sent->format = SENT_CHUNK;
    }
    return true;
}

static bool read_event(struct line_decoder *decoder, const struct line_values *values,
                       struct error *error)
{
    struct sent_event *sent = &decoder->sent;
    if (values->omitted.size > 0)
        return refuse_omitted(slice_is(values->omitted, "\"audio\""), error);
    if (slice_is(values->format, "\"audio\"")) {
        sent->format = SENT_AUDIO;
        return read_audio(decoder, values, error);
    }
    if (slice_is(values->format, "\"chunk\"")) {
        sent->format = SENT_CHUNK;
        return values->chunk.size > 0
                   ? line_read_base64(values->chunk, "chunk", &decoder->text, &sent->bytes, error)
                   : read_raw(decoder, values, &sent->bytes, error);
    }
    if (slice_is(values->format, "\"csv\"")) {
        sent->format = SENT_CSV;
        return values->csv.size > 0 ? read_raw(decoder, values, &sent->bytes, error)
                                    : error_set(error, "a line of CSV needs \"csv\"");
    }
    if (values->format.size > 0)
        return error_set(error, "\"format\": expected csv, chunk or audio, got %s",
                         text_excerpt(values->format).text);
    if (values->event.size > 0) {
        sent->bytes = slice_of(decoder->text.data + decoder->text.size, values->event.size);
        buffer_add_slice(&decoder->text, values->event);
        return true;
    }
    return read_raw(decoder, values, &sent->bytes, error) &&
           (decoder->head.version > 1 || guess_format(decoder, values, error));
}

static bool read_request(struct line_decoder *decoder, const struct line_values *values,
                         struct error *error)
{
    struct decode_request *request = &decoder->request;
    request->closes = slice_is(values->closes, "true");
    if (!line_read_number(values->line, "line", &request->first_line, error) ||
        (values->url_key.size > 0 &&
         !line_read_text(values->url_key, "url_key", &decoder->text, &request->key, error)) ||
        (values->fields.size > 0 && !read_given_fields(decoder, values, error)) ||
        !read_event(decoder, values, error))
        return false;
    request->body = decoder->sent.bytes;
    return true;
}

/* The formats */

/* The Chunk is made a Batch of one. */
static enum decode_status decode_chunk(struct line_decoder *decoder, struct batch *batch,
                                       struct error *error)
{
    struct decode_request request = decoder->request;
    struct buffer body = {0}, rejections = {0};
    if (!budget_buffer_make_room(request.reservation, &body, 1 + VARINT_MAX + request.body.size))
        return DECODE_NO_MEMORY;
    proto_add_bytes(&body, BATCH_CHUNKS, request.body);
    request.body = buffer_slice(&body);
    enum decode_status status =
        decode_proto(decoder->proto_decoder, &request, batch, &rejections, error);
    budget_buffer_free(request.reservation, &rejections);
    budget_buffer_free(request.reservation, &body);
    return status;
}

static enum decode_status decode_row(struct line_decoder *decoder, const struct line_values *values,
                                     struct batch *batch, struct error *error)
{
    uint64_t marks_seen;
    struct csv_reader *reader =
        line_dialect_find_reader(&decoder->dialect, values->csv, decoder->request.body, error);
    if (!reader || !line_read_number(values->marks_seen, "marks_seen", &marks_seen, error))
        return DECODE_UNREADABLE;
    enum decode_status status =
        csv_read_alone(reader, &decoder->request, (unsigned)marks_seen, batch, error);
    decoder->sent = *csv_reader_last_row(reader);
    return status;
}

static enum decode_status decode_sent(struct line_decoder *decoder,
                                      const struct line_values *values, struct batch *batch,
                                      struct error *error)
{
    const struct sent_event *sent = &decoder->sent;
    if (sent->format == SENT_CHUNK)
        return decode_chunk(decoder, batch, error);
    if (sent->format == SENT_CSV)
        return decode_row(decoder, values, batch, error);
    if (sent->format == SENT_AUDIO) {
        struct audio_request notes = {sent->audio.fields, sent->audio.content_type,
                                      sent->audio.ends, NULL};
        return decode_audio(decoder->decoder, &decoder->request, &notes, batch, error);
    }
    decoder->sent.bytes = split_trim(sent->bytes);
    if (sent->bytes.size > 0)
        return decode_json(decoder->decoder, &decoder->request, batch, error);
    error_set(error, "the line's event is empty");
    return DECODE_UNREADABLE;
}

/* A line has no `key` if that held a token. Its event would go to a key that nobody sent. */
static enum decode_status check_key(struct line_decoder *decoder, struct batch *batch,
                                    struct error *error)
{
    if (batch->counts.accepted == 0 || decoder->head.version == 1 || decoder->head.key.size > 0 ||
        !tokens_were_in_key(buffer_slice(&decoder->key_found)))
        return DECODE_DONE;
    budget_buffer_free(decoder->request.reservation, &batch->entry);
    batch->counts = (struct batch_counts){0};
    error_set(error, "the session key held a token, and so was not kept");
    return DECODE_UNREADABLE;
}

/* The most that read_request() adds to `text`. */
static size_t text_size_bound(const struct line_decoder *decoder, struct slice line,
                              const struct line_values *values)
{
    return line.size + 2 * (values->query.size + values->fields.size) + 4 * VARINT_MAX +
           (decoder->head.version == 1 ? chunk_parse_bound(line) : 0);
}

enum decode_status decode_line(struct line_decoder *decoder, struct slice line,
                               struct reservation *reservation, struct batch *batch,
                               struct error *error)
{
    memset(batch, 0, offsetof(struct batch, rejections));
    buffer_reset(&decoder->text, SCRATCH_KEPT_BYTES);
    struct line_values values;
    if (!line_read(line, &values, &decoder->head_text, &decoder->head, error))
        return DECODE_UNREADABLE;
    decoder->sent = (struct sent_event){0};
    decoder->key_found.size = 0;
    decoder->request = (struct decode_request){
        .is_one_event = true,
        .keeps_rejected = true,
        .received_us = decoder->head.received_us,
        .replayed = &decoder->head,
        .key_found = &decoder->key_found,
        .reservation = reservation,
    };
    size_t size = text_size_bound(decoder, line, &values);
    size_t paid = size > SCRATCH_KEPT_BYTES ? size : 0;
    enum decode_status status = DECODE_NO_MEMORY;
    if (reservation_take(reservation, paid)) {
        buffer_reserve(&decoder->text, size);
        status = read_request(decoder, &values, error) ? decode_sent(decoder, &values, batch, error)
                                                       : DECODE_UNREADABLE;
        reservation_give(reservation, paid);
    }
    if (status == DECODE_NO_MEMORY)
        error_set(error, "the line needs more memory than `limits.memory` leaves");
    return status == DECODE_DONE ? check_key(decoder, batch, error) : status;
}

bool line_decoder_add_archived(struct line_decoder *decoder, struct reservation *reservation,
                               struct buffer *to)
{
    decoder->request.reservation = reservation;
    struct line_members members = {.stream = decoder->stream, .request = &decoder->request};
    struct slice key =
        decoder->key_found.size > 0 ? buffer_slice(&decoder->key_found) : decoder->head.key;
    struct raw_event event = {
        .received_us = decoder->head.received_us,
        .order = decoder->head.order,
        .index = decoder->head.index,
        .id = decoder->head.id,
        .key = tokens_are_in_key(decoder->stream, key) ? slice_of(NULL, 0) : key,
    };
    bool is_added = line_members_share(&members, &decoder->sent) &&
                    line_members_for_archive(&members, &decoder->sent, &event.own);
    event.shared = buffer_slice(&members.shared);
    is_added = is_added && budget_buffer_make_room(reservation, to, line_size_bound(&event));
    if (is_added) {
        line_begin(&decoder->line_writer, to, &event);
        line_end(to);
    }
    line_members_release(&members);
    return is_added;
}
