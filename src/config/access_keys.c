#include "config/access_keys.h"

#include <ctype.h>

#include "config/address.h"
#include "config/kafka_keys.h"
#include "config/mqtt_keys.h"
#include "schema/path.h"
#include "util/alloc.h"

static bool is_visible_ascii(const char *text)
{
    for (; *text; text++)
        if (*text <= ' ' || *text > '~')
            return false;
    return true;
}

bool read_tokens(struct setting setting, struct error *error)
{
    struct names *tokens = setting.field;
    if (!keys_copy_values(setting.node, &tokens->items, &tokens->count, error))
        return false;
    for (size_t i = 0; i < tokens->count; i++) {
        const char *token = tokens->items[i];
        if (!token[0] || strlen(token) > ACCESS_TOKEN_MAX || !is_visible_ascii(token))
            return node_fail(keys_value(setting.node, i), error,
                             "a token has 1 to %d ASCII characters, and no spaces",
                             ACCESS_TOKEN_MAX);
    }
    return true;
}

/* As a browser writes it: scheme, host and port in lower case, without the scheme's own port. */
static bool normalise_origin(char *origin)
{
    size_t size = strlen(origin);
    for (size_t i = 0; i < size; i++)
        origin[i] = (char)tolower((unsigned char)origin[i]);
    if (size > 0 && origin[size - 1] == '/')
        origin[size - 1] = '\0';
    char *port = strrchr(origin, ':');
    if (port && ((strncmp(origin, "https:", 6) == 0 && strcmp(port, ":443") == 0) ||
                 (strncmp(origin, "http:", 5) == 0 && strcmp(port, ":80") == 0)))
        *port = '\0';
    const char *host = strstr(origin, "://");
    return host && host > origin && host[3] && !strpbrk(host + 3, "/*?#") &&
           is_visible_ascii(origin);
}

bool read_origins(struct setting setting, struct error *error)
{
    struct names *origins = setting.field;
    if (!keys_copy_values(setting.node, &origins->items, &origins->count, error))
        return false;
    for (size_t i = 0; i < origins->count; i++)
        if (strcmp(origins->items[i], ACCESS_ANY_ORIGIN) != 0 &&
            !normalise_origin(origins->items[i]))
            return node_expected(keys_value(setting.node, i),
                                 "an origin such as https://shop.example, with no path; or \"*\"",
                                 error);
    return true;
}

static bool read_path(struct setting setting, struct error *error)
{
    if (!read_text(setting, error))
        return false;
    const char *path = setting.node->text;
    if (path[0] != '/' || strpbrk(path, "?#*") || !is_visible_ascii(path))
        return node_expected(setting.node, "a path such as /v1/batch", error);
    bool is_ours = strncmp(path, "/v1/streams/", strlen("/v1/streams/")) == 0 ||
                   strcmp(path, "/healthz") == 0 || strcmp(path, "/readyz") == 0;
    return !is_ours ||
           node_fail(setting.node, error, "seqd serves that path itself; choose another");
}

/* The token is blanked where it stands in the body, so that it is never kept. */
static bool check_token_at(struct setting setting, struct error *error)
{
    struct field_path path;
    path_parse(slice_of_text(setting.node->text), &path, error);
    return path_count_steps(&path, PATH_JSON) + path_count_steps(&path, PATH_BASE64) == 0 ||
           node_fail(setting.node, error, "a token cannot be inside JSON text or base64");
}

static const char *const methods[] = {"POST", "GET", NULL};
static const char *const method_aliases[] = {"post", "get", NULL};

static const struct key route_keys[] = {
    {"path", .read = read_path, .offset = offsetof(struct sender_route, path),
     .required = "/v1/batch"},
    {"events_at", .read = read_text, .offset = offsetof(struct sender_route, events_at)},
    {"token_at", .read = read_text, .check = check_token_at,
     .offset = offsetof(struct sender_route, token_at)},
    {"method", .read = read_either, .offset = offsetof(struct sender_route, is_pixel),
     .choices = methods, .aliases = method_aliases},
    {0},
};

bool read_routes(struct setting setting, struct error *error)
{
    struct access *access = setting.field;
    const struct node *list = setting.node;
    if (list->kind != NODE_LIST && list->kind != NODE_NULL)
        return node_expected(list, "a list such as [{path: /v1/batch, events_at: batch}]", error);
    access->routes = alloc_zeroed(list->count, sizeof *access->routes);
    for (size_t i = 0; i < list->count; i++) {
        struct sender_route *route = &access->routes[access->route_count++];
        if (!keys_read(route_keys, list->items[i], route, error))
            return false;
        if (route->is_pixel && route->events_at)
            return node_fail(node_find(list->items[i], "events_at"), error,
                             "a GET route has no body: its query is one event; remove this key");
        for (size_t j = 0; j < i; j++)
            if (strcmp(access->routes[j].path, route->path) == 0)
                return node_fail(list->items[i], error, "%s is listed twice", route->path);
    }
    return true;
}

bool check_live(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    if (kafka_keys_are_beside(setting.node))
        return node_fail(setting.node, error,
                         "a session is open on one node only, so `live` does not work beside "
                         "`kafka`; give this stream a seqd of its own");
    return stream->access.read_tokens.count > 0 ||
           node_fail(setting.node, error,
                     "reading a session needs a token; add `tokens: [\"${READ_TOKEN}\"]`");
}

bool access_check_readers(const struct config *config, const struct node *streams,
                          struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct names *tokens = &config->streams[i]->access.read_tokens;
        for (size_t j = 0; j < tokens->count; j++)
            if (names_contain(&config->sender_tokens, tokens->items[j]))
                return node_fail(node_find(node_find(streams, config->streams[i]->name), "live"),
                                 error,
                                 "one of its `tokens` is also a sender's token, which may stand in "
                                 "a web page; give "
                                 "readers tokens of their own");
    }
    return true;
}

static bool is_exposed(const struct address *address)
{
    return address->is_on && !address->is_loopback;
}

static bool check_exposure(const struct config *config, const struct access *access,
                           const struct node *node, struct error *error)
{
    if (access->lines.is_on && access->tokens.count > 0)
        return node_fail(node_find(node, "lines"), error,
                         "this listener takes no tokens, so it would let anyone past the stream's; "
                         "remove `lines` or `tokens`");
    if (is_exposed(&access->lines) && !access->is_public)
        return node_fail(node_find(node, "lines"), error,
                         "anyone who reaches %s could send to this stream; add `public: true` to "
                         "allow that, or listen on 127.0.0.1",
                         access->lines.text);
    const struct address *exposed = is_exposed(&config->http) ? &config->http : &config->tcp;
    if (!is_exposed(exposed) && access->topics.count > 0)
        exposed = &config->mqtt;
    return !is_exposed(exposed) || access->is_public || access->tokens.count > 0 ||
           node_fail(node, error,
                     "anyone who reaches %s could post to this stream; add `tokens`, or "
                     "`public: true` to allow that, or listen on 127.0.0.1",
                     exposed->text);
}

static bool tokens_tell_apart(const struct names *a, const struct names *b)
{
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            if (strcmp(a->items[i], b->items[j]) == 0)
                return false;
    return a->count > 0 && b->count > 0;
}

static bool check_against(const struct access *access, const struct stream *other,
                          const struct node *node, struct error *error)
{
    if (address_overlaps(&access->lines, &other->access.lines))
        return node_fail(node_find(node, "lines"), error, "stream %s has that port; choose another",
                         other->name);
    for (size_t i = 0; i < access->route_count; i++) {
        const struct sender_route *shared =
            access_find_route(&other->access, slice_of_text(access->routes[i].path));
        if (shared && shared->is_pixel != access->routes[i].is_pixel)
            return node_fail(node_find(node, "routes"), error,
                             "stream %s has the path %s with another method; choose another path",
                             other->name, shared->path);
        if (shared && !tokens_tell_apart(&access->tokens, &other->access.tokens))
            return node_fail(node_find(node, "routes"), error,
                             "stream %s has the path %s too; to share it, give each stream tokens "
                             "of its own",
                             other->name, shared->path);
    }
    return true;
}

bool access_check(const struct config *config, const struct access *access, const struct node *node,
                  struct error *error)
{
    const struct address *lines = &access->lines;
    if (address_overlaps(lines, &config->http) || address_overlaps(lines, &config->tcp) ||
        address_overlaps(lines, &config->admin) || address_overlaps(lines, &config->mqtt))
        return node_fail(node_find(node, "lines"), error,
                         "a listener under `listen` has that port; choose another");
    for (size_t i = 0; i < config->stream_count; i++)
        if (!check_against(access, config->streams[i], node, error))
            return false;
    return mqtt_keys_check_overlap(config, access, node, error) &&
           check_exposure(config, access, node, error);
}
