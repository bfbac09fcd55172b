#include "source/http/parser.h"

static void skip(struct slice *input, size_t size)
{
    *input = slice_of(input->data + size, input->size - size);
}

/* Keeps the first reason, which is the most exact. */
static enum http_step fail(struct http_parser *parser, int status, const char *reason)
{
    if (!parser->error_status) {
        parser->error_status = status;
        parser->error_reason = reason;
    }
    return HTTP_STEP_ERROR;
}

/* llhttp's callbacks. It is given a head in one piece, so each span comes whole. */

static struct http_parser *parser_of(llhttp_t *llhttp)
{
    return CONTAINER_OF(llhttp, struct http_parser, llhttp);
}

static int on_url(llhttp_t *llhttp, const char *at, size_t size)
{
    parser_of(llhttp)->head.target = slice_of(at, size);
    return HPE_OK;
}

static int on_header_field(llhttp_t *llhttp, const char *at, size_t size)
{
    parser_of(llhttp)->name = slice_of(at, size);
    return HPE_OK;
}

static void take_header(struct http_parser *parser, struct slice name, struct slice value)
{
    struct http_head *head = &parser->head;
    if (name.size == 0 || name.data[name.size - 1] == ' ' || name.data[name.size] != ':') {
        fail(parser, 400, "a header's name is not followed by a colon");
    } else if (slice_is_caseless(name, "content-encoding")) {
        if (head->content_encoding.data)
            fail(parser, 415, "there is more than one Content-Encoding");
        head->content_encoding = value;
    } else if (slice_is_caseless(name, "transfer-encoding")) {
        if (head->is_chunked || !slice_is_caseless(value, "chunked"))
            fail(parser, 400, "Transfer-Encoding can only be chunked");
        head->is_chunked = true;
    } else if (slice_is_caseless(name, "host")) {
        head->host = value;
    } else if (slice_is_caseless(name, "content-type")) {
        head->content_type = value;
    } else if (slice_is_caseless(name, "accept")) {
        head->accept = value;
    } else if (slice_is_caseless(name, "expect")) {
        head->expects_continue = slice_is_caseless(value, "100-continue");
    } else if (slice_is_caseless(name, "idempotency-key")) {
        if (head->idempotency_key.data)
            fail(parser, 400, "there is more than one Idempotency-Key");
        head->idempotency_key = value;
    } else if (slice_is_caseless(name, "authorization")) {
        if (head->authorization.data)
            fail(parser, 400, "there is more than one Authorization");
        head->authorization = value;
    } else if (slice_is_caseless(name, "origin")) {
        if (head->origin.data)
            fail(parser, 400, "there is more than one Origin");
        head->origin = value;
    } else if (slice_is_caseless(name, "access-control-request-headers")) {
        head->preflight_names = value;
    }
}

static int on_header_value(llhttp_t *llhttp, const char *at, size_t size)
{
    struct http_parser *parser = parser_of(llhttp);
    while (size > 0 && (at[size - 1] == ' ' || at[size - 1] == '\t'))
        size--;
    /* Trailers come here too, and mean nothing. */
    if (parser->state == PARSER_IN_HEAD)
        take_header(parser, parser->name, slice_of(at, size));
    return HPE_OK;
}

static int on_headers_complete(llhttp_t *llhttp)
{
    struct http_parser *parser = parser_of(llhttp);
    struct http_head *head = &parser->head;
    head->method = llhttp->method;
    head->is_http_1_0 = llhttp->http_minor == 0;
    head->keeps_alive = llhttp_should_keep_alive(llhttp);
    head->expects_continue = head->expects_continue && !head->is_http_1_0;
    head->content_length = parser->remaining = llhttp->content_length;
    parser->state = head->is_chunked ? PARSER_IN_CHUNKS : PARSER_IN_BODY;

    if (llhttp->http_major != 1)
        fail(parser, 400, "only HTTP/1.1 and HTTP/1.0 are spoken here");
    if (head->is_chunked != ((llhttp->flags & F_CHUNKED) != 0) ||
        (head->is_chunked && head->is_http_1_0))
        fail(parser, 400, "Transfer-Encoding can only be chunked, in HTTP/1.1");
    /* An offer to change protocols is declined by carrying on. */
    llhttp->upgrade = 0;
    return HPE_OK;
}

static int on_body(llhttp_t *llhttp, const char *at, size_t size)
{
    if (size == 0)
        return HPE_OK;
    parser_of(llhttp)->piece = slice_of(at, size);
    return HPE_PAUSED;
}

static int on_message_complete(llhttp_t *llhttp)
{
    parser_of(llhttp)->state = PARSER_IN_BODY;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_url,
    .on_header_field = on_header_field,
    .on_header_value = on_header_value,
    .on_headers_complete = on_headers_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

/* Runs llhttp until it pauses or the input ends. */
static bool execute(struct http_parser *parser, struct slice *input)
{
    llhttp_t *llhttp = &parser->llhttp;
    llhttp_errno_t status = llhttp_execute(llhttp, (const char *)input->data, input->size);
    if (status == HPE_OK) {
        skip(input, input->size);
    } else if (status == HPE_PAUSED) {
        skip(input, (size_t)(llhttp_get_error_pos(llhttp) - (const char *)input->data));
        llhttp_resume(llhttp);
    } else {
        fail(parser, 400, llhttp_get_error_reason(llhttp));
    }
    return !parser->error_status;
}

/* Judges two neighbouring bytes outside a body, for what llhttp 8.1 would let through. */
static bool check_pair(struct http_parser *parser, uint8_t first, uint8_t second)
{
    if ((first == '\r') != (second == '\n'))
        fail(parser, 400, "a line does not end with CR LF");
    else if (first == '\n' && (second == ' ' || second == '\t'))
        fail(parser, 400, "a header is folded over two lines");
    else if (first == '\n' && second == ':')
        fail(parser, 400, "a header has no name");
    return !parser->error_status;
}

/* Checks the lines that have arrived since last time. Returns the head's size, or 0. */
static size_t find_head(struct http_parser *parser, struct slice input)
{
    const uint8_t *start = input.data;
    const uint8_t *end = start + MIN(input.size, HTTP_HEAD_MAX);
    const uint8_t *at = start + parser->checked;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++) {
        if (!check_pair(parser, at[-1], '\n'))
            return 0;
        /* In bounds: the input starts with a message, and a CR comes after that. */
        if (at[-2] == '\n')
            return (size_t)(at + 1 - start);
        if (at + 1 < end && !check_pair(parser, '\n', at[1]))
            return 0;
    }
    /* The last byte is seen again, with the one that follows it. */
    parser->checked = (size_t)(end - start) - 1;
    if (input.size >= HTTP_HEAD_MAX)
        fail(parser, 431, "the request line and headers are larger than 16KiB");
    return 0;
}

static enum http_step next_in_head(struct http_parser *parser, struct slice *input)
{
    /* Some clients send a blank line after a body. */
    while (input->size >= 2 && memcmp(input->data, "\r\n", 2) == 0)
        skip(input, 2);
    if (input->size == 0 || slice_is(*input, "\r"))
        return HTTP_STEP_MORE;
    /* Another protocol, such as TLS, might never send a blank line. */
    if (input->data[0] < 'A' || input->data[0] > 'Z')
        return fail(parser, 400, "this port speaks plain HTTP, and that is not a request");

    struct slice head = slice_of(input->data, find_head(parser, *input));
    if (head.size == 0)
        return parser->error_status ? HTTP_STEP_ERROR : HTTP_STEP_MORE;
    skip(input, head.size);
    parser->head = (struct http_head){0};
    parser->checked = 0;
    parser->last_byte = '\n';
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &callbacks);
    if (!execute(parser, &head) || head.size > 0 || parser->state == PARSER_IN_HEAD)
        return fail(parser, 400, "this is not an HTTP/1.1 request");
    return HTTP_STEP_HEAD;
}

static enum http_step next_in_body(struct http_parser *parser, struct slice *input)
{
    if (parser->remaining == 0) {
        parser->state = PARSER_IN_HEAD;
        parser->checked = 0;
        return HTTP_STEP_END;
    }
    parser->piece = slice_of(input->data, MIN(input->size, parser->remaining));
    parser->remaining -= parser->piece.size;
    skip(input, parser->piece.size);
    return parser->piece.size > 0 ? HTTP_STEP_BODY : HTTP_STEP_MORE;
}

/* Chunk sizes, their extensions and trailers are held to the rules of a head. */
static bool check_framing(struct http_parser *parser, struct slice framing)
{
    for (size_t i = 0; i < framing.size; i++) {
        if (!check_pair(parser, parser->last_byte, framing.data[i]))
            return false;
        parser->last_byte = framing.data[i];
    }
    parser->checked += framing.size;
    if (parser->checked > HTTP_HEAD_MAX)
        fail(parser, 431, "a chunk's extensions, or the trailers, are larger than 16KiB");
    return !parser->error_status;
}

static enum http_step next_in_chunks(struct http_parser *parser, struct slice *input)
{
    if (input->size == 0)
        return HTTP_STEP_MORE;
    const uint8_t *start = input->data;
    parser->piece = slice_of(NULL, 0);
    if (!execute(parser, input))
        return HTTP_STEP_ERROR;
    const uint8_t *framing_end = parser->piece.data ? parser->piece.data : input->data;
    if (!check_framing(parser, slice_between(start, framing_end)))
        return HTTP_STEP_ERROR;
    if (parser->piece.data) {
        parser->checked = 0;
        parser->last_byte = 0;
        return HTTP_STEP_BODY;
    }
    return parser->state == PARSER_IN_CHUNKS ? HTTP_STEP_MORE : next_in_body(parser, input);
}

enum http_step http_parser_next(struct http_parser *parser, struct slice *input)
{
    if (parser->error_status)
        return HTTP_STEP_ERROR;
    if (parser->state == PARSER_IN_HEAD)
        return next_in_head(parser, input);
    if (parser->state == PARSER_IN_BODY)
        return next_in_body(parser, input);
    return next_in_chunks(parser, input);
}
