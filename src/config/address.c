#include "config/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "util/alloc.h"

static bool parse_port(const char *text, in_port_t *port)
{
    size_t size = strspn(text, "0123456789");
    unsigned long number = strtoul(text, NULL, 10);
    *port = htons((uint16_t)number);
    return size > 0 && text[size] == '\0' && number <= UINT16_MAX;
}

static bool set_ipv4(struct address *address, const char *host, in_port_t port)
{
    struct sockaddr_in socket = {.sin_family = AF_INET, .sin_port = port};
    if (inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1", &socket.sin_addr) != 1)
        return false;
    address->is_loopback = ntohl(socket.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    address->socket_size = sizeof socket;
    memcpy(&address->socket, &socket, sizeof socket);
    return true;
}

static bool set_ipv6(struct address *address, const char *host, in_port_t port)
{
    struct sockaddr_in6 socket = {.sin6_family = AF_INET6, .sin6_port = port};
    const struct in6_addr *ip = &socket.sin6_addr;
    if (inet_pton(AF_INET6, host, &socket.sin6_addr) != 1)
        return false;
    address->is_loopback =
        IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
    address->socket_size = sizeof socket;
    memcpy(&address->socket, &socket, sizeof socket);
    return true;
}

static bool parse_address(struct address *address, const char *text)
{
    const char *colon = strrchr(text, ':');
    in_port_t port;
    if (!colon || !parse_port(colon + 1, &port))
        return false;
    int size = (int)(colon - text);
    bool is_ipv6 = text[0] == '[' && colon[-1] == ']';
    char *host =
        is_ipv6 ? alloc_format("%.*s", size - 2, text + 1) : alloc_format("%.*s", size, text);
    bool parsed = is_ipv6 ? set_ipv6(address, host, port) : set_ipv4(address, host, port);
    free(host);
    return parsed;
}

bool read_address(struct setting setting, struct error *error)
{
    struct address *address = setting.field;
    address->text = alloc_text(setting.node->kind == NODE_SCALAR ? setting.node->text : "");
    address->is_on = strcmp(address->text, "off") != 0;
    return !address->is_on || parse_address(address, address->text) ||
           node_expected(
               setting.node,
               "an address such as 127.0.0.1:8470, 0.0.0.0:8470 or \"[::1]:8470\", or off", error);
}

static in_port_t port_of(const struct address *address)
{
    const void *socket = &address->socket;
    return address->socket.ss_family == AF_INET ? ((const struct sockaddr_in *)socket)->sin_port
                                                : ((const struct sockaddr_in6 *)socket)->sin6_port;
}

/* [::] takes IPv4 connections too. */
static bool covers(const struct address *wide, const struct address *other)
{
    const void *socket = &wide->socket;
    if (wide->socket.ss_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&((const struct sockaddr_in6 *)socket)->sin6_addr);
    return other->socket.ss_family == AF_INET &&
           ((const struct sockaddr_in *)socket)->sin_addr.s_addr == htonl(INADDR_ANY);
}

bool address_overlaps(const struct address *a, const struct address *b)
{
    if (!a->is_on || !b->is_on || port_of(a) == 0 || port_of(a) != port_of(b))
        return false;
    return memcmp(&a->socket, &b->socket, a->socket_size) == 0 || covers(a, b) || covers(b, a);
}
