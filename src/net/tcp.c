#include "net/tcp.h"

struct slice tcp_busy_reply(void)
{
#define BUSY_TEXT "there are too many connections"
    _Static_assert(sizeof BUSY_TEXT - 1 == 0x1e, "the three sizes below");
    static const char frame[] = "\0\0\0\x24\x22\x22\x0a\x1e" BUSY_TEXT "\x10\x01";
    return slice_of(frame, sizeof frame - 1);
}

static void start_busy(struct connection *connection)
{
    connection_send(connection, tcp_busy_reply());
    connection_finish(connection);
}

static void release(struct connection *connection)
{
    (void)connection;
}

#define TCP_PROTOCOL(start_function)                                                               \
    {                                                                                              \
        .size = sizeof(struct connection), .in_flight_max = 1, .start = (start_function),          \
        .release = release,                                                                        \
    }

const struct protocol tcp_protocol = TCP_PROTOCOL(start_busy);
const struct protocol tcp_busy_protocol = TCP_PROTOCOL(start_busy);
