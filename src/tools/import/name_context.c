#include "tools/import/name_context.h"

#include <inttypes.h>

#include "entry/line.h"
#include "schema/base64.h"
#include "schema/row.h"
#include "tools/import/batch_events.h"
#include "tools/import/name_fields.h"
#include "util/files.h"

#define OPENING ",\"name_fields\":\""

void name_context_clear(struct name_context *context)
{
    context->row.size = context->member.size = 0;
    context->is_skipped = false;
}

void name_context_release(struct name_context *context)
{
    buffer_free(&context->row);
    buffer_free(&context->member);
    buffer_free(&context->merged);
}

static void make_member(struct name_context *context, const char *pattern, struct slice stem)
{
    struct buffer both = {0};
    buffer_add(&both, pattern, strlen(pattern) + 1);
    buffer_add_slice(&both, stem);
    buffer_add_text(&context->member, OPENING);
    base64_encode(&context->member, buffer_slice(&both));
    buffer_add_byte(&context->member, '"');
    buffer_free(&both);
}

/* The values are decoded as the context of a close request is. That needs a key, and any valid one
 * will do. */
bool name_context_decode(struct name_context *context, struct decoder *decoder,
                         struct decode_request request, const char *pattern, struct slice stem,
                         struct batch *batch, struct error *error)
{
    const struct stream *stream = decoder->stream;
    const struct bound *bound = stream->key.min.is_set ? &stream->key.min : &stream->key.max;
    struct path key = path_format("%" PRId64, bound->is_set ? bound->integer : INT64_MAX);
    request.key = slice_of_text(key.text);
    request.closes = true;
    name_context_clear(context);

    struct buffer text = {0};
    bool ok = name_fields_add_event(&text, stem, pattern, stream, error);
    request.body = buffer_slice(&text);
    ok = ok && decode_json(decoder, &request, batch, error) == DECODE_DONE;
    buffer_free(&text);
    if (!ok || batch->counts.rejected > 0)
        return ok;
    make_member(context, pattern, stem);
    context->is_skipped = batch->counts.skipped > 0;
    if (!context->is_skipped)
        buffer_add_slice(&context->row, batch_first_event(batch).context);
    return true;
}

bool name_context_decode_member(struct name_context *context, struct decoder *decoder,
                                struct decode_request request, struct slice member,
                                struct batch *batch, struct error *error)
{
    struct slice encoded =
        slice_of(member.data + strlen(OPENING), member.size - strlen(OPENING) - 1);
    struct buffer both = {0};
    size_t size = base64_decoded_size(encoded);
    const uint8_t *zero =
        base64_decode(encoded, buffer_reserve(&both, size + 1)) ? memchr(both.data, 0, size) : NULL;
    bool ok = zero ? name_context_decode(context, decoder, request, (const char *)both.data,
                                         slice_between(zero + 1, both.data + size), batch, error)
                   : error_set(error, "name_fields is not as an import writes it");
    buffer_free(&both);
    return ok;
}

struct slice name_context_find_member(struct slice line)
{
    struct slice none = slice_of_text("");
    if (line.size < strlen(OPENING) + 2 || memcmp(line.data + line.size - 2, "\"}", 2) != 0)
        return none;
    const uint8_t *quote = memrchr(line.data, '"', line.size - 2);
    if (!quote || (size_t)(quote + 1 - line.data) < strlen(OPENING))
        return none;
    struct slice member = slice_between(quote + 1 - strlen(OPENING), line.data + line.size - 1);
    return slice_starts_with(member, OPENING) ? member : none;
}

/* An event that only ends its session gets none, since context would open a session just to end
 * it. */
void name_context_apply(struct name_context *context, const struct stream *stream,
                        struct event *event)
{
    struct slice named = buffer_slice(&context->row);
    struct slice own = event->context;
    if (named.size == 0 || own.size + event->step_count + event->samples.size == 0)
        return;
    const uint8_t *named_at = named.data;
    const uint8_t *own_at = own.data;
    context->merged.size = 0;
    for (size_t i = 0; i < stream->context_count; i++) {
        struct slice first = row_take_context_cell(&named_at, named.data + named.size);
        struct slice second = row_take_context_cell(&own_at, own.data + own.size);
        row_add_context_cell(&context->merged, first.data ? first : second);
    }
    event->context = buffer_slice(&context->merged);
}

void name_context_add_lines(const struct name_context *context, struct buffer *to,
                            struct slice lines)
{
    for (const uint8_t *at = lines.data, *end = at + lines.size; at < end;) {
        const uint8_t *line_break = memchr(at, '\n', (size_t)(end - at));
        buffer_add_slice(to, slice_between(at, line_break - 1));
        buffer_add_slice(to, buffer_slice(&context->member));
        line_end(to);
        at = line_break + 1;
    }
}
