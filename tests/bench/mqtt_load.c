/* The load for MQTT, as light as wrk with load.lua: each connection has one message of QoS 1 in
 * flight, made from the next template with a fresh key and time. Prints how many were acknowledged.
 *
 *   mqtt_load PORT CONNECTIONS SESSIONS SECONDS < templates, each with a NUL after it */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE_MS 60000
#define EVENTS_MAX 64

/* MQTT 3.1.1, with a clean session and no client id. */
static const char connect_packet[] = "\x10\x0c\0\4MQTT\4\2\0\0\0\0";
static const char connack[] = "\x20\2\0\0";
/* The topic `s`, and a packet identifier. */
static const char publish_head[] = "\0\1s\0\1";
static const char puback[] = "\x40\2\0\1";

struct load {
    char templates[1 << 20];
    size_t size;
    size_t next;
    uint64_t sessions;
    uint64_t sent;
};

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void send_all(int descriptor, const char *bytes, size_t size)
{
    if (write(descriptor, bytes, size) != (ssize_t)size)
        err(1, "cannot send");
}

static void expect_reply(int descriptor, const char *expected)
{
    char reply[4];
    if (recv(descriptor, reply, sizeof reply, MSG_WAITALL) != sizeof reply ||
        memcmp(reply, expected, sizeof reply) != 0)
        errx(1, "the server gave an unexpected reply, or none");
}

static int open_client(uint16_t port)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        connect(descriptor, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "cannot connect");
    send_all(descriptor, connect_packet, sizeof connect_packet - 1);
    expect_reply(descriptor, connack);
    return descriptor;
}

/* Writes the number over the run of `mark`. */
static void put_digits(char *text, char mark, uint64_t number)
{
    for (char *at = strrchr(text, mark); at && *at == mark; at--, number /= 10)
        *at = (char)('0' + number % 10);
}

static void publish(struct load *load, int descriptor)
{
    const char *template = load->templates + load->next;
    size_t size = strlen(template), body_size = sizeof publish_head - 1 + size;
    char packet[1024] = {0x32, (char)(body_size | 0x80), (char)(body_size >> 7)};
    if (body_size < 0x80 || body_size + 4 > sizeof packet)
        errx(1, "a template's size does not fit a length of two bytes");
    char *payload = mempcpy(packet + 3, publish_head, sizeof publish_head - 1);
    memcpy(payload, template, size + 1);
    put_digits(payload, '#', (uint64_t)random() % load->sessions);
    put_digits(payload, '@', 1766650000000 + load->sent++);
    send_all(descriptor, packet, 3 + body_size);
    load->next = (load->next + size + 1) % load->size;
}

int main(int count, char **arguments)
{
    static struct load load;
    if (count != 5)
        errx(2, "usage: mqtt_load PORT CONNECTIONS SESSIONS SECONDS < TEMPLATES");
    load.size = fread(load.templates, 1, sizeof load.templates - 1, stdin);
    load.sessions = strtoull(arguments[3], NULL, 10);
    if (load.size == 0 || load.sessions == 0)
        errx(2, "expected templates and sessions");
    int poller = epoll_create1(0);
    long in_flight = strtol(arguments[2], NULL, 10);
    for (long i = 0; i < in_flight; i++) {
        int descriptor = open_client((uint16_t)strtol(arguments[1], NULL, 10));
        epoll_ctl(poller, EPOLL_CTL_ADD, descriptor,
                  &(struct epoll_event){.events = EPOLLIN, .data.fd = descriptor});
        publish(&load, descriptor);
    }
    for (double end_s = now_s() + strtod(arguments[4], NULL); in_flight > 0;) {
        struct epoll_event events[EVENTS_MAX];
        int ready = epoll_wait(poller, events, EVENTS_MAX, PATIENCE_MS);
        if (ready <= 0)
            errx(1, "the server does not reply");
        bool goes_on = now_s() < end_s;
        for (int i = 0; i < ready; i++) {
            expect_reply(events[i].data.fd, puback);
            if (goes_on)
                publish(&load, events[i].data.fd);
            else
                in_flight--;
        }
    }
    printf("%llu\n", (unsigned long long)load.sent);
    return 0;
}
