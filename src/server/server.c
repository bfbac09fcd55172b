#include "server/server.h"

#include <signal.h>

#include "backend/kafka/kafka.h"
#include "backend/local/local.h"
#include "net/net.h"
#include "server/admin_port.h"
#include "server/footprint.h"
#include "server/heap.h"
#include "server/listeners.h"
#include "server/notify.h"
#include "server/reload.h"
#include "source/kafka/sources.h"
#include "util/log.h"
#include "util/quota.h"

static const int stop_signals[] = {SIGTERM, SIGINT};

struct server {
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(stop_signals)];
    uv_async_t fatal;
    uv_async_t fragmented;
    uv_timer_t each_second;
    struct metrics *metrics;
    struct net *net;
    struct backend *backend;
    struct kafka_sources *sources;
    struct reloader *reloader;
    bool is_stopping;
};

/* With the handlers gone, a second signal ends the process at once, which is just as safe. */
static void stop(struct server *server)
{
    if (server->is_stopping)
        return;
    server->is_stopping = true;
    notify_systemd("STOPPING=1");
    uv_close((uv_handle_t *)&server->each_second, NULL);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++)
        uv_close((uv_handle_t *)&server->signals[i], NULL);
    uv_unref((uv_handle_t *)&server->fatal);
    reloader_stop(server->reloader);
    net_stop(server->net);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    log_message(LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(number));
    stop(handle->data);
}

static void on_fatal(uv_async_t *handle)
{
    stop(handle->data);
}

/* For the other threads: has the main loop run the callback of a uv_async_t. */
static void wake(void *handle)
{
    uv_async_send(handle);
}

static void on_fragmented(uv_async_t *handle)
{
    struct server *server = CONTAINER_OF(handle, struct server, fragmented);
    if (server->backend && !server->is_stopping)
        server->backend->compact(server->backend);
}

static void on_second(uv_timer_t *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, each_second);
    metrics_sample(server->metrics);
    net_set_partition_count(server->net, server->metrics->partition_count);
}

static void watch_signals(struct server *server)
{
    for (size_t i = 0; i < COUNT_OF(server->signals); i++) {
        uv_signal_init(&server->loop, &server->signals[i]);
        server->signals[i].data = server;
        uv_signal_start(&server->signals[i], on_stop_signal, stop_signals[i]);
    }
}

static bool serve(struct server *server, const struct config *config, struct error *error)
{
    server->net = net_open(&server->loop, config, quota_for_requests(config->limits.memory_bytes),
                           server->metrics, error);
    if (!server->net)
        return false;
    watch_signals(server);
    uv_timer_init(&server->loop, &server->each_second);
    struct backend_setting setting = {config, server->metrics, wake, &server->fatal};
    struct mqtt_listener *mqtt = mqtt_listener_new(config);
    if (listeners_bind(server->net, config, mqtt, error))
        server->backend = (config->kafka.brokers ? kafka_open : local_open)(setting, error);
    struct file admin_port = {0};
    if (server->backend) {
        if (config->admin.is_on && config->admin.ipv4.sin_port == 0)
            admin_port_publish(&admin_port, config, net_port(server->net, "admin"));
        net_set_partition_count(server->net, server->metrics->partition_count);
        mqtt_listener_start(mqtt, config);
        net_start(server->net, &server->backend->intake);
        server->sources =
            kafka_sources_new(server->backend, net_request_memory(server->net), server->metrics);
        kafka_sources_configure(server->sources, config);
        reloader_start(server->reloader, &server->loop, server->backend, server->net,
                       server->sources);
        metrics_sample(server->metrics);
        uv_timer_start(&server->each_second, on_second, 1000, 1000);
        log_message(LEVEL_INFO, "ready");
        notify_systemd("READY=1");
    } else {
        stop(server);
    }
    uv_run(&server->loop, UV_RUN_DEFAULT);
    admin_port_withdraw(&admin_port);
    mqtt_listener_stop(mqtt);
    kafka_sources_free(server->sources);
    bool is_clean = server->backend && server->backend->close(server->backend, error);
    net_free(server->net);
    mqtt_listener_free(mqtt);
    return is_clean;
}

static bool serve_within_limit(struct server *server, const struct config *config,
                               struct error *error)
{
    uv_async_init(&server->loop, &server->fragmented, on_fragmented);
    uv_unref((uv_handle_t *)&server->fragmented);
    struct heap *heap = heap_start(config->limits.memory_bytes, wake, &server->fragmented);
    bool is_clean = serve(server, config, error);
    heap_stop(heap);
    uv_close((uv_handle_t *)&server->fragmented, NULL);
    return is_clean;
}

bool server_run(const char *path, const struct config *config, struct error *error)
{
    /* A file that meets ulimit -f is a failed write like any other. */
    signal(SIGXFSZ, SIG_IGN);
    struct server server = {.fatal.data = &server};
    int result = uv_loop_init(&server.loop);
    if (result == 0)
        result = uv_async_init(&server.loop, &server.fatal, on_fatal);
    if (result != 0)
        return error_system(error, -result, "cannot start the event loop");
    server.metrics = metrics_new();
    server.metrics->memory_limit_bytes = config->limits.memory_bytes;
    server.metrics->session_memory_limit_bytes = quota_for_state(config->limits.memory_bytes);

    log_message(LEVEL_INFO, "seqd %s is starting", SEQD_VERSION);
    footprint_report(config);
    server.reloader = reloader_new(path, config, server.metrics, error);
    bool is_clean = server.reloader && serve_within_limit(&server, config, error);
    if (is_clean)
        log_message(LEVEL_INFO, "stopped");

    uv_close((uv_handle_t *)&server.fatal, NULL);
    uv_run(&server.loop, UV_RUN_DEFAULT);
    uv_loop_close(&server.loop);
    reloader_free(server.reloader);
    metrics_free(server.metrics);
    return is_clean;
}
