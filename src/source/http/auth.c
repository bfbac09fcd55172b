#include "source/http/auth.h"

#include <limits.h>
#include <unistd.h>

#include "net/tokens.h"
#include "source/http/credential.h"
#include "source/http/host.h"
#include "util/text.h"

static bool is_addressed(const struct stream *stream, struct addressee addressee)
{
    if (addressee.kind == ADDRESSEE_BY_PATH)
        return access_find_route(&stream->access, addressee.text) != NULL;
    return addressee.kind == ADDRESSEE_BY_NAME && slice_is(addressee.text, stream->name);
}

bool addressee_exists(struct addressee addressee, const struct config *config)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (is_addressed(config->streams[i], addressee))
            return true;
    return false;
}

static bool refuse_origin(struct exchange *exchange, struct slice origin, const char *advice)
{
    exchange->origin_size = 0;
    return exchange_fail(exchange, 403, "requests from the origin \"%s\" are not allowed%s",
                         text_excerpt(origin).text, advice);
}

static bool refuse_unlisted(struct exchange *exchange, struct slice origin)
{
    return refuse_origin(exchange, origin, "; it is not in the stream's `origins`");
}

static bool refuse_token(struct exchange *exchange, struct slice token, const char *list)
{
    if (token.size > 0)
        return exchange_fail(exchange, 401, "the token is not in %s", list);
    return exchange_fail(
        exchange, 401,
        "send one of %s: as a Bearer token, as the Basic user name, or as ?token=", list);
}

bool auth_check_origin(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee)
{
    struct slice origin = request->head->origin;
    if (!origin.data)
        return true;
    const struct config *config = exchange->decoders->config;
    bool any_will_do = !addressee_exists(addressee, config);
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        if ((any_will_do || is_addressed(stream, addressee)) &&
            cors_allows(&stream->access.origins, origin)) {
            slice_put(exchange->origin, origin);
            exchange->origin_size = origin.size;
            return true;
        }
    }
    return refuse_unlisted(exchange, origin);
}

/* Asks every addressed stream, so that the time taken does not tell which one it was. */
static const struct stream *find_by_token(const struct config *config, struct addressee addressee,
                                          struct slice token)
{
    const struct stream *found = NULL;
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        if (is_addressed(stream, addressee) && tokens_admit(&stream->access.tokens, token))
            found = stream;
    }
    return found;
}

bool auth_check_sender(struct exchange *exchange, const struct http_request *request,
                       struct addressee addressee)
{
    struct credential credential;
    struct slice token =
        credential_read(&credential, request->head->authorization, request->url.query);
    const struct stream *stream = find_by_token(exchange->decoders->config, addressee, token);
    if (!stream)
        return refuse_token(exchange, token, "the stream's `tokens`");
    /* The origin may have been allowed for the sake of another stream with the same path. */
    struct slice origin = request->head->origin;
    if (origin.data && !cors_allows(&stream->access.origins, origin))
        return refuse_unlisted(exchange, origin);
    exchange->events.stream_decoders =
        decoder_set_find(exchange->decoders, slice_of_text(stream->name));
    return true;
}

/* Any web page can make its visitor's browser post to loopback. */
bool auth_check_admin_origin(struct exchange *exchange, const struct http_request *request)
{
    const struct http_head *head = request->head;
    return !head->origin.data || head->method != HTTP_POST ||
           refuse_origin(exchange, head->origin, "");
}

/* A web page can point its own name at loopback, and the browser then lets it read the replies. */
bool auth_check_admin_host(struct exchange *exchange, const struct http_request *request)
{
    struct slice host = request->head->host;
    if (!host.data || exchange->decoders->config->admin_tokens.count > 0)
        return true;
    char own_name[HOST_NAME_MAX + 1] = "";
    gethostname(own_name, sizeof own_name);
    if (host_is_local(host, own_name))
        return true;
    return exchange_fail(
        exchange, 403,
        "the Host \"%s\" is not an IP address, localhost or this machine's name; setting "
        "`admin_tokens` lifts this rule",
        text_excerpt(host).text);
}

bool auth_check_admin_token(struct exchange *exchange, const struct http_request *request)
{
    struct credential credential;
    struct slice token =
        credential_read(&credential, request->head->authorization, request->url.query);
    return tokens_admit(&exchange->decoders->config->admin_tokens, token) ||
           refuse_token(exchange, token, "the `admin_tokens`");
}
