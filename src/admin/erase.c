#include "admin/erase.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "admin/waiting.h"

struct folder_id folder_id_of(const char *path)
{
    struct folder_id id = {"none"};
    struct stat status;
    if (stat(path, &status) == 0)
        snprintf(id.text, sizeof id.text, "%ju-%ju", (uintmax_t)status.st_dev,
                 (uintmax_t)status.st_ino);
    return id;
}

static const char *stream_of(const struct exchange *exchange)
{
    return exchange->events.stream_decoders->stream->name;
}

static uint64_t erased_so_far(const struct exchange *exchange)
{
    return metrics_of_stream(exchange->decoders->metrics, stream_of(exchange))->sessions_erased;
}

static void answer_erase(struct connection_request *request)
{
    struct exchange *exchange = CONTAINER_OF(request, struct exchange, request);
    if (!waiting_end(exchange))
        return;
    /* With Kafka this node may own no partition, and so apply no entry. */
    metrics_forget_samples(exchange->decoders->metrics, slice_of_text(stream_of(exchange)));
    struct buffer *body = exchange_reply_body(exchange);
    buffer_format(body, "{\"status\": \"erased\", \"rejected_until_ms\": %" PRId64,
                  request->ingest.submission.rejected_until_ms);
    if (!exchange->decoders->config->kafka.brokers)
        buffer_format(body, ", \"sessions\": %" PRIu64,
                      erased_so_far(exchange) - exchange->erased_before);
    buffer_add_text(body, "}\n");
    exchange_reply(exchange, 200, CONTENT_JSON);
}

static bool read_hash(struct slice line, struct id *hash)
{
    static const char digits[16] = "0123456789abcdef";
    *hash = (struct id){0};
    if (line.size != 2 * sizeof hash->bytes)
        return false;
    for (size_t i = 0; i < line.size; i++) {
        const char *digit = memchr(digits, line.data[i], sizeof digits);
        if (!digit)
            return false;
        hash->bytes[i / 2] = (uint8_t)(hash->bytes[i / 2] << 4 | (digit - digits));
    }
    return true;
}

/* Returns the number of the first line that is no hash, or 0. */
static size_t add_hashes(struct buffer *entry, struct slice body)
{
    const uint8_t *end = body.data + body.size;
    size_t number = 1;
    for (const uint8_t *at = body.data; at < end; at += ERASE_LINE_BYTES, number++) {
        const uint8_t *line_end = memchr(at, '\n', (size_t)(end - at));
        struct id hash;
        if (!read_hash(slice_between(at, line_end ? line_end : end), &hash))
            return number;
        entry_add_erased_key(entry, hash);
    }
    return 0;
}

static void take_hashes(struct exchange *exchange, struct slice body)
{
    struct buffer entry = {0};
    entry_begin_erase(&entry, stream_of(exchange));
    size_t bad_line = add_hashes(&entry, body);
    if (bad_line > 0) {
        buffer_free(&entry);
        exchange_fail(exchange, 400,
                      "line %zu: expected the hash of a key, as %zu lower-case hex digits; `seqd "
                      "erase` takes the keys themselves",
                      bad_line, 2 * sizeof(struct id));
        return;
    }
    exchange->erased_before = erased_so_far(exchange);
    waiting_submit(exchange, stream_of(exchange), entry, answer_erase);
}

/* Each of these replies if it fails. */

static bool check_folder(struct exchange *exchange, const char *key, const char *path,
                         struct slice id)
{
    return slice_is(id, folder_id_of(path).text) ||
           exchange_fail(exchange, 409, "this server has another %s, which it calls %s", key, path);
}

static bool read_parameter(struct exchange *exchange, struct slice name, struct slice value,
                           bool *is_dry_run)
{
    const struct config *config = exchange->decoders->config;
    if (slice_is(name, "stream"))
        return waiting_read_stream(exchange, value, "erase from",
                                   &exchange->events.stream_decoders);
    if (slice_is(name, "data_dir"))
        return check_folder(exchange, "data_dir", config->data_dir, value);
    if (slice_is(name, "output_dir"))
        return check_folder(exchange, "output_dir", config->output_dir, value);
    if (slice_is(name, "dry_run")) {
        *is_dry_run = slice_is(value, "true");
        return *is_dry_run || exchange_fail(exchange, 400, "dry_run: expected true, got \"%s\"",
                                            url_excerpt(value).text);
    }
    if (slice_is(name, "token") || name.size + value.size == 0)
        return true;
    return exchange_fail(exchange, 400,
                         "the query parameter \"%s\" is unknown; this route takes stream, "
                         "data_dir, output_dir, dry_run and token",
                         url_excerpt(name).text);
}

/* An operator's connection has no memory budget, so the head must show that the body is small. */
static bool check_size(struct exchange *exchange, const struct http_head *head)
{
    if (head->is_chunked || head->content_encoding.data)
        return exchange_fail(exchange, 400,
                             "this route takes a body with a Content-Length, and not compressed");
    if (head->content_length == 0)
        return exchange_fail(exchange, 400, "the body is empty; expected the hashes of keys");
    return head->content_length <= ERASE_KEYS_MAX * ERASE_LINE_BYTES ||
           exchange_fail(exchange, 413, "one request may erase at most %d keys", ERASE_KEYS_MAX);
}

void route_erase(struct exchange *exchange, const struct http_request *request)
{
    bool is_dry_run = false;
    struct slice query = request->url.query;
    exchange->events.stream_decoders = NULL;
    for (struct slice name, value; url_next_parameter(&query, &name, &value);)
        if (!read_parameter(exchange, name, value, &is_dry_run))
            return;
    if (!exchange->events.stream_decoders) {
        exchange_fail(exchange, 400, "the query parameter \"stream\" is missing");
    } else if (is_dry_run) {
        buffer_add_text(exchange_reply_body(exchange), "{\"status\": \"checked\"}\n");
        exchange_reply(exchange, 200, CONTENT_JSON);
    } else if (check_size(exchange, request->head)) {
        exchange->take_body = take_hashes;
    }
}
