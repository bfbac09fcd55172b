#include "net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "util/log.h"
#include "util/log_limit.h"

#define PAUSE_MS 100
/* A peer that has vanished is noticed after two minutes of silence. */
#define KEEPALIVE_IDLE_S 60
#define KEEPALIVE_INTERVAL_S 10
#define KEEPALIVE_PROBES 6
/* No probe is sent while a reply is unacknowledged, so that case needs a limit of its own. */
#define UNACKNOWLEDGED_MS (1000 * (KEEPALIVE_IDLE_S + KEEPALIVE_PROBES * KEEPALIVE_INTERVAL_S))

static bool set_option(int descriptor, int level, int name, int value)
{
    return setsockopt(descriptor, level, name, &value, sizeof value) == 0;
}

/* Connections inherit these options. There is no SO_REUSEPORT: with it a second seqd on the same
 * port would silently take half of each session. */
static bool prepare_socket(int descriptor, const struct address *address)
{
    return set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, true) &&
           set_option(descriptor, IPPROTO_TCP, TCP_NODELAY, true) &&
           set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, true) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S) &&
           set_option(descriptor, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES) &&
           set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, UNACKNOWLEDGED_MS) &&
           bind(descriptor, (const struct sockaddr *)&address->socket, address->socket_size) == 0 &&
           listen(descriptor, SOMAXCONN) == 0;
}

bool listener_bind(struct listener *listener, const struct address *address, struct error *error)
{
    listener->waiting_descriptor = -1;
    listener->descriptor =
        socket(address->socket.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return (listener->descriptor >= 0 && prepare_socket(listener->descriptor, address)) ||
           error_system(error, errno, "%s: cannot listen on %s", listener->key, address->text);
}

static void on_readable(uv_poll_t *poll, int status, int events);
static void on_pause_over(uv_timer_t *timer);

/* The connection stays in the backlog and the socket readable, so trying again would spin. */
static void pause_accepting(struct listener *listener, const char *reason)
{
    uv_poll_stop(&listener->poll);
    uv_timer_start(&listener->pause, on_pause_over, PAUSE_MS, 0);
    if (log_limit_allows(&listener->quiet_until_us))
        log_message(LEVEL_WARNING, "%s: new connections must wait: %s", listener->key, reason);
}

static bool offer(struct listener *listener, int descriptor)
{
    bool is_taken = listener->on_connection(listener, descriptor);
    listener->waiting_descriptor = is_taken ? -1 : descriptor;
    if (!is_taken)
        pause_accepting(listener, "limits.connections or limits.memory is reached");
    return is_taken;
}

static void on_pause_over(uv_timer_t *timer)
{
    struct listener *listener = CONTAINER_OF(timer, struct listener, pause);
    if (listener->waiting_descriptor < 0 || offer(listener, listener->waiting_descriptor))
        uv_poll_start(&listener->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);
    if (status < 0) {
        pause_accepting(listener, uv_strerror(status));
        return;
    }
    for (int i = 0; i < listener->accepts_per_turn; i++) {
        int descriptor = accept4(listener->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (descriptor < 0) {
            if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
                pause_accepting(listener, uv_strerror(-errno));
            return;
        }
        if (!offer(listener, descriptor))
            return;
    }
}

/* Asks the socket, since the config may have left the port to the system. */
uint16_t listener_port(const struct listener *listener)
{
    struct address bound = {.socket_size = sizeof bound.socket};
    getsockname(listener->descriptor, (struct sockaddr *)&bound.socket, &bound.socket_size);
    return ntohs(bound.ipv4.sin_port);
}

static void report_address(const struct listener *listener)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "?";
    char port[NI_MAXSERV] = "?";
    if (getsockname(listener->descriptor, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    bool is_ipv6 = address.ss_family == AF_INET6;
    log_message(LEVEL_INFO, "listening for %s on %s%s%s:%s", listener->name, is_ipv6 ? "[" : "",
                host, is_ipv6 ? "]" : "", port);
}

void listener_start(struct listener *listener, uv_loop_t *loop)
{
    int status = uv_poll_init(loop, &listener->poll, listener->descriptor);
    assert(status == 0);
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    uv_timer_init(loop, &listener->pause);
    listener->is_started = true;
    report_address(listener);
}

void listener_close(struct listener *listener)
{
    if (listener->is_started) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        uv_close((uv_handle_t *)&listener->pause, NULL);
    }
    if (listener->descriptor >= 0)
        close(listener->descriptor);
    if (listener->waiting_descriptor >= 0)
        close(listener->waiting_descriptor);
}
