#include "source/kafka/sources.h"

#include "kafka/client.h"
#include "source/kafka/consumer.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/thread.h"

struct source_thread {
    struct source_thread *next;
    pthread_t id;
    struct consumer_setting setting;

    pthread_cond_t wake;
    pthread_mutex_t mutex;            /* held to change the rest */
    const struct config *next_config; /* that the thread has not yet taken, or NULL */
    bool is_stopping;
    _Atomic bool is_interrupted; /* by either of those two */
};

struct kafka_sources {
    struct consumer_setting common;
    struct source_thread *threads;
};

bool kafka_sources_check(const struct config *config, struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        if (stream->access.source.topic &&
            !client_check_options(&stream->access.source.options, error))
            return error_prefix(error, "streams.%s.source.options", stream->name);
    }
    return true;
}

/* On the source's thread */

static void sleep_until(struct source_thread *thread, uint64_t until_us)
{
    pthread_mutex_lock(&thread->mutex);
    while (!thread->is_interrupted && clock_steady_us() < until_us)
        condition_wait(&thread->wake, &thread->mutex, until_us);
    pthread_mutex_unlock(&thread->mutex);
}

/* NULL for a stop. */
static const struct config *await_config(struct source_thread *thread)
{
    sleep_until(thread, UINT64_MAX);
    pthread_mutex_lock(&thread->mutex);
    const struct config *config = thread->next_config;
    thread->next_config = NULL;
    thread->is_interrupted = thread->is_stopping;
    pthread_mutex_unlock(&thread->mutex);
    return config;
}

static void *run(void *argument)
{
    struct source_thread *thread = argument;
    for (const struct config *config; (config = await_config(thread)); config_free(config)) {
        struct consumer *consumer = consumer_new(&thread->setting, config);
        while (consumer && !thread->is_interrupted)
            sleep_until(thread, consumer_step(consumer));
        consumer_free(consumer);
    }
    return NULL;
}

/* On the caller's thread */

/* A NULL config stops it. */
static void interrupt(struct source_thread *thread, const struct config *config)
{
    pthread_mutex_lock(&thread->mutex);
    config_free(thread->next_config);
    thread->next_config = config ? config_hold(config) : NULL;
    thread->is_stopping = !config;
    thread->is_interrupted = true;
    pthread_cond_signal(&thread->wake);
    pthread_mutex_unlock(&thread->mutex);
}

static void start_thread_once(struct kafka_sources *sources, const char *stream)
{
    struct source_thread **place = &sources->threads;
    while (*place && strcmp((*place)->setting.stream, stream) != 0)
        place = &(*place)->next;
    if (*place)
        return;
    struct source_thread *thread = *place = alloc_bytes(sizeof *thread);
    *thread = (struct source_thread){.setting = sources->common,
                                     .wake = PTHREAD_COND_INITIALIZER,
                                     .mutex = PTHREAD_MUTEX_INITIALIZER};
    thread->setting.stream = alloc_text(stream);
    thread->setting.is_interrupted = &thread->is_interrupted;
    thread_start(&thread->id, "seqd-source", run, thread);
}

struct kafka_sources *kafka_sources_new(struct backend *backend, struct request_memory *memory,
                                        struct metrics *metrics)
{
    struct kafka_sources *sources = alloc_bytes(sizeof *sources);
    *sources = (struct kafka_sources){
        .common = {.backend = backend, .memory = memory, .metrics = metrics}};
    return sources;
}

void kafka_sources_configure(struct kafka_sources *sources, const struct config *config)
{
    for (size_t i = 0; i < config->stream_count; i++)
        if (config->streams[i]->access.source.topic)
            start_thread_once(sources, config->streams[i]->name);
    for (struct source_thread *thread = sources->threads; thread; thread = thread->next)
        interrupt(thread, config);
}

void kafka_sources_free(struct kafka_sources *sources)
{
    if (!sources)
        return;
    for (struct source_thread *thread = sources->threads; thread; thread = thread->next)
        interrupt(thread, NULL);
    for (struct source_thread *thread; (thread = sources->threads);) {
        sources->threads = thread->next;
        pthread_join(thread->id, NULL);
        offset_table_release(&thread->setting.offsets);
        free(thread->setting.stream);
        free(thread);
    }
    free(sources);
}
