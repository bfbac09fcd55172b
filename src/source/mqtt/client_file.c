#include "source/mqtt/client_file.h"

#include "util/alloc.h"
#include "util/block_file.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/thread.h"

#define SAVE_INTERVAL_US 1000000

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'm', 'q', 't'}, 1};

struct mqtt_client_file {
    struct mqtt_clients *clients;
    struct path path;
    uint64_t saved_change_count;
    bool is_failing;

    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool is_closing;
};

static bool load(struct mqtt_client_file *file, struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, file->path.text, &format, error);
    if (block_reader_next(&reader))
        mqtt_clients_restore(file->clients, &reader.item, clock_steady_us() / 1000);
    return block_reader_finish(&reader) || error_is_missing_file(error);
}

static bool write_file(struct mqtt_client_file *file, struct error *error)
{
    struct block_writer writer;
    /* With Kafka as the log, nothing else may have needed the folder yet. */
    if (!folder_make(path_parent(file->path.text).text, error))
        return false;
    block_writer_start(&writer, file->path.text, &format, error);
    mqtt_clients_save(file->clients, block_writer_next(&writer), clock_steady_us() / 1000);
    return block_writer_finish(&writer);
}

static void save(struct mqtt_client_file *file)
{
    struct error error;
    uint64_t change_count = mqtt_clients_change_count(file->clients);
    bool is_saved = write_file(file, &error);
    if (is_saved)
        file->saved_change_count = change_count;
    else if (!file->is_failing)
        log_message(LEVEL_WARNING, "mqtt: a restart would forget the newest clients' sessions: %s",
                    error.message);
    file->is_failing = !is_saved;
}

/* Returns false if the file is being closed. */
static bool await_interval(struct mqtt_client_file *file)
{
    pthread_mutex_lock(&file->mutex);
    if (!file->is_closing)
        condition_wait(&file->wake, &file->mutex, clock_steady_us() + SAVE_INTERVAL_US);
    bool goes_on = !file->is_closing;
    pthread_mutex_unlock(&file->mutex);
    return goes_on;
}

static void *run(void *argument)
{
    struct mqtt_client_file *file = argument;
    while (await_interval(file))
        if (mqtt_clients_change_count(file->clients) != file->saved_change_count)
            save(file);
    /* Sessions may have expired, which counts as no change. */
    if (mqtt_clients_change_count(file->clients) > 0)
        save(file);
    return NULL;
}

struct mqtt_client_file *mqtt_client_file_open(const char *data_dir, struct mqtt_clients *clients)
{
    struct error error;
    struct mqtt_client_file *file = alloc_zeroed(1, sizeof *file);
    file->clients = clients;
    file->path = path_format("%s/mqtt-clients", data_dir);
    if (!load(file, &error)) {
        log_message(LEVEL_WARNING, "mqtt: the clients' earlier sessions are forgotten: %s",
                    error.message);
        if (error.kind == ERROR_VERSION) {
            free(file);
            return NULL;
        }
    }
    file->saved_change_count = mqtt_clients_change_count(clients);
    file->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    file->wake = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    thread_start(&file->thread, "seqd-mqtt", run, file);
    return file;
}

void mqtt_client_file_close(struct mqtt_client_file *file)
{
    if (!file)
        return;
    pthread_mutex_lock(&file->mutex);
    file->is_closing = true;
    pthread_cond_signal(&file->wake);
    pthread_mutex_unlock(&file->mutex);
    pthread_join(file->thread, NULL);
    free(file);
}
