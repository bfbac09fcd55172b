/* Streams a file to seqd as one session, exactly once, through any number of reconnects.
 *
 * A FILE that ends in .pcm holds 16-bit samples for one FEATURE. Any other is CSV with a header,
 * whose columns of numbers go to the FEATUREs from left to right: `gyroscope:3` takes three of
 * them. A token is taken from SEQD_TOKEN. */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

#include "ingest.pb-c.h"

#define WINDOW 16 /* batches that may be unanswered */
#define ROWS_PER_BATCH 200
#define PCM_BYTES_PER_BATCH 3200
#define FEATURES_MAX 64
#define REPLY_MAX 4096 /* enough for a batch of one chunk */
#define PATIENCE_S 60

struct frame {
    uint8_t *bytes;
    size_t size;
};

struct gateway {
    const char *host, *port;
    char *session;
    int socket; /* -1 between connections */
    struct frame hello;
    struct frame window[WINDOW]; /* by serial */
    /* Serials: the last that was made, that this connection has carried, and that has its reply. */
    uint64_t made, written, answered;
    uint64_t rejected;
};

static void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        err(1, "malloc");
    return memory;
}

static struct frame frame_of(const Seqd__V1__Request *request)
{
    size_t size = seqd__v1__request__get_packed_size(request);
    struct frame frame = {allocate(4 + size), 4 + size};
    memcpy(frame.bytes, &(uint32_t){htonl((uint32_t)size)}, 4);
    seqd__v1__request__pack(request, frame.bytes + 4);
    return frame;
}

/* The connection. These return false if it is time for a new one. */

static bool write_frame(int socket, struct frame frame)
{
    return send(socket, frame.bytes, frame.size, MSG_NOSIGNAL) == (ssize_t)frame.size;
}

static bool read_exactly(int socket, void *to, size_t size)
{
    return size == 0 || recv(socket, to, size, MSG_WAITALL) == (ssize_t)size;
}

static bool read_reply(struct gateway *gateway)
{
    uint32_t prefix;
    uint8_t bytes[REPLY_MAX];
    if (!read_exactly(gateway->socket, &prefix, sizeof prefix))
        return false;
    size_t size = ntohl(prefix);
    if (size <= sizeof bytes && !read_exactly(gateway->socket, bytes, size))
        return false;
    Seqd__V1__Reply *reply =
        size > sizeof bytes ? NULL : seqd__v1__reply__unpack(NULL, size, bytes);
    if (!reply)
        errx(1, "that is no reply from seqd; is this the port of listen.tcp?");
    for (size_t i = 0; i < reply->n_rejected; i++, gateway->rejected++)
        warnx("batch %" PRIu64 " was rejected: %s: %s", reply->serial, reply->rejected[i]->field,
              reply->rejected[i]->message);
    bool has_failed = reply->failure != NULL;
    if (has_failed && !reply->failure->retry)
        errx(1, "%s", reply->failure->message);
    if (has_failed)
        warnx("%s", reply->failure->message);
    seqd__v1__reply__free_unpacked(reply, NULL);
    return !has_failed;
}

static int dial(const struct addrinfo *address)
{
    int link = socket(address->ai_family, SOCK_STREAM, 0);
    if (link < 0)
        return -1;
    struct timeval patience = {.tv_sec = PATIENCE_S};
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(link, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(link, address->ai_addr, address->ai_addrlen) == 0)
        return link;
    close(link);
    return -1;
}

static bool greet(struct gateway *gateway)
{
    struct addrinfo *found;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    if (getaddrinfo(gateway->host, gateway->port, &hints, &found) != 0)
        return false;
    for (struct addrinfo *each = found; each && gateway->socket < 0; each = each->ai_next)
        gateway->socket = dial(each);
    freeaddrinfo(found);
    gateway->written = gateway->answered;
    return gateway->socket >= 0 && write_frame(gateway->socket, gateway->hello) &&
           read_reply(gateway);
}

static bool exchange(struct gateway *gateway, uint64_t most_unanswered)
{
    if (gateway->socket < 0 && !greet(gateway))
        return false;
    while (gateway->written < gateway->made)
        if (!write_frame(gateway->socket, gateway->window[++gateway->written % WINDOW]))
            return false;
    while (gateway->made - gateway->answered > most_unanswered) {
        if (!read_reply(gateway))
            return false;
        free(gateway->window[++gateway->answered % WINDOW].bytes);
    }
    return true;
}

/* Sends what is due, and waits until few enough batches are unanswered. */
static void wait_for_replies(struct gateway *gateway, uint64_t most_unanswered)
{
    for (unsigned pause_ms = 100; !exchange(gateway, most_unanswered);) {
        warnx("no connection to %s:%s; reconnecting", gateway->host, gateway->port);
        if (gateway->socket >= 0)
            close(gateway->socket);
        gateway->socket = -1;
        usleep(1000 * pause_ms);
        pause_ms = pause_ms < 2500 ? 2 * pause_ms : 5000;
    }
}

static void send_chunk(struct gateway *gateway, Seqd__V1__Chunk *chunk)
{
    chunk->session = (ProtobufCBinaryData){strlen(gateway->session), (uint8_t *)gateway->session};
    Seqd__V1__Batch batch = SEQD__V1__BATCH__INIT;
    batch.serial = ++gateway->made;
    batch.n_chunks = 1;
    batch.chunks = &chunk;
    Seqd__V1__Request request = SEQD__V1__REQUEST__INIT;
    request.kind_case = SEQD__V1__REQUEST__KIND_BATCH;
    request.batch = &batch;
    gateway->window[batch.serial % WINDOW] = frame_of(&request);
    wait_for_replies(gateway, WINDOW - 1);
}

/* The producer id outlives connections. It is how seqd recognises a batch that comes again. */
static struct frame make_hello(char *stream)
{
    uint8_t producer[16];
    if (getrandom(producer, sizeof producer, 0) != sizeof producer)
        err(1, "getrandom");
    Seqd__V1__Hello hello = SEQD__V1__HELLO__INIT;
    hello.stream = stream;
    hello.token = getenv("SEQD_TOKEN");
    hello.producer = (ProtobufCBinaryData){sizeof producer, producer};
    Seqd__V1__Request request = SEQD__V1__REQUEST__INIT;
    request.kind_case = SEQD__V1__REQUEST__KIND_HELLO;
    request.hello = &hello;
    return frame_of(&request);
}

/* The file */

static void stream_pcm(struct gateway *gateway, FILE *file, char *feature)
{
    uint8_t samples[PCM_BYTES_PER_BATCH];
    Seqd__V1__Column column = SEQD__V1__COLUMN__INIT;
    column.name = feature;
    column.pcm16.data = samples;
    Seqd__V1__Chunk chunk = SEQD__V1__CHUNK__INIT;
    chunk.n_columns = 1;
    chunk.columns = (Seqd__V1__Column *[]){&column};
    while (!feof(file) && !ferror(file))
        if ((column.pcm16.len = fread(samples, 1, sizeof samples, file)) > 0)
            send_chunk(gateway, &chunk);
}

static void add_row(Seqd__V1__Chunk *chunk, const size_t *widths, char *line)
{
    for (size_t i = 0; i < chunk->n_columns; i++) {
        Seqd__V1__Column *column = chunk->columns[i];
        column->n_floats = chunk->steps * widths[i];
        for (size_t j = 0; j < widths[i]; j++) {
            char *text = strsep(&line, ","), *end = NULL;
            column->floats[column->n_floats++] = text ? (float)strtod(text, &end) : 0;
            if (end == text || end[strspn(end, " \r\n")] != '\0')
                errx(1, "expected a number for %s, got \"%s\"", column->name, text ? text : "");
        }
    }
    if (line)
        errx(1, "a row has more numbers than the features take");
    chunk->steps++;
}

static void stream_csv(struct gateway *gateway, FILE *file, char **features, size_t count)
{
    Seqd__V1__Column columns[FEATURES_MAX], *pointers[FEATURES_MAX];
    size_t widths[FEATURES_MAX];
    for (size_t i = 0; i < count; i++) {
        seqd__v1__column__init(pointers[i] = &columns[i]);
        columns[i].name = strsep(&features[i], ":");
        widths[i] = features[i] ? strtoul(features[i], NULL, 10) : 1;
        if (widths[i] < 1 || widths[i] > UINT16_MAX)
            errx(2, "%s: expected a width from 1 to %d", columns[i].name, UINT16_MAX);
        columns[i].floats = allocate(ROWS_PER_BATCH * widths[i] * sizeof(float));
    }
    Seqd__V1__Chunk chunk = SEQD__V1__CHUNK__INIT;
    chunk.n_columns = count;
    chunk.columns = pointers;
    char *line = NULL;
    for (size_t capacity = 0, number = 1; getline(&line, &capacity, file) > 0; number++) {
        if (number > 1 && line[strspn(line, "\r\n")] != '\0')
            add_row(&chunk, widths, line);
        if (chunk.steps == ROWS_PER_BATCH) {
            send_chunk(gateway, &chunk);
            chunk.steps = 0;
        }
    }
    if (chunk.steps > 0)
        send_chunk(gateway, &chunk);
    free(line);
    for (size_t i = 0; i < count; i++)
        free(columns[i].floats);
}

int main(int argc, char **argv)
{
    char *colon = argc > 5 && argc <= 5 + FEATURES_MAX ? strrchr(argv[1], ':') : NULL;
    if (!colon)
        errx(2, "usage: gateway HOST:PORT STREAM SESSION FILE FEATURE[:WIDTH]...");
    *colon = '\0';
    FILE *file = fopen(argv[4], "rb");
    if (!file)
        err(1, "%s", argv[4]);
    struct gateway gateway = {argv[1], colon + 1, argv[3], -1, .hello = make_hello(argv[2])};

    const char *suffix = strrchr(argv[4], '.');
    if (suffix && strcmp(suffix, ".pcm") == 0)
        stream_pcm(&gateway, file, argv[5]);
    else
        stream_csv(&gateway, file, argv + 5, (size_t)argc - 5);
    if (ferror(file))
        errx(1, "cannot read all of %s", argv[4]);
    fclose(file);

    Seqd__V1__Chunk last = SEQD__V1__CHUNK__INIT;
    last.end = true;
    send_chunk(&gateway, &last);
    wait_for_replies(&gateway, 0);
    free(gateway.hello.bytes);
    printf("%" PRIu64 " batches stored, %" PRIu64 " rejected\n", gateway.made - gateway.rejected,
           gateway.rejected);
    return gateway.rejected > 0;
}
