#include "config/load.h"

#include <errno.h>
#include <stdio.h>

#include "config/access_keys.h"
#include "config/address.h"
#include "config/document.h"
#include "config/kafka_keys.h"
#include "config/keys.h"
#include "config/stream_keys.h"
#include "config/units.h"
#include "util/alloc.h"

#define FILE_BYTES_MAX (4 * MIB)
#define NODE_NAME_MAX 64
#define NODE_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static bool read_listen(struct setting setting, struct error *error)
{
    const struct config *config = setting.field;
    if (!read_section(setting, error))
        return false;
    const struct address *addresses[] = {&config->http, &config->tcp, &config->admin,
                                         &config->mqtt};
    const struct key *keys = setting.key->section;
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        for (size_t j = 0; j < i; j++)
            if (address_overlaps(addresses[j], addresses[i]))
                return node_fail(setting.node, error, "%s (%s) and %s (%s) need different ports",
                                 keys[j].name, addresses[j]->text, keys[i].name,
                                 addresses[i]->text);
    return true;
}

static bool read_folder(struct setting setting, struct error *error)
{
    if (!read_text(setting, error))
        return false;
    char *path = *(char **)setting.field;
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/'; size--)
        path[size - 1] = '\0';
    return true;
}

static bool read_output_dir(struct setting setting, struct error *error)
{
    const struct config *config = setting.target;
    if (!read_folder(setting, error))
        return false;
    return strcmp(config->output_dir, config->data_dir) != 0 ||
           node_fail(setting.node, error, "this is data_dir too; write another, such as %s/out",
                     config->data_dir);
}

static bool read_node_name(struct setting setting, struct error *error)
{
    if (!read_text(setting, error))
        return false;
    const char *name = setting.node->text;
    return (strlen(name) <= NODE_NAME_MAX && !name[strspn(name, NODE_NAME_CHARACTERS)]) ||
           node_expected(setting.node, "up to 64 letters, digits, _ or - (it goes into file names)",
                         error);
}

static int compare_streams(const void *a, const void *b)
{
    return strcmp((*(struct stream *const *)a)->name, (*(struct stream *const *)b)->name);
}

static bool read_streams(struct setting setting, struct error *error)
{
    struct config *config = setting.field;
    const struct node *map = setting.node;
    if (map->kind != NODE_MAP || map->count == 0)
        return node_fail(map, error, "expected at least one stream, as in `streams: %s`",
                         setting.key->required);
    config->streams = alloc_zeroed(map->count, sizeof(struct stream *));
    for (size_t i = 0; i < map->count; i++) {
        struct stream *stream = stream_read(config, map->items[i]->key, map->items[i], error);
        if (!stream)
            return false;
        config->streams[config->stream_count++] = stream;
        for (size_t j = 0; j < stream->access.tokens.count; j++)
            names_add(&config->sender_tokens, stream->access.tokens.items[j]);
    }
    qsort(config->streams, config->stream_count, sizeof(struct stream *), compare_streams);
    return access_check_readers(config, map, error);
}

#define FIELD(member) .offset = offsetof(struct config, member)

static const struct key listen_keys[] = {
    {"http", .read = read_address, FIELD(http), .fallback = "127.0.0.1:8470"},
    {"tcp", .read = read_address, FIELD(tcp), .fallback = "127.0.0.1:8471"},
    {"admin", .read = read_address, FIELD(admin), .fallback = "127.0.0.1:8472"},
    {"mqtt", .read = read_address, FIELD(mqtt), .fallback = "off"},
    {0},
};

static const struct key limit_keys[] = {
    {"memory", .read = read_size, FIELD(limits.memory_bytes), .fallback = "1GiB",
     KEY_RANGE(16 * MIB, INT64_MAX)},
    {"body", .read = read_size, FIELD(limits.body_bytes), .fallback = "32MiB", KEY_RANGE(1, GIB)},
    {"connections", .read = read_count, FIELD(limits.connections), .fallback = "10000",
     KEY_RANGE(1, 10000000)},
    {"request_time", .read = read_duration, FIELD(limits.request_time_ms), .fallback = "30s",
     KEY_RANGE(1, DAY_MS)},
    {"rejected", .read = read_size, FIELD(limits.rejected_bytes), .fallback = "1GiB",
     KEY_RANGE(0, INT64_MAX)},
    {0},
};

static const struct key tls_keys[] = {
    {"cert", .read = read_text, FIELD(tls_cert), .required = "cert.pem"},
    {"key", .read = read_text, FIELD(tls_key), .required = "key.pem"},
    {0},
};

static const struct key config_keys[] = {
    {"listen", .read = read_listen, .section = listen_keys},
    {"tls", .read = read_section, .section = tls_keys, .is_optional = true},
    {"admin_tokens", .read = read_tokens, FIELD(admin_tokens)},
    {"data_dir", .read = read_folder, FIELD(data_dir), .fallback = "data"},
    {"output_dir", .read = read_output_dir, FIELD(output_dir)},
    {"node", .read = read_node_name, FIELD(node)},
    {"threads", .read = read_count, FIELD(threads), KEY_RANGE(1, 256)},
    {"limits", .read = read_section, .section = limit_keys},
    {"kafka", .read = read_kafka},
    {"streams", .read = read_streams,
     .required = "{clicks: {session_key: session_id, steps: {item_id: int64}}}"},
    {0},
};

static void derive_folders(struct config *config)
{
    if (!config->output_dir)
        config->output_dir = alloc_format("%s/out", config->data_dir);
    config->state_dir = config->kafka.brokers ? alloc_format("%s/_tmp/kafka-%s", config->output_dir,
                                                             config->kafka.topic_prefix)
                                              : alloc_text(config->data_dir);
}

static bool read_config(struct node *root, struct config *config, struct error *error)
{
    /* Reading adds the defaults to the tree. */
    bool has_own_limit = node_find(node_find(root, "limits"), "connections") != NULL;
    if (!keys_read(config_keys, root, config, error))
        return false;
    /* Devices stay connected. A fleet as large as the usual limit must leave room for other
     * senders, and for a device that connects again before its dead connection has gone. */
    if (config->mqtt.is_on && !has_own_limit)
        config->limits.connections *= 2;
    derive_folders(config);
    return true;
}

struct config *config_parse(const char *name, struct slice yaml, struct error *error)
{
    struct node *root = document_parse(name, yaml, error);
    struct config *config = alloc_zeroed(1, sizeof *config);
    config->holders = 1;
    if (!root || !document_expand(root, error) || !read_config(root, config, error)) {
        config_free(config);
        config = NULL;
    }
    node_free(root);
    return config;
}

/* Not util/files.h, which reads at offsets: a config may come from a pipe. */
static bool load_text(const char *path, struct buffer *text, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, errno, "cannot open %s", path);
    uint8_t *to = buffer_reserve(text, FILE_BYTES_MAX + 1);
    buffer_commit(text, to + fread(to, 1, FILE_BYTES_MAX + 1, file));
    bool loaded = !ferror(file) || error_system(error, errno, "cannot read %s", path);
    fclose(file);
    return loaded && (text->size <= FILE_BYTES_MAX ||
                      error_set(error, "%s is larger than 4MiB; is it the config?", path));
}

struct config *config_load(const char *path, struct error *error)
{
    struct buffer text = {0};
    struct config *config =
        load_text(path, &text, error) ? config_parse(path, buffer_slice(&text), error) : NULL;
    buffer_free(&text);
    return config;
}

struct stream *config_parse_stream(struct slice name, struct slice source, struct error *error)
{
    char *text = alloc_text_of(name);
    struct node *root = document_parse(text, source, error);
    if (root)
        root->is_stored = true;
    struct stream *stream = root ? stream_read(NULL, text, root, error) : NULL;
    node_free(root);
    free(text);
    return stream;
}
