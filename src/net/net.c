#include "net/net.h"

#include <signal.h>

#include "net/admission.h"
#include "net/descriptors.h"
#include "net/listener.h"
#include "net/tls_identity.h"
#include "util/alloc.h"

#define TURNED_AWAY_MAX 64
#define ACCEPTS_PER_TURN 64

/* One of the loops that serve senders. On a reload its message takes a new decoder set to the
 * worker, and then comes back to say that it has arrived. */
struct sender_loop {
    struct mailbox_message message;
    struct net *net;
    struct worker *worker;
    struct decoder_set *decoders;
};

/* A listener, and the two groups that its connections can join. */
struct endpoint {
    struct endpoint *next;
    struct listener listener;
    struct net *net;
    struct connection_group admitted;
    struct connection_group turned_away;
    struct protocol busy_protocol;
    bool uses_tls;
};

struct net {
    uv_loop_t *loop;
    struct metrics *metrics;
    struct endpoint *endpoints; /* in the order in which they were bound */
    struct endpoint **endpoints_end;
    struct tls_identity *identity; /* or NULL */
    bool is_running;
    size_t partition_count; /* for which descriptors are kept back */
    uint64_t senders_max;

    struct worker *main_worker; /* on `loop`: serves admin, and turns connections away */
    struct sender_loop *loops;
    size_t loop_count;
    size_t next_loop;
    struct rate_table *rate_table; /* NULL until a stream has a `rate` */

    size_t deliveries_left;
    void (*on_configured)(void *context);
    void *context;

    struct request_memory memory;
    /* An operator must get through when senders have used up the budget. Connections that draw on
     * this one are few, and their bodies small. */
    struct request_memory unlimited;
    metric operators_open;
    metric turned_away_open;
};

static bool on_sender(struct listener *listener, int descriptor)
{
    struct endpoint *endpoint = CONTAINER_OF(listener, struct endpoint, listener);
    struct net *net = endpoint->net;
    endpoint->admitted.open_max = net->senders_max;
    if (endpoint->uses_tls)
        endpoint->admitted.identity = endpoint->turned_away.identity = net->identity;
    if (!admission_try(&endpoint->admitted, net->loops[net->next_loop].worker, descriptor))
        return admission_turn_away(&endpoint->turned_away, net->main_worker, descriptor);
    net->next_loop = (net->next_loop + 1) % net->loop_count;
    return true;
}

static bool on_operator(struct listener *listener, int descriptor)
{
    struct endpoint *endpoint = CONTAINER_OF(listener, struct endpoint, listener);
    struct worker *worker = endpoint->net->main_worker;
    return admission_try(&endpoint->admitted, worker, descriptor) ||
           admission_turn_away(&endpoint->turned_away, worker, descriptor);
}

bool net_listen(struct net *net, const struct net_listener *setting, struct error *error)
{
    if (!setting->address->is_on)
        return true;
    struct endpoint *endpoint = alloc_bytes(sizeof *endpoint);
    *endpoint = (struct endpoint){
        .net = net,
        .listener.on_connection = on_sender,
        .listener.accepts_per_turn = ACCEPTS_PER_TURN,
        .admitted.protocol = setting->protocol,
        .admitted.context = setting->context,
        .admitted.memory = &net->memory,
        .admitted.open = &net->metrics->connections_open,
        .turned_away.protocol = &endpoint->busy_protocol,
        .turned_away.memory = &net->unlimited,
        .turned_away.open = &net->turned_away_open,
        .turned_away.open_max = TURNED_AWAY_MAX,
        .busy_protocol = admission_busy_protocol(setting->protocol),
        .uses_tls = setting->uses_tls,
        .listener.name = alloc_text(setting->name),
        .listener.key = alloc_text(setting->key),
    };
    if (setting->operators_max > 0) {
        endpoint->listener.on_connection = on_operator;
        /* So each connection is read before a later one can evict it for being silent. */
        endpoint->listener.accepts_per_turn = 1;
        endpoint->admitted.memory = &net->unlimited;
        endpoint->admitted.open = &net->operators_open;
        endpoint->admitted.open_max = setting->operators_max;
        endpoint->admitted.evicts = true;
    }
    *net->endpoints_end = endpoint;
    net->endpoints_end = &endpoint->next;
    return listener_bind(&endpoint->listener, setting->address, error);
}

uint16_t net_port(const struct net *net, const char *name)
{
    for (const struct endpoint *each = net->endpoints; each; each = each->next)
        if (strcmp(each->listener.name, name) == 0)
            return listener_port(&each->listener);
    return 0;
}

struct request_memory *net_request_memory(struct net *net)
{
    return &net->memory;
}

void net_set_partition_count(struct net *net, size_t count)
{
    if (count == 0 || count == net->partition_count)
        return;
    net->partition_count = count;
    net->senders_max = descriptors_connections_max(net->main_worker->decoders->config, count);
}

void net_set_identity(struct net *net, struct tls_identity *identity)
{
    tls_identity_release(net->identity);
    net->identity = identity;
}

/* Makes each stream's metrics appear before its first event. */
static void add_stream_metrics(struct net *net, const struct config *config)
{
    for (size_t i = 0; i < config->stream_count; i++)
        metrics_add_stream(net->metrics, config->streams[i]);
}

static struct decoder_set *new_decoders(struct net *net, const struct config *config,
                                        size_t loop_count)
{
    return decoder_set_new_with_rates(config, net->metrics, loop_count, &net->rate_table);
}

static bool make_workers(struct net *net, const struct config *config, struct error *error)
{
    size_t count = config->threads > 0 ? config->threads : uv_available_parallelism();
    add_stream_metrics(net, config);
    net->loops = alloc_zeroed(count, sizeof *net->loops);
    for (; net->loop_count < count; net->loop_count++) {
        struct decoder_set *decoders = new_decoders(net, config, count);
        struct worker *worker = worker_new(NULL, decoders, &net->memory, error);
        if (!worker)
            return false;
        net->loops[net->loop_count] = (struct sender_loop){.net = net, .worker = worker};
    }
    net->main_worker = worker_new(net->loop, new_decoders(net, config, count), &net->memory, error);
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
    net->memory.budget.limit = memory_bytes;
    net->memory.budget.common = memory_bytes / 8;
    net->memory.read_budget =
        (struct budget){.limit = memory_bytes / 2, .common = memory_bytes / 32};
    net->unlimited.budget.limit = SIZE_MAX;
    net->endpoints_end = &net->endpoints;
    if (descriptors_check(config, error) && tls_identity_load(config, &net->identity, error) &&
        make_workers(net, config, error)) {
        net_set_partition_count(net, MAX(config->kafka.partitions, 1));
        return net;
    }
    net_free(net);
    return NULL;
}

void net_start(struct net *net, struct intake *intake)
{
    /* The loop's clock has stood still during recovery. */
    uv_update_time(net->loop);
    worker_start(net->main_worker, intake, &connection_callbacks);
    for (size_t i = 0; i < net->loop_count; i++)
        worker_start(net->loops[i].worker, intake, &connection_callbacks);
    net->is_running = true;
    for (struct endpoint *endpoint = net->endpoints; endpoint; endpoint = endpoint->next)
        listener_start(&endpoint->listener, net->loop);
}

static void on_delivered(struct mailbox_message *message)
{
    struct net *net = CONTAINER_OF(message, struct sender_loop, message)->net;
    if (--net->deliveries_left == 0 && net->is_running)
        net->on_configured(net->context);
}

/* On the worker's loop. The main mailbox is still open, as net_stop() waits for this thread. */
static void on_delivery(struct mailbox_message *message)
{
    struct sender_loop *loop = CONTAINER_OF(message, struct sender_loop, message);
    worker_set_decoders(loop->worker, loop->decoders);
    message->handle = on_delivered;
    mailbox_post(&loop->net->main_worker->mailbox, message);
}

void net_configure(struct net *net, const struct config *config, void (*on_done)(void *context),
                   void *context)
{
    assert(net->is_running && net->deliveries_left == 0);
    net->on_configured = on_done;
    net->context = context;
    net->senders_max = descriptors_connections_max(config, net->partition_count);
    add_stream_metrics(net, config);
    worker_set_decoders(net->main_worker, new_decoders(net, config, net->loop_count));
    net->deliveries_left = net->loop_count;
    for (size_t i = 0; i < net->loop_count; i++) {
        struct sender_loop *loop = &net->loops[i];
        loop->decoders = new_decoders(net, config, net->loop_count);
        loop->message.handle = on_delivery;
        mailbox_post(&loop->worker->mailbox, &loop->message);
    }
}

void net_stop(struct net *net)
{
    for (struct endpoint *endpoint = net->endpoints; endpoint; endpoint = endpoint->next)
        listener_close(&endpoint->listener);
    if (!net->is_running)
        return;
    net->is_running = false;
    worker_stop(net->main_worker);
    for (size_t i = 0; i < net->loop_count; i++)
        worker_stop(net->loops[i].worker);
    for (size_t i = 0; i < net->loop_count; i++)
        worker_join(net->loops[i].worker);
}

void net_free(struct net *net)
{
    assert(!net->is_running && atomic_load(&net->memory.budget.used) == 0);
    if (net->main_worker)
        worker_free(net->main_worker);
    for (size_t i = 0; i < net->loop_count; i++)
        worker_free(net->loops[i].worker);
    free(net->loops);
    rate_table_free(net->rate_table);
    for (struct endpoint *endpoint; (endpoint = net->endpoints);) {
        net->endpoints = endpoint->next;
        free(endpoint->listener.name);
        free(endpoint->listener.key);
        free(endpoint);
    }
    tls_identity_release(net->identity);
    free(net);
}
