#include "server/reload.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/load.h"
#include "net/descriptors.h"
#include "net/tls_identity.h"
#include "server/changes.h"
#include "server/footprint.h"
#include "util/alloc.h"
#include "util/log.h"

enum reload_result {
    RELOAD_REFUSED,
    RELOAD_UNCHANGED,
    RELOAD_CHANGED,
};

struct reloader {
    const char *path;
    struct metrics *metrics;
    struct backend *backend;
    struct net *net;
    struct kafka_sources *sources;
    int signals;
    uv_poll_t poll;
    bool is_running;

    const struct config *config; /* the one in force */

    /* The reload that is under way. */
    uv_work_t work;
    struct config *next;
    struct tls_identity *identity;
    enum reload_result result;
    struct error error;
};

static sigset_t hangup_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    return set;
}

void reloader_block_signal(void)
{
    sigset_t set = hangup_set();
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

struct reloader *reloader_new(const char *path, const struct config *config,
                              struct metrics *metrics, struct error *error)
{
    sigset_t set = hangup_set();
    int signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0) {
        error_system(error, errno, "cannot watch for SIGHUP");
        return NULL;
    }
    struct reloader *reloader = alloc_bytes(sizeof *reloader);
    *reloader = (struct reloader){
        .path = path, .metrics = metrics, .signals = signals, .config = config_hold(config)};
    return reloader;
}

void reloader_free(struct reloader *reloader)
{
    if (!reloader)
        return;
    config_free(reloader->config);
    close(reloader->signals);
    free(reloader);
}

/* A pipe is empty by now, or would keep the reload, and so the shutdown, waiting for a writer. */
static struct config *load_again(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return config_load(path, error);
    error_set(error, "%s is not a regular file, so it cannot be read again; restart instead", path);
    return NULL;
}

static enum reload_result check_config(struct reloader *reloader, const struct config *next,
                                       struct error *error)
{
    if (!config_check_doubts(next, error))
        log_message(LEVEL_WARNING, "%s", error->message);
    if (changes_check(reloader->config, next, error) && kafka_sources_check(next, error) &&
        tls_identity_load(next, &reloader->identity, error)) {
        if (!changes_exist(reloader->config, next))
            return RELOAD_UNCHANGED;
        if (!changes_concern_backend(reloader->config, next) ||
            (descriptors_check(next, error) &&
             reloader->backend->prepare(reloader->backend, next, error)))
            return RELOAD_CHANGED;
    }
    if (error->kind == ERROR_INPUT)
        error_prefix(error, "%s", reloader->path);
    return RELOAD_REFUSED;
}

/* On the thread pool. */
static void prepare(uv_work_t *work)
{
    struct reloader *reloader = CONTAINER_OF(work, struct reloader, work);
    reloader->next = load_again(reloader->path, &reloader->error);
    reloader->result =
        reloader->next ? check_config(reloader, reloader->next, &reloader->error) : RELOAD_REFUSED;
}

static void on_signal(uv_poll_t *poll, int status, int events);

static void await_signal(struct reloader *reloader)
{
    uv_poll_start(&reloader->poll, UV_READABLE, on_signal);
}

static const char *success_detail(const struct reloader *reloader)
{
    if (reloader->config->tls_cert)
        return " and its certificate";
    return reloader->result == RELOAD_UNCHANGED ? "; nothing changed" : "";
}

static void finish(void *context)
{
    struct reloader *reloader = context;
    if (reloader->result == RELOAD_REFUSED) {
        reloader->metrics->reload_failures++;
        log_message(LEVEL_ERROR, "reload refused, so the running config stays: %s",
                    reloader->error.message);
    } else {
        reloader->metrics->reloads++;
        log_message(LEVEL_INFO, "reloaded %s%s", reloader->path, success_detail(reloader));
    }
    if (reloader->is_running)
        await_signal(reloader);
}

static void adopt(struct reloader *reloader, struct config *config)
{
    if (changes_concern_backend(reloader->config, config))
        reloader->backend->configure(reloader->backend, config);
    config_free(reloader->config);
    reloader->config = config;
    footprint_report(config);
    kafka_sources_configure(reloader->sources, config);
    net_configure(reloader->net, config, finish, reloader);
}

static void on_prepared(uv_work_t *work, int status)
{
    assert(status == 0);
    struct reloader *reloader = CONTAINER_OF(work, struct reloader, work);
    if (reloader->is_running && reloader->result != RELOAD_REFUSED)
        net_set_identity(reloader->net, reloader->identity);
    else
        tls_identity_release(reloader->identity);
    reloader->identity = NULL;
    if (reloader->is_running && reloader->result == RELOAD_CHANGED) {
        adopt(reloader, reloader->next);
        return;
    }
    config_free(reloader->next);
    if (reloader->is_running)
        finish(reloader);
}

static void on_signal(uv_poll_t *poll, int status, int events)
{
    struct reloader *reloader = CONTAINER_OF(poll, struct reloader, poll);
    struct signalfd_siginfo info;
    if (status < 0 || !(events & UV_READABLE) || read(reloader->signals, &info, sizeof info) < 0)
        return;
    uv_poll_stop(poll);
    uv_queue_work(poll->loop, &reloader->work, prepare, on_prepared);
}

void reloader_start(struct reloader *reloader, uv_loop_t *loop, struct backend *backend,
                    struct net *net, struct kafka_sources *sources)
{
    reloader->backend = backend;
    reloader->net = net;
    reloader->sources = sources;
    int result = uv_poll_init(loop, &reloader->poll, reloader->signals);
    reloader->is_running = result == 0;
    if (reloader->is_running)
        await_signal(reloader);
    else
        log_message(LEVEL_WARNING, "SIGHUP will be ignored: %s", uv_strerror(result));
}

void reloader_stop(struct reloader *reloader)
{
    if (reloader->is_running)
        uv_close((uv_handle_t *)&reloader->poll, NULL);
    reloader->is_running = false;
}
