#include "ingest/sent_event.h"

#include "codec/json/strict.h"
#include "codec/proto/chunk_print.h"
#include "ingest/hidden_tokens.h"
#include "schema/base64.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* More than the names, numbers and punctuation of any format's members take, with the extra that
 * buffer_format() asks for. */
#define MEMBERS_FRAME_BYTES 320

static bool make_room(struct line_members *members, struct buffer *buffer, size_t more)
{
    return budget_buffer_make_room(members->request->reservation, buffer,
                                   more + MEMBERS_FRAME_BYTES);
}

void line_members_release(struct line_members *members)
{
    struct reservation *reservation = members->request->reservation;
    budget_buffer_free(reservation, &members->shared);
    budget_buffer_free(reservation, &members->own);
    budget_buffer_free(reservation, &members->copy);
    budget_buffer_free(reservation, &members->raw);
    members->has_shared = false;
}

static size_t base64_size(size_t size)
{
    return (size + 2) / 3 * 4;
}

static void add_base64(struct buffer *to, const char *opening, struct slice bytes)
{
    buffer_add_text(to, opening);
    buffer_add_byte(to, '"');
    base64_encode(to, bytes);
    buffer_add_byte(to, '"');
}

size_t line_raw_size_bound(struct slice raw)
{
    bool is_utf8 = text_is_utf8(raw);
    return 32 + text_json_size_bound(raw, is_utf8) + (is_utf8 ? 0 : base64_size(raw.size));
}

void line_add_raw(struct buffer *to, struct slice raw)
{
    buffer_add_text(to, ",\"raw\":");
    text_add_json(to, raw);
    if (!text_is_utf8(raw))
        add_base64(to, ",\"raw_base64\":", raw);
}

/* Makes `*bytes` a copy that may be changed. NULL if memory is short. */
static uint8_t *copy_bytes(struct line_members *members, struct slice *bytes)
{
    members->copy.size = 0;
    if (!make_room(members, &members->copy, bytes->size))
        return NULL;
    buffer_add_slice(&members->copy, *bytes);
    *bytes = buffer_slice(&members->copy);
    return members->copy.data;
}

/* Adds the opening and a JSON string, and leaves room for a frame. */
static bool add_text(struct line_members *members, struct buffer *to, const char *opening,
                     struct slice text)
{
    if (tokens_may_be_in(members->stream, text)) {
        uint8_t *copy = copy_bytes(members, &text);
        if (!copy)
            return false;
        tokens_hide_in_text(members->stream, copy, text.size);
    }
    if (!make_room(members, to, text_json_size_bound(text, false)))
        return false;
    buffer_add_text(to, opening);
    text_add_json(to, text);
    return true;
}

/* Fields that come with a body */

static void add_url_encoded(struct buffer *to, struct slice text)
{
    static const char digits[] = "0123456789ABCDEF";
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        if (c > ' ' && c < 0x7f && !strchr("%&=+#\"\\", c))
            buffer_add_byte(to, c);
        else
            buffer_add(to, (char[]){'%', digits[c >> 4], digits[c & 15]}, 3);
    }
}

/* Adds name=value&name=value, in up to three times the fields' size. */
static bool add_query(struct line_members *members, struct buffer *to, struct slice fields,
                      void (*add)(struct buffer *, struct slice))
{
    uint8_t *copy = copy_bytes(members, &fields);
    if (!copy || !make_room(members, to, 3 * fields.size))
        return false;
    for (struct cursor from = cursor_of(fields); cursor_left(&from) > 0;) {
        buffer_add_text(to, from.at == copy ? "" : "&");
        struct slice name = cursor_sized(&from);
        struct slice value = cursor_sized(&from);
        tokens_hide_in_value(members->stream, members->blamed, name, copy + (value.data - copy),
                             value.size);
        tokens_hide_in_text(members->stream, copy + (name.data - copy), name.size);
        add(to, name);
        buffer_add_byte(to, '=');
        add(to, value);
    }
    return true;
}

/* What a request's lines share */

static bool add_csv_names(struct line_members *members, const struct csv_dialect *dialect)
{
    if (dialect->header.data)
        return add_text(members, &members->shared, ",\"header\":", dialect->header);
    for (size_t i = 0; i < dialect->column_count; i++)
        if (!add_text(members, &members->shared, i == 0 ? ",\"columns\":[" : ",",
                      slice_of_text(dialect->columns[i])))
            return false;
    buffer_add_byte(&members->shared, ']');
    return true;
}

static bool add_csv_dialect(struct line_members *members, const struct csv_rows *rows)
{
    struct buffer *to = &members->shared;
    struct csv_dialect dialect = csv_rows_dialect(rows);
    const struct csv_delimiter *delimiter = &dialect.delimiter;
    if (!add_text(members, to, ",\"format\":\"csv\",\"csv\":{\"delimiter\":",
                  slice_of_text(delimiter->is_whitespace ? "whitespace" : delimiter->text)) ||
        !add_csv_names(members, &dialect))
        return false;
    if (dialect.decimal != CSV_DECIMAL_AUTO)
        buffer_format(to, ",\"decimal\":\"%s\"",
                      dialect.decimal == CSV_DECIMAL_COMMA ? "comma" : "point");
    if (dialect.row_width > csv_rows_header(rows)->count)
        buffer_format(to, ",\"width\":%zu", dialect.row_width);
    buffer_add_text(to, dialect.has_terminator ? ",\"terminator\":true" : "");
    buffer_add_text(to, dialect.has_row_names ? ",\"row_names\":true}" : "}");
    return true;
}

static bool add_given_fields(struct line_members *members)
{
    struct buffer *to = &members->shared;
    if (!make_room(members, to, 0))
        return false;
    buffer_add_text(to, ",\"fields\":\"");
    if (!add_query(members, to, members->request->given_fields, add_url_encoded))
        return false;
    buffer_add_text(to, members->request->is_unmatched ? "\",\"unmatched\":true" : "\"");
    return true;
}

static bool add_shared(struct line_members *members, const struct sent_event *sent)
{
    const struct decode_request *request = members->request;
    struct buffer *to = &members->shared;
    if (request->key.data && !add_text(members, to, ",\"url_key\":", request->key))
        return false;
    if (request->given_fields.size > 0 && !add_given_fields(members))
        return false;
    if (sent->format == SENT_CSV)
        return add_csv_dialect(members, sent->csv.rows);
    if (sent->format == SENT_JSON && !request->closes)
        return true;
    if (!make_room(members, to, 0))
        return false;
    buffer_add_text(to, sent->format == SENT_JSON    ? ",\"closes\":true"
                        : sent->format == SENT_CHUNK ? ",\"format\":\"chunk\""
                                                     : ",\"format\":\"audio\"");
    return true;
}

bool line_members_share(struct line_members *members, const struct sent_event *sent)
{
    if (!members->has_shared) {
        members->shared.size = 0;
        members->blamed = NULL;
        members->has_shared = add_shared(members, sent);
    }
    return members->has_shared;
}

/* Hiding tokens in a copy of the event */

/* A bad row has no cells, so they are guessed. */
static void hide_in_bad_row(const struct stream *stream, uint8_t *text, size_t size,
                            uint8_t delimiter)
{
    for (size_t start = 0, at = 0; at <= size; at++) {
        if (at < size && text[at] != delimiter && text[at] != '"')
            continue;
        tokens_hide_in_value(stream, NULL, slice_of(text, 0), text + start, at - start);
        start = at + 1;
    }
}

static void hide_in_row(const struct line_members *members, const struct sent_event *sent,
                        uint8_t *copy)
{
    const struct stream *stream = members->stream;
    const struct csv_row *row = sent->csv.row;
    tokens_hide_in_text(stream, copy, sent->bytes.size);
    if (!row->cells)
        hide_in_bad_row(stream, copy, sent->bytes.size, csv_rows_delimiter(sent->csv.rows));
    for (size_t i = 0; row->cells && i < row->count; i++)
        if (slice_contains(sent->bytes, row->cells[i].data))
            tokens_hide_in_value(stream, members->blamed, csv_rows_header(sent->csv.rows)->cells[i],
                                 copy + (row->cells[i].data - sent->bytes.data),
                                 row->cells[i].size);
}

/* Numbers and framing are left alone. */
static void hide_in_chunk(const struct line_members *members, uint8_t *copy, size_t size)
{
    const struct stream *stream = members->stream;
    struct slice text;
    for (struct cursor from = cursor_of(slice_of(copy, size));
         proto_find(&from, CHUNK_SESSION, &text);)
        tokens_hide_in_text(stream, copy + (text.data - copy), text.size);
    for (unsigned list = CHUNK_COLUMNS; list <= CHUNK_CONTEXT; list++) {
        struct cursor chunk = cursor_of(slice_of(copy, size));
        for (struct chunk_column column; chunk_next_column(&chunk, list, &column);) {
            for (struct cursor from = cursor_of(column.message);
                 proto_find(&from, COLUMN_STRINGS, &text);)
                tokens_hide_in_value(stream, members->blamed, column.name,
                                     copy + (text.data - copy), text.size);
            tokens_hide_in_text(stream, copy + (column.name.data - copy), column.name.size);
        }
    }
}

/* Gives the event's bytes, or a copy of them if they may hold a token. */
static bool hide_tokens(struct line_members *members, const struct sent_event *sent,
                        struct slice *bytes)
{
    *bytes = sent->bytes;
    if (!tokens_may_be_in(members->stream, *bytes))
        return true;
    uint8_t *copy = copy_bytes(members, bytes);
    if (!copy)
        return false;
    if (sent->format == SENT_JSON)
        tokens_hide_in_json(members->stream, members->blamed, copy, bytes->size);
    else if (sent->format == SENT_CSV)
        hide_in_row(members, sent, copy);
    else
        hide_in_chunk(members, copy, bytes->size);
    return true;
}

/* Audio */

static bool add_audio_notes(struct line_members *members, const struct sent_audio *audio)
{
    struct buffer *to = &members->own;
    if (!add_text(members, to, ",\"content_type\":", audio->content_type))
        return false;
    buffer_add_text(to, audio->ends ? ",\"end\":true,\"query\":\"" : ",\"query\":\"");
    if (!add_query(members, to, audio->fields, add_url_encoded))
        return false;
    buffer_add_byte(to, '"');
    return true;
}

/* In place of the samples, a rejected line has their size, the key and the fields. */
static bool describe_audio(struct line_members *members, const struct sent_event *sent)
{
    struct buffer *to = &members->raw;
    struct slice key = members->request->key;
    if (!make_room(members, to, key.size))
        return false;
    buffer_format(to, "%zu bytes of audio for ", sent->bytes.size);
    buffer_add_slice(to, key);
    tokens_hide_in_text(members->stream, to->data + to->size - key.size, key.size);
    buffer_add_text(to, sent->audio.fields.size > 0 ? "?" : "");
    return add_query(members, to, sent->audio.fields, buffer_add_slice);
}

/* An event's own members */

static bool add_bytes(struct line_members *members, const char *opening, struct slice bytes)
{
    if (!make_room(members, &members->own, base64_size(bytes.size)))
        return false;
    add_base64(&members->own, opening, bytes);
    return true;
}

static bool add_omitted(struct line_members *members, const char *what)
{
    return add_text(members, &members->own, ",\"omitted\":", slice_of_text(what));
}

static bool add_marks(struct line_members *members, const struct sent_event *sent)
{
    if (sent->format != SENT_CSV || sent->csv.marks_seen == 0)
        return true;
    if (!make_room(members, &members->own, 0))
        return false;
    buffer_add_text(&members->own, ",\"marks_seen\":");
    buffer_commit(&members->own,
                  text_put_number(buffer_reserve(&members->own, 20), sent->csv.marks_seen));
    return true;
}

static bool add_raw(struct line_members *members, struct slice raw)
{
    if (!make_room(members, &members->own, line_raw_size_bound(raw)))
        return false;
    line_add_raw(&members->own, raw);
    return true;
}

/* A flat event is strict, and on one line. */
static bool is_flat(const struct sent_event *sent, struct slice bytes)
{
    return sent->json.index && sent->json.index->is_flat && bytes.data == sent->bytes.data;
}

static bool is_strict(const struct sent_event *sent, struct slice bytes)
{
    return sent->json.index && bytes.data == sent->bytes.data
               ? json_is_strict_event(sent->json.index)
               : json_is_strict_object(bytes);
}

/* In strict JSON a line break can stand only between tokens. It becomes a space. */
static bool join_lines(struct line_members *members, struct slice *event)
{
    if (!memchr(event->data, '\n', event->size) && !memchr(event->data, '\r', event->size))
        return true;
    uint8_t *copy = members->copy.data;
    if (event->data != copy && !(copy = copy_bytes(members, event)))
        return false;
    for (size_t i = 0; i < event->size; i++)
        if (copy[i] == '\n' || copy[i] == '\r')
            copy[i] = ' ';
    return true;
}

bool line_members_for_archive(struct line_members *members, const struct sent_event *sent,
                              struct slice *own)
{
    members->own.size = 0;
    members->blamed = NULL;
    bool is_added;
    if (sent->format == SENT_AUDIO)
        is_added = add_audio_notes(members, &sent->audio) &&
                   add_bytes(members, ",\"audio\":", sent->bytes);
    else if (!hide_tokens(members, sent, own))
        return false;
    else if (sent->format == SENT_JSON && is_flat(sent, *own))
        return true;
    else if (sent->format == SENT_JSON && is_strict(sent, *own))
        return join_lines(members, own);
    else if (sent->format == SENT_CHUNK)
        is_added = add_bytes(members, ",\"chunk\":", *own);
    else
        is_added = add_marks(members, sent) && add_raw(members, *own);
    *own = buffer_slice(&members->own);
    return is_added;
}

/* `raw` is the Chunk in print, unless it is large: then it stays the bytes, or if they hold audio,
 * becomes their size. */
static bool describe_chunk(struct line_members *members, struct slice *raw)
{
    struct chunk chunk;
    bool is_read = chunk_read(*raw, &chunk);
    assert(is_read);
    bool has_audio = chunk_has_audio(&chunk);
    if (raw->size <= CHUNK_PRINTED_MAX &&
        make_room(members, &members->raw, chunk_print_bound(&chunk))) {
        chunk_print(&members->raw, &chunk);
    } else if (!has_audio) {
        return true;
    } else if (make_room(members, &members->raw, 0)) {
        buffer_format(&members->raw, "%zu bytes of a Chunk with audio", raw->size);
    } else {
        return false;
    }
    *raw = buffer_slice(&members->raw);
    return has_audio ? add_omitted(members, "audio")
                     : add_bytes(members, ",\"chunk\":", chunk.message);
}

bool line_members_for_rejection(struct line_members *members, const struct sent_event *sent,
                                const char *field, struct slice *own, struct slice *raw)
{
    members->own.size = members->raw.size = 0;
    members->blamed = field;
    bool is_added;
    if (sent->format == SENT_AUDIO) {
        is_added = add_audio_notes(members, &sent->audio) && add_omitted(members, "audio") &&
                   describe_audio(members, sent);
        *raw = buffer_slice(&members->raw);
    } else if (!hide_tokens(members, sent, raw)) {
        return false;
    } else if (sent->format == SENT_CHUNK) {
        is_added = describe_chunk(members, raw);
    } else if (sent->format == SENT_CSV) {
        is_added = add_marks(members, sent);
    } else {
        is_added = !sent->json.is_cut || add_omitted(members, "rest");
    }
    *own = buffer_slice(&members->own);
    return is_added;
}
