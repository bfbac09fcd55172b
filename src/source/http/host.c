#include "source/http/host.h"

#include <arpa/inet.h>
#include <strings.h>

static struct slice without_port(struct slice host)
{
    size_t size = host.size;
    while (size > 0 && host.data[size - 1] >= '0' && host.data[size - 1] <= '9')
        size--;
    return size > 0 && host.data[size - 1] == ':' ? slice_of(host.data, size - 1) : host;
}

static bool is_address(int family, struct slice name)
{
    char text[INET6_ADDRSTRLEN] = {0};
    struct in6_addr address;
    if (name.size >= sizeof text)
        return false;
    slice_put((uint8_t *)text, name);
    return inet_pton(family, text, &address) == 1;
}

static bool is_name(struct slice name, const char *text, size_t size)
{
    return name.size == size && strncasecmp((const char *)name.data, text, size) == 0;
}

bool host_is_local(struct slice host, const char *own_name)
{
    struct slice name = without_port(host);
    if (name.size == 0)
        return false;
    uint8_t last = name.data[name.size - 1];
    if (name.data[0] == '[' && last == ']')
        return is_address(AF_INET6, slice_of(name.data + 1, name.size - 2));
    if (last == '.')
        name.size--;
    return is_address(AF_INET, name) || is_name(name, "localhost", strlen("localhost")) ||
           is_name(name, own_name, strlen(own_name)) ||
           is_name(name, own_name, strcspn(own_name, "."));
}
