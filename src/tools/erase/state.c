#include "tools/erase/state.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/erase.h"
#include "backend/local/stopped.h"
#include "backend/rejected.h"
#include "tools/erase/admin_client.h"
#include "util/alloc.h"

struct job {
    const struct config *config;
    const char *stream;
    const struct names *keys;
    bool is_dry_run;
    struct erase_state *state;
    int64_t rejected_until_ms;
};

static struct id hash_of(const struct job *job, size_t index)
{
    return erased_key_hash(slice_of_text(job->stream), slice_of_text(job->keys->items[index]));
}

/* Through a running server */

/* Empty if the reply lacks it. */
static const char *field_of(const struct admin_reply *reply, const char *name)
{
    const struct node *field = node_find(reply->json, name);
    return field && field->kind == NODE_SCALAR ? field->text : "";
}

static bool check_reply(const struct admin_client *client, const struct admin_reply *reply,
                        const char *expected, struct error *error)
{
    const char *message = field_of(reply, "error");
    if (reply->status == 200 && strcmp(field_of(reply, "status"), expected) == 0)
        return true;
    if (!*message)
        return error_set(error, "what listens at %s is not seqd", client->host);
    if (reply->status == 404 && strstr(message, "there is no route"))
        return error_set(error,
                         "the server at %s is an older seqd, which cannot erase: upgrade it first",
                         client->host);
    if (reply->status == 401)
        return error_set(error,
                         "the server at %s needs one of its admin_tokens in SEQD_ADMIN_TOKEN",
                         client->host);
    return error_of_kind(error, reply->status == 503 ? ERROR_SYSTEM : ERROR_INPUT,
                         "the server at %s refused to erase: %s", client->host, message);
}

static bool post(const struct job *job, const struct admin_client *client, struct slice hashes,
                 struct admin_reply *reply, struct error *error)
{
    const struct config *config = job->config;
    struct path target = path_format(
        "/v1/erase?data_dir=%s&output_dir=%s&stream=%s%s", folder_id_of(config->data_dir).text,
        folder_id_of(config->output_dir).text, job->stream, hashes.size ? "" : "&dry_run=true");
    return admin_client_post(client, target.text, hashes, reply, error);
}

/* Makes sure of the server before it is sent anything. */
static bool reach_server(const struct job *job, struct admin_client *client, struct error *error)
{
    struct admin_reply reply;
    if (admin_client_init(client, job->config, error) &&
        post(job, client, slice_of_text(""), &reply, error)) {
        bool is_fit = check_reply(client, &reply, "checked", error);
        node_free(reply.json);
        return is_fit;
    }
    if (job->config->kafka.brokers)
        return error_prefix(error, "with Kafka, an erase needs this node to be running");
    error_prefix(error, "data_dir %s is in use by a seqd that cannot be reached",
                 job->config->data_dir);
    return error_append(error, "; stop it, or try again once it is ready");
}

static void add_hex_lines(struct buffer *to, const struct job *job, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        struct id hash = hash_of(job, i);
        for (size_t at = 0; at < sizeof hash.bytes; at++)
            buffer_format(to, "%02x", hash.bytes[at]);
        buffer_add_byte(to, '\n');
    }
}

static void note_reply(struct job *job, const struct admin_reply *reply)
{
    const char *sessions = field_of(reply, "sessions");
    job->state->has_counted = *sessions != '\0';
    job->state->sessions += strtoull(sessions, NULL, 10);
    job->rejected_until_ms = strtoll(field_of(reply, "rejected_until_ms"), NULL, 10);
}

/* A request that is too large for limits.body, or for a Kafka message, is halved. */
static bool erase_through_server(struct job *job, struct error *error)
{
    struct admin_client client;
    job->state->was_running = true;
    bool done = reach_server(job, &client, error);
    size_t most = ERASE_KEYS_MAX;
    for (size_t first = 0; done && !job->is_dry_run && first < job->keys->count;) {
        size_t count = MIN(most, job->keys->count - first);
        struct buffer hashes = {0};
        struct admin_reply reply;
        add_hex_lines(&hashes, job, first, count);
        done = post(job, &client, buffer_slice(&hashes), &reply, error);
        buffer_free(&hashes);
        if (!done)
            break;
        if (reply.status == 413 && count > 1) {
            most = count / 2;
        } else if ((done = check_reply(&client, &reply, "erased", error))) {
            note_reply(job, &reply);
            first += count;
        }
        node_free(reply.json);
    }
    return done;
}

/* With the server stopped */

/* The new log and checkpoint would belong to this user, and the server could not write to them. */
static bool check_owner(const struct config *config, struct error *error)
{
    struct stat status;
    if (stat(path_format("%s/identity", config->data_dir).text, &status) != 0 ||
        status.st_uid == geteuid() || status.st_uid == 0)
        return true;
    return error_set(error,
                     "the files in data_dir %s belong to the user with id %ju: run this as that "
                     "user, or start the server first",
                     config->data_dir, (uintmax_t)status.st_uid);
}

static bool erase_in_data_dir(struct job *job, struct error *error)
{
    struct data_dir *data_dir = job->is_dry_run || check_owner(job->config, error)
                                    ? data_dir_open(job->config, error)
                                    : NULL;
    if (!data_dir)
        return false;
    size_t count = (job->keys->count + ERASE_KEYS_MAX - 1) / ERASE_KEYS_MAX;
    struct buffer *entries = alloc_zeroed(count + 1, sizeof *entries);
    for (size_t i = 0; i < job->keys->count; i++) {
        if (i % ERASE_KEYS_MAX == 0)
            entry_begin_erase(&entries[i / ERASE_KEYS_MAX], job->stream);
        entry_add_erased_key(&entries[i / ERASE_KEYS_MAX], hash_of(job, i));
    }
    bool done = (job->is_dry_run ? stopped_count : stopped_erase)(data_dir, entries, count,
                                                                  &job->state->sessions, error);
    /* While the lock is still held, so that no file of a new server is among them. */
    done = done && rejected_list_closed(job->config, job->stream, INT64_MAX,
                                        &job->state->rejected_files, error);
    for (size_t i = 0; i < count; i++)
        buffer_free(&entries[i]);
    free(entries);
    data_dir_close(data_dir);
    return done;
}

static bool erase_locally(struct job *job, struct data_dir_use use, struct error *error)
{
    job->state->has_counted = true;
    if (!use.has_log)
        return rejected_list_closed(job->config, job->stream, INT64_MAX,
                                    &job->state->rejected_files, error);
    if (erase_in_data_dir(job, error))
        return true;
    return error->kind == ERROR_DAMAGE && error_append(error, "; run `seqd salvage` first");
}

bool erase_state(const struct config *config, const struct stream *stream, const struct names *keys,
                 bool is_dry_run, struct erase_state *state, struct error *error)
{
    *state = (struct erase_state){0};
    struct job job = {config, stream->name, keys, is_dry_run, state, INT64_MAX};
    struct data_dir_use use = {.is_locked = true};
    if (config->kafka.brokers)
        state->writer = path_format("%s", strrchr(config->state_dir, '/') + 1);
    else if (!data_dir_find_use(config, &use, error))
        return false;
    if (use.has_id)
        state->writer = path_format("%016" PRIx64, use.id);
    if (!use.is_locked)
        return erase_locally(&job, use, error);
    return erase_through_server(&job, error) &&
           rejected_list_closed(config, stream->name, job.rejected_until_ms, &state->rejected_files,
                                error);
}
