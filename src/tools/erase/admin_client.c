#include "tools/erase/admin_client.h"

#include <errno.h>
#include <llhttp.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/document.h"
#include "server/admin_port.h"

#define CONNECT_S 10
#define REPLY_BYTES_MAX (64 * KIB)

bool admin_client_init(struct admin_client *client, const struct config *config,
                       struct error *error)
{
    struct address *address = &client->address;
    *address = config->admin;
    address->text = NULL;
    if (!address->is_on)
        return error_set(error, "listen.admin is off");
    uint16_t port = ntohs(address->ipv4.sin_port);
    if (port == 0 && !admin_port_find(config, &port, error))
        return false;
    if (port == 0)
        return error_set(error,
                         "listen.admin has port 0, and no running server has left its port in %s "
                         "(release 0.1.0 does not)",
                         config->data_dir);
    address->ipv4.sin_port = htons(port);

    bool is_ipv6 = address->socket.ss_family == AF_INET6;
    if (is_ipv6 && IN6_IS_ADDR_UNSPECIFIED(&address->ipv6.sin6_addr))
        address->ipv6.sin6_addr = in6addr_loopback;
    if (!is_ipv6 && address->ipv4.sin_addr.s_addr == htonl(INADDR_ANY))
        address->ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    char host[INET6_ADDRSTRLEN] = "localhost";
    getnameinfo((struct sockaddr *)&address->socket, address->socket_size, host, sizeof host, NULL,
                0, NI_NUMERICHOST);
    snprintf(client->host, sizeof client->host, is_ipv6 ? "[%s]:%u" : "%s:%u", host, port);
    return true;
}

static bool make_request(struct buffer *to, const struct admin_client *client, const char *target,
                         struct slice body, struct error *error)
{
    const char *token = getenv("SEQD_ADMIN_TOKEN");
    if (token && strpbrk(token, "\r\n"))
        return error_set(error, "SEQD_ADMIN_TOKEN has a line break in it");
    buffer_format(to, "POST %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n", target,
                  client->host);
    if (token && *token)
        buffer_format(to, "Authorization: Bearer %s\r\n", token);
    buffer_format(to, "Content-Length: %zu\r\n\r\n", body.size);
    buffer_add_slice(to, body);
    return true;
}

static bool connect_to(const struct admin_client *client, int *descriptor, struct error *error)
{
    const struct address *address = &client->address;
    struct timeval timeout = {.tv_sec = CONNECT_S};
    *descriptor = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*descriptor >= 0 &&
        setsockopt(*descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(*descriptor, (const struct sockaddr *)&address->socket, address->socket_size) == 0)
        return true;
    return error_system(error, errno == EINPROGRESS ? ETIMEDOUT : errno,
                        "cannot connect to listen.admin at %s", client->host);
}

/* A server that refuses the request need not read all of it, so it is the reply that counts. */
static void send_all(int descriptor, struct slice bytes)
{
    while (bytes.size > 0) {
        ssize_t sent = send(descriptor, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            shutdown(descriptor, SHUT_WR);
            return;
        }
        if (sent > 0)
            bytes = slice_of(bytes.data + sent, bytes.size - (size_t)sent);
    }
}

struct response {
    struct buffer body;
    int status; /* 0 until it is whole */
};

static int on_body(llhttp_t *parser, const char *at, size_t size)
{
    struct response *response = parser->data;
    buffer_add(&response->body, at, size);
    return response->body.size > REPLY_BYTES_MAX ? -1 : 0;
}

static int on_complete(llhttp_t *parser)
{
    ((struct response *)parser->data)->status = parser->status_code;
    return 0;
}

static bool receive(const struct admin_client *client, int descriptor, struct response *response,
                    struct error *error)
{
    llhttp_t parser;
    llhttp_settings_t settings = {.on_body = on_body, .on_message_complete = on_complete};
    llhttp_init(&parser, HTTP_RESPONSE, &settings);
    parser.data = response;
    while (response->status == 0) {
        char bytes[4 * KIB];
        ssize_t size = recv(descriptor, bytes, sizeof bytes, 0);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return error_of_kind(error, ERROR_SYSTEM, "%s closed the connection without a reply",
                                 client->host);
        if (llhttp_execute(&parser, bytes, (size_t)size) != HPE_OK && response->status == 0)
            return error_set(error, "what listens at %s is not seqd", client->host);
    }
    return true;
}

/* JSON is YAML too. */
static bool parse(const struct admin_client *client, const struct response *response,
                  struct admin_reply *reply, struct error *error)
{
    struct node *json = document_parse("the reply", buffer_slice(&response->body), error);
    if (json && json->kind == NODE_MAP) {
        *reply = (struct admin_reply){response->status, json};
        return true;
    }
    if (json)
        node_free(json);
    return error_set(error, "what listens at %s is not seqd", client->host);
}

bool admin_client_post(const struct admin_client *client, const char *target, struct slice body,
                       struct admin_reply *reply, struct error *error)
{
    struct buffer request = {0};
    struct response response = {0};
    int descriptor = -1;
    bool done = make_request(&request, client, target, body, error) &&
                connect_to(client, &descriptor, error);
    if (done)
        send_all(descriptor, buffer_slice(&request));
    done = done && receive(client, descriptor, &response, error) &&
           parse(client, &response, reply, error);
    if (descriptor >= 0)
        close(descriptor);
    buffer_free(&request);
    buffer_free(&response.body);
    return done;
}
