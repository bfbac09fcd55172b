#include "net/net.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "net/listener.h"
#include "net/tls_identity.h"
#include "source/http/http.h"
#include "source/lines/lines.h"
#include "source/tcp/tcp.h"
#include "util/alloc.h"
#include "util/log.h"

#define TURNED_AWAY_MAX 64
/* For those and the admin connections, the loops, the log and the rejected files. */
#define SPARE_DESCRIPTORS 256

/* A new catalog on its way to one worker, and then the word that it has arrived. */
struct delivery {
    struct letter letter;
    struct net *net;
    struct worker *worker;
    struct decoder_set *decoders;
};

/* What a listener's connections speak, and what those are told for which there is no room. */
struct service {
    const struct protocol *protocol;
    const struct protocol *busy_protocol; /* NULL if they cannot be told, and so must wait */
    void (*add_busy_reply)(struct buffer *to);
};

static const struct service http_service = {&http_events_protocol, &http_busy_protocol,
                                            http_add_busy_reply};
static const struct service tcp_service = {&tcp_protocol, &tcp_busy_protocol, tcp_add_busy_reply};
static const struct service admin_service = {&http_admin_protocol, &http_busy_protocol,
                                             http_add_busy_reply};
static const struct service lines_service = {.protocol = &lines_protocol};

/* A listener, and the gates that its connections go through. */
struct door {
    struct listener listener;
    struct net *net;
    const struct service *service;
    struct gate admitted;
    struct gate turned_away;
    struct buffer name;
    struct buffer key;
};

/* The doors for `lines` follow these. */
enum {
    DOOR_HTTP,
    DOOR_TCP,
    DOOR_ADMIN,
    DOOR_FIXED_COUNT,
};

struct net {
    uv_loop_t *loop;
    struct metrics *metrics;
    struct door *doors;
    size_t door_count;
    struct tls_identity *identity; /* or NULL */
    bool is_running;

    /* What the limit on senders was worked out from. */
    uint64_t connections_wanted;
    uint64_t lane_count;
    uint64_t partition_count;

    struct worker *main_worker; /* on `loop`: serves admin, and turns connections away */
    struct worker **workers;
    size_t worker_count;
    size_t next_worker;

    struct delivery *deliveries; /* one for each of `workers` */
    size_t deliveries_left;
    void (*on_configured)(void *context);
    void *context;

    struct shares shares;
    /* An operator must get through when senders have used up the budget. Connections that draw on
     * this one are few, and have no bodies. */
    struct shares unlimited;
    metric operators_open;
    metric turned_away_open;
};

static bool turn_away(struct door *door, int descriptor)
{
    if (!door->service->busy_protocol)
        return false;
    if (connection_admit(&door->turned_away, door->net->main_worker, descriptor))
        return true;
    /* With no room even to linger, the peer may see a reset instead of the reply. */
    struct buffer reply = {0};
    door->service->add_busy_reply(&reply);
    if (!door->turned_away.identity)
        send(descriptor, reply.data, reply.size, MSG_NOSIGNAL);
    buffer_free(&reply);
    close(descriptor);
    return true;
}

static bool on_sender(struct listener *listener, int descriptor)
{
    struct door *door = CONTAINER_OF(listener, struct door, listener);
    struct net *net = door->net;
    if (!connection_admit(&door->admitted, net->workers[net->next_worker], descriptor))
        return turn_away(door, descriptor);
    net->next_worker = (net->next_worker + 1) % net->worker_count;
    return true;
}

static bool on_operator(struct listener *listener, int descriptor)
{
    struct door *door = CONTAINER_OF(listener, struct door, listener);
    return connection_admit(&door->admitted, door->net->main_worker, descriptor) ||
           turn_away(door, descriptor);
}

/* The usual soft limit of 1,024 is there for programs that use select(). */
static uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return UINT64_MAX;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

/* Each partition has so many files open. */
static uint64_t count_lanes(const struct config *config)
{
    uint64_t count = 0;
    for (size_t i = 0; i < config->stream_count; i++)
        count += output_rules_open_files(&config->streams[i]->output);
    return count;
}

static bool check_shard_descriptors(uint64_t needed, struct error *error)
{
    uint64_t descriptors = raise_descriptor_limit();
    return needed <= descriptors / 4 ||
           error_set(error,
                     "the streams' shards need %" PRIu64
                     " open files, which is over a quarter of the limit of %" PRIu64
                     ": lower output.shards, or raise the limit with ulimit -n",
                     needed, descriptors);
}

bool net_check(const struct config *config, struct error *error)
{
    return check_shard_descriptors(count_lanes(config) * MAX(config->kafka.partitions, 1), error);
}

/* Senders must never take the descriptors that the store needs to keep its promise. */
static uint64_t connections_max(const struct net *net)
{
    struct error error;
    uint64_t for_shards = net->lane_count * net->partition_count;
    if (!check_shard_descriptors(for_shards, &error))
        log_message(LEVEL_WARNING, "with the topic's %" PRIu64 " partitions, %s",
                    net->partition_count, error.message);
    uint64_t descriptors = raise_descriptor_limit();
    uint64_t room = descriptors - MIN(SPARE_DESCRIPTORS + for_shards, descriptors / 2);
    if (room >= net->connections_wanted)
        return net->connections_wanted;
    log_message(LEVEL_WARNING,
                "limits.connections: lowered to %" PRIu64 ", since only %" PRIu64
                " files may be open; raise that with ulimit -n",
                room, descriptors);
    return room;
}

/* All senders share one count, whichever door they come by. */
static void set_connections_max(struct net *net)
{
    uint64_t open_max = connections_max(net);
    for (size_t i = 0; i < net->door_count; i++)
        if (i != DOOR_ADMIN)
            net->doors[i].admitted.open_max = open_max;
}

static void limit_senders(struct net *net, const struct config *config)
{
    net->connections_wanted = config->limits.connections;
    net->lane_count = count_lanes(config);
    if (net->partition_count == 0)
        net->partition_count = MAX(config->kafka.partitions, 1);
    set_connections_max(net);
}

void net_set_partition_count(struct net *net, size_t count)
{
    if (count == 0 || count == net->partition_count)
        return;
    net->partition_count = count;
    set_connections_max(net);
}

void net_set_identity(struct net *net, struct tls_identity *identity)
{
    tls_identity_release(net->identity);
    net->identity = identity;
    for (size_t i = DOOR_HTTP; i <= DOOR_TCP; i++)
        net->doors[i].admitted.identity = net->doors[i].turned_away.identity = identity;
}

static struct door *add_door(struct net *net, const struct service *service, const char *name,
                             const char *key)
{
    struct door *door = &net->doors[net->door_count++];
    *door = (struct door){
        .listener = {.name = name, .key = key, .on_connection = on_sender},
        .net = net,
        .service = service,
        .admitted.protocol = service->protocol,
        .admitted.shares = &net->shares,
        .admitted.open = &net->metrics->connections_open,
        .turned_away.protocol = service->busy_protocol,
        .turned_away.shares = &net->unlimited,
        .turned_away.open = &net->turned_away_open,
        .turned_away.open_max = TURNED_AWAY_MAX,
    };
    return door;
}

static void add_fixed_doors(struct net *net)
{
    add_door(net, &http_service, "http", "listen.http");
    add_door(net, &tcp_service, "tcp", "listen.tcp");
    struct door *admin = add_door(net, &admin_service, "admin", "listen.admin");
    admin->listener.on_connection = on_operator;
    admin->admitted.shares = &net->unlimited;
    admin->admitted.open = &net->operators_open;
    admin->admitted.open_max = HTTP_ADMIN_CONNECTIONS_MAX;
    admin->admitted.evicts = true;
}

static struct door *add_lines_door(struct net *net, const char *stream)
{
    struct door *door = add_door(net, &lines_service, NULL, NULL);
    buffer_format(&door->name, "lines_%s", stream);
    buffer_format(&door->key, "streams.%s.lines", stream);
    door->listener.name = buffer_text(&door->name);
    door->listener.key = buffer_text(&door->key);
    door->admitted.stream = stream;
    return door;
}

static bool open_doors(struct net *net, const struct config *config, struct error *error)
{
    net->doors = alloc_zeroed(DOOR_FIXED_COUNT + config->stream_count, sizeof *net->doors);
    add_fixed_doors(net);
    bool is_bound = listener_bind(&net->doors[DOOR_HTTP].listener, &config->http, error) &&
                    listener_bind(&net->doors[DOOR_TCP].listener, &config->tcp, error) &&
                    listener_bind(&net->doors[DOOR_ADMIN].listener, &config->admin, error);
    for (size_t i = 0; is_bound && i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        if (stream->access.lines.is_on)
            is_bound = listener_bind(&add_lines_door(net, stream->name)->listener,
                                     &stream->access.lines, error);
    }
    limit_senders(net, config);
    return is_bound;
}

static bool load_identity(struct net *net, const struct config *config, struct error *error)
{
    struct tls_identity *identity;
    bool is_loaded = tls_identity_load(config, &identity, error);
    net_set_identity(net, identity);
    return is_loaded;
}

/* A stream's metrics show before its first event. */
static void add_config(struct net *net, const struct config *config)
{
    for (size_t i = 0; i < config->stream_count; i++)
        metrics_add_stream(net->metrics, config->streams[i]);
}

static bool make_workers(struct net *net, const struct config *config, struct error *error)
{
    size_t count = config->threads > 0 ? config->threads : uv_available_parallelism();
    add_config(net, config);
    net->deliveries = alloc_zeroed(count, sizeof *net->deliveries);
    net->workers = alloc_zeroed(count, sizeof(struct worker *));
    for (; net->worker_count < count; net->worker_count++) {
        struct decoder_set *decoders = decoder_set_new(config, net->metrics, count);
        net->workers[net->worker_count] = worker_new(NULL, decoders, &net->shares.budget, error);
        if (!net->workers[net->worker_count])
            return false;
    }
    net->main_worker = worker_new(net->loop, decoder_set_new(config, net->metrics, count),
                                  &net->shares.budget, error);
    return net->main_worker != NULL;
}

struct net *net_open(uv_loop_t *loop, const struct config *config, size_t memory_bytes,
                     struct metrics *metrics, struct error *error)
{
    /* libuv writes without MSG_NOSIGNAL. */
    signal(SIGPIPE, SIG_IGN);

    struct net *net = alloc_zeroed(1, sizeof *net);
    net->loop = loop;
    net->metrics = metrics;
    net->shares.budget.limit = memory_bytes;
    net->shares.budget.common = memory_bytes / 8;
    net->unlimited.budget.limit = SIZE_MAX;
    if (net_check(config, error) && open_doors(net, config, error) &&
        load_identity(net, config, error) && make_workers(net, config, error))
        return net;
    net_stop(net);
    net_free(net);
    return NULL;
}

void net_start(struct net *net, struct intake *intake)
{
    /* The loop's clock has stood still during recovery. */
    uv_update_time(net->loop);
    worker_start(net->main_worker, intake);
    for (size_t i = 0; i < net->worker_count; i++)
        worker_start(net->workers[i], intake);
    net->is_running = true;
    for (size_t i = 0; i < net->door_count; i++)
        listener_start(&net->doors[i].listener, net->loop);
}

static void on_delivered(struct letter *letter)
{
    struct net *net = CONTAINER_OF(letter, struct delivery, letter)->net;
    if (--net->deliveries_left == 0 && net->is_running)
        net->on_configured(net->context);
}

/* On the worker's loop. The main mailbox is still open, as net_stop() waits for this thread. */
static void on_delivery(struct letter *letter)
{
    struct delivery *delivery = CONTAINER_OF(letter, struct delivery, letter);
    worker_set_decoders(delivery->worker, delivery->decoders);
    letter->open = on_delivered;
    mailbox_post(&delivery->net->main_worker->mailbox, letter);
}

void net_configure(struct net *net, const struct config *config, void (*on_done)(void *context),
                   void *context)
{
    assert(net->is_running && net->deliveries_left == 0);
    net->on_configured = on_done;
    net->context = context;
    limit_senders(net, config);
    add_config(net, config);
    worker_set_decoders(net->main_worker, decoder_set_new(config, net->metrics, net->worker_count));
    net->deliveries_left = net->worker_count;
    for (size_t i = 0; i < net->worker_count; i++) {
        struct delivery *delivery = &net->deliveries[i];
        *delivery = (struct delivery){{.open = on_delivery},
                                      net,
                                      net->workers[i],
                                      decoder_set_new(config, net->metrics, net->worker_count)};
        mailbox_post(&delivery->worker->mailbox, &delivery->letter);
    }
}

void net_stop(struct net *net)
{
    for (size_t i = 0; i < net->door_count; i++)
        listener_close(&net->doors[i].listener);
    if (!net->is_running)
        return;
    net->is_running = false;
    worker_stop(net->main_worker);
    for (size_t i = 0; i < net->worker_count; i++)
        worker_stop(net->workers[i]);
    for (size_t i = 0; i < net->worker_count; i++)
        worker_join(net->workers[i]);
}

void net_free(struct net *net)
{
    assert(!net->is_running && atomic_load(&net->shares.budget.used) == 0);
    if (net->main_worker)
        worker_free(net->main_worker);
    for (size_t i = 0; i < net->worker_count; i++)
        worker_free(net->workers[i]);
    free(net->workers);
    free(net->deliveries);
    for (size_t i = 0; i < net->door_count; i++) {
        buffer_free(&net->doors[i].name);
        buffer_free(&net->doors[i].key);
    }
    free(net->doors);
    tls_identity_release(net->identity);
    free(net);
}
