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
    address->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    address->socket_size = sizeof address->ipv4;
    struct in_addr *ip = &address->ipv4.sin_addr;
    bool parsed = inet_pton(AF_INET, strcmp(host, "localhost") ? host : "127.0.0.1", ip) == 1;
    address->is_loopback = ntohl(ip->s_addr) >> 24 == IN_LOOPBACKNET;
    return parsed;
}

static bool set_ipv6(struct address *address, const char *host, in_port_t port)
{
    address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
    address->socket_size = sizeof address->ipv6;
    struct in6_addr *ip = &address->ipv6.sin6_addr;
    bool parsed = inet_pton(AF_INET6, host, ip) == 1;
    address->is_loopback =
        IN6_IS_ADDR_LOOPBACK(ip) || (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
    return parsed;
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

/* [::] takes IPv4 connections too. */
static bool covers(const struct address *wide, const struct address *other)
{
    if (wide->socket.ss_family == AF_INET6)
        return IN6_IS_ADDR_UNSPECIFIED(&wide->ipv6.sin6_addr);
    return other->socket.ss_family == AF_INET && wide->ipv4.sin_addr.s_addr == htonl(INADDR_ANY);
}

bool address_overlaps(const struct address *a, const struct address *b)
{
    if (!a->is_on || !b->is_on || a->ipv4.sin_port == 0 || a->ipv4.sin_port != b->ipv4.sin_port)
        return false;
    return memcmp(&a->socket, &b->socket, a->socket_size) == 0 || covers(a, b) || covers(b, a);
}
