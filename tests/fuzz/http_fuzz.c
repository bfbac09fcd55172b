/* The input is what a connection receives. However it is split, it gives the same requests. */
#include "fuzz.h"
#include "net/tokens.h"
#include "source/http/cors.h"
#include "source/http/credential.h"
#include "source/http/parser.h"
#include "source/http/url.h"
#include "util/alloc.h"
#include "util/checksum.h"

struct reading {
    struct http_parser parser;
    struct buffer seen;
    size_t whole_size; /* of `seen` after the last request that ended */
};

static void read_url(struct slice target, struct buffer *seen)
{
    struct url url = url_split(target);
    struct slice value, captures[URL_CAPTURES_MAX];
    if (url_find_parameter(url.query, "atomic", &value))
        buffer_add_sized(seen, value);
    if (!url_match(url.path, "/v1/streams/*/sessions/*/events", captures))
        return;
    uint8_t key[8];
    size_t size;
    if (url_decode(captures[1], key, sizeof key, &size) == URL_DECODED) {
        assert(size <= captures[1].size);
        buffer_add_sized(seen, slice_of(key, size));
    }
}

static size_t count_byte(struct slice text, uint8_t byte)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == byte;
    return count;
}

/* Only the listed token gets in, and nothing that is echoed adds a line to the reply. */
static void read_access(const struct http_head *head, struct buffer *seen)
{
    char token[] = "secret", any[] = ACCESS_ANY_ORIGIN;
    struct credential credential;
    struct slice given =
        credential_read(&credential, head->authorization, url_split(head->target).query);
    assert(tokens_admit(&(struct names){(char *[]){token}, 1}, given) == slice_is(given, token));
    buffer_add_sized(seen, given);

    if (!cors_allows(&(struct names){(char *[]){any}, 1}, head->origin))
        return;
    struct buffer headers = {0};
    cors_add_headers(&headers, head->origin);
    assert(count_byte(buffer_slice(&headers), '\n') == 4);
    cors_add_preflight_headers(&headers, head->preflight_names);
    assert(count_byte(buffer_slice(&headers), '\n') <= 7);
    buffer_add_sized(seen, buffer_slice(&headers));
    buffer_free(&headers);
}

static void read_head(const struct http_head *head, struct buffer *seen)
{
    assert(!head->is_chunked || head->content_length == 0);
    buffer_format(seen, "%d %d %d %d", head->method, head->keeps_alive, head->expects_continue,
                  head->is_chunked);
    buffer_add_sized(seen, head->target);
    buffer_add_sized(seen, head->content_encoding);
    buffer_add_sized(seen, head->idempotency_key);
    buffer_add_sized(seen, head->origin);
    read_url(head->target, seen);
    read_access(head, seen);
}

/* Returns how many of the bytes were taken. They are a copy, so that ASan knows their bounds. */
static size_t offer(struct reading *reading, struct slice bytes)
{
    uint8_t *copy = alloc_bytes(bytes.size);
    struct slice input = slice_between(copy, slice_put(copy, bytes));
    enum http_step step;
    while ((step = http_parser_next(&reading->parser, &input)) != HTTP_STEP_MORE &&
           step != HTTP_STEP_ERROR) {
        if (step == HTTP_STEP_HEAD)
            read_head(&reading->parser.head, &reading->seen);
        else if (step == HTTP_STEP_BODY)
            buffer_add_slice(&reading->seen, reading->parser.piece);
        else
            reading->whole_size = reading->seen.size;
    }
    assert(step == HTTP_STEP_MORE ? input.size < HTTP_HEAD_MAX : !!reading->parser.error_reason);
    free(copy);
    return bytes.size - input.size;
}

static void read_in_pieces(struct reading *reading, struct slice input, size_t piece_max)
{
    uint32_t random = checksum_add(0, input);
    for (size_t start = 0, end = 0; end < input.size && !reading->parser.error_status;) {
        random = random * 1664525 + 1013904223;
        size_t piece = piece_max ? 1 + (random >> 16) % piece_max : input.size;
        end = MIN(end + piece, input.size);
        start += offer(reading, slice_of(input.data + start, end - start));
    }
    if (reading->parser.error_status)
        reading->seen.size = reading->whole_size;
}

void fuzz(struct slice input)
{
    struct reading whole = {0};
    read_in_pieces(&whole, input, 0);
    for (size_t piece_max = 1; piece_max <= 64; piece_max *= 8) {
        struct reading split = {0};
        read_in_pieces(&split, input, piece_max);
        assert(!split.parser.error_status == !whole.parser.error_status);
        assert(split.whole_size == whole.whole_size);
        assert(slice_equal(buffer_slice(&split.seen), buffer_slice(&whole.seen)));
        buffer_free(&split.seen);
    }
    buffer_free(&whole.seen);
}
