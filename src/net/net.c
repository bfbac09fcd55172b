#include "net/net.h"

#include <signal.h>

#include "net/admission.h"
#include "net/descriptors.h"
#include "net/listener.h"
#include "net/tls_identity.h"
#include "util/alloc.h"

#define TURNED_AWAY_MAX 64

/* Takes a new decoder set to one worker, and then comes back to say that it has arrived. */
struct delivery {
    struct mailbox_message message;
    struct net *net;
    struct worker *worker;
    struct decoder_set *decoders;
};

/* A listener, and the two groups that its connections can join. */
struct endpoint {
    struct link link;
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
    struct link endpoints;
    struct tls_identity *identity; /* or NULL */
    bool is_running;
    struct descriptor_needs needs;
    uint64_t senders_max;

    struct worker *main_worker; /* on `loop`: serves admin, and turns connections away */
    struct worker **workers;
    size_t worker_count;
    size_t next_worker;

    struct delivery *deliveries; /* one for each of `workers` */
    size_t deliveries_left;
    void (*on_configured)(void *context);
    void *context;

    struct request_memory memory;
    /* An operator must get through when senders have used up the budget. Connections that draw on
     * this one are few, and have no bodies. */
    struct request_memory unlimited;
    metric operators_open;
    metric turned_away_open;
};

static struct endpoint *endpoint_of(struct link *link)
{
    return CONTAINER_OF(link, struct endpoint, link);
}

static bool on_sender(struct listener *listener, int descriptor)
{
    struct endpoint *endpoint = CONTAINER_OF(listener, struct endpoint, listener);
    struct net *net = endpoint->net;
    endpoint->admitted.open_max = net->senders_max;
    if (endpoint->uses_tls)
        endpoint->admitted.identity = endpoint->turned_away.identity = net->identity;
    if (!admission_try(&endpoint->admitted, net->workers[net->next_worker], descriptor))
        return admission_turn_away(&endpoint->turned_away, net->main_worker, descriptor);
    net->next_worker = (net->next_worker + 1) % net->worker_count;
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
    struct endpoint *endpoint = alloc_bytes(sizeof *endpoint);
    *endpoint = (struct endpoint){
        .net = net,
        .listener.on_connection = on_sender,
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
        endpoint->admitted.memory = &net->unlimited;
        endpoint->admitted.open = &net->operators_open;
        endpoint->admitted.open_max = setting->operators_max;
        endpoint->admitted.evicts = true;
    }
    list_append(&net->endpoints, &endpoint->link);
    return listener_bind(&endpoint->listener, setting->address, error);
}

static void limit_senders(struct net *net, const struct config *config)
{
    net->needs.connections = config->limits.connections;
    net->needs.per_partition = descriptors_per_partition(config);
    if (net->needs.partition_count == 0)
        net->needs.partition_count = MAX(config->kafka.partitions, 1);
    net->senders_max = descriptors_connections_max(&net->needs);
}

void net_set_partition_count(struct net *net, size_t count)
{
    if (count == 0 || count == net->needs.partition_count)
        return;
    net->needs.partition_count = count;
    net->senders_max = descriptors_connections_max(&net->needs);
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

static bool make_workers(struct net *net, const struct config *config, struct error *error)
{
    size_t count = config->threads > 0 ? config->threads : uv_available_parallelism();
    add_stream_metrics(net, config);
    net->deliveries = alloc_zeroed(count, sizeof *net->deliveries);
    net->workers = alloc_zeroed(count, sizeof(struct worker *));
    for (; net->worker_count < count; net->worker_count++) {
        struct decoder_set *decoders = decoder_set_new(config, net->metrics, count);
        net->workers[net->worker_count] = worker_new(NULL, decoders, &net->memory.budget, error);
        if (!net->workers[net->worker_count])
            return false;
    }
    net->main_worker = worker_new(net->loop, decoder_set_new(config, net->metrics, count),
                                  &net->memory.budget, error);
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
    net->unlimited.budget.limit = SIZE_MAX;
    list_init(&net->endpoints);
    if (descriptors_check(config, error) && tls_identity_load(config, &net->identity, error) &&
        make_workers(net, config, error)) {
        limit_senders(net, config);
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
    for (size_t i = 0; i < net->worker_count; i++)
        worker_start(net->workers[i], intake, &connection_callbacks);
    net->is_running = true;
    LIST_EACH (link, &net->endpoints)
        listener_start(&endpoint_of(link)->listener, net->loop);
}

static void on_delivered(struct mailbox_message *message)
{
    struct net *net = CONTAINER_OF(message, struct delivery, message)->net;
    if (--net->deliveries_left == 0 && net->is_running)
        net->on_configured(net->context);
}

/* On the worker's loop. The main mailbox is still open, as net_stop() waits for this thread. */
static void on_delivery(struct mailbox_message *message)
{
    struct delivery *delivery = CONTAINER_OF(message, struct delivery, message);
    worker_set_decoders(delivery->worker, delivery->decoders);
    message->handle = on_delivered;
    mailbox_post(&delivery->net->main_worker->mailbox, message);
}

void net_configure(struct net *net, const struct config *config, void (*on_done)(void *context),
                   void *context)
{
    assert(net->is_running && net->deliveries_left == 0);
    net->on_configured = on_done;
    net->context = context;
    limit_senders(net, config);
    add_stream_metrics(net, config);
    worker_set_decoders(net->main_worker, decoder_set_new(config, net->metrics, net->worker_count));
    net->deliveries_left = net->worker_count;
    for (size_t i = 0; i < net->worker_count; i++) {
        struct delivery *delivery = &net->deliveries[i];
        *delivery = (struct delivery){{.handle = on_delivery},
                                      net,
                                      net->workers[i],
                                      decoder_set_new(config, net->metrics, net->worker_count)};
        mailbox_post(&delivery->worker->mailbox, &delivery->message);
    }
}

void net_stop(struct net *net)
{
    LIST_EACH (link, &net->endpoints)
        listener_close(&endpoint_of(link)->listener);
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
    assert(!net->is_running && atomic_load(&net->memory.budget.used) == 0);
    if (net->main_worker)
        worker_free(net->main_worker);
    for (size_t i = 0; i < net->worker_count; i++)
        worker_free(net->workers[i]);
    free(net->workers);
    free(net->deliveries);
    for (struct link *link = net->endpoints.next; link != &net->endpoints;) {
        struct endpoint *endpoint = endpoint_of(link);
        link = link->next;
        free(endpoint->listener.name);
        free(endpoint->listener.key);
        free(endpoint);
    }
    tls_identity_release(net->identity);
    free(net);
}
