#include "source/mqtt/clients.h"

#include "util/alloc.h"
#include "util/random.h"

/* One absent client is remembered for so much of limits.memory. They then take under 1% of it. */
#define MEMORY_FOR_EACH_ABSENT_BYTES (8 * KIB)

struct mqtt_client {
    struct mqtt_client *next; /* in its bucket */
    struct id key;
    uint32_t session_expiry_s;
    struct connection *connection; /* NULL while it is absent */
    struct link absence;
    uint64_t left_ms;
};

struct mqtt_clients {
    pthread_mutex_t lock;
    uint64_t secret[2]; /* since clients choose their ids */
    _Atomic uint64_t change_count;
    struct link absent; /* the longest absent first */
    size_t absent_count;
    size_t absent_max;
    size_t bucket_count;
    struct mqtt_client *buckets[];
};

struct mqtt_clients *mqtt_clients_new(const struct limits *limits)
{
    size_t most = MIN(limits->connections, limits->memory_bytes / MEMORY_FOR_EACH_ABSENT_BYTES);
    struct mqtt_clients *clients =
        alloc_zeroed(1, sizeof *clients + most * sizeof(struct mqtt_client *));
    pthread_mutex_init(&clients->lock, NULL);
    random_fill(clients->secret, sizeof clients->secret);
    list_init(&clients->absent);
    clients->absent_max = clients->bucket_count = most;
    return clients;
}

/* The pointer to the client with this key, or the NULL that ends its bucket. */
static struct mqtt_client **find_place(struct mqtt_clients *clients, struct id key)
{
    struct mqtt_client **place = &clients->buckets[u64_get(key.bytes) % clients->bucket_count];
    while (*place && memcmp(&(*place)->key, &key, sizeof key) != 0)
        place = &(*place)->next;
    return place;
}

static struct mqtt_client *find_or_add(struct mqtt_clients *clients, struct id key)
{
    struct mqtt_client **place = find_place(clients, key);
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->key = key;
        list_init(&(*place)->absence);
    }
    return *place;
}

static void end_absence(struct mqtt_clients *clients, struct mqtt_client *client)
{
    clients->absent_count -= !list_is_empty(&client->absence);
    list_remove(&client->absence);
}

static void forget(struct mqtt_clients *clients, struct mqtt_client *client)
{
    *find_place(clients, client->key) = client->next;
    end_absence(clients, client);
    free(client);
}

static void forget_absent(struct mqtt_clients *clients, size_t kept_count)
{
    for (struct link *link = clients->absent.next; clients->absent_count > kept_count;) {
        struct mqtt_client *client = CONTAINER_OF(link, struct mqtt_client, absence);
        link = link->next;
        forget(clients, client);
    }
}

void mqtt_clients_free(struct mqtt_clients *clients)
{
    forget_absent(clients, 0);
    pthread_mutex_destroy(&clients->lock);
    free(clients);
}

struct id mqtt_clients_key(const struct mqtt_clients *clients, struct slice token,
                           struct slice client_id)
{
    struct id name = id_of(token, client_id);
    return id_of(slice_of(clients->secret, sizeof clients->secret), slice_of(&name, sizeof name));
}

static bool has_session(const struct mqtt_client *client, uint64_t now_ms)
{
    return client->session_expiry_s > 0 &&
           (client->connection ||
            now_ms < client->left_ms + 1000 * (uint64_t)client->session_expiry_s);
}

bool mqtt_clients_join(struct mqtt_clients *clients, struct id key, struct connection *connection,
                       uint32_t session_expiry_s, uint64_t now_ms)
{
    pthread_mutex_lock(&clients->lock);
    struct mqtt_client *client = find_or_add(clients, key);
    bool had_session = has_session(client, now_ms);
    if (session_expiry_s != (had_session ? client->session_expiry_s : 0))
        clients->change_count++;
    /* That connection cannot be freed meanwhile, since it has to leave first. */
    if (client->connection)
        connection_interrupt(client->connection);
    end_absence(clients, client);
    client->connection = connection;
    client->session_expiry_s = session_expiry_s;
    pthread_mutex_unlock(&clients->lock);
    return had_session;
}

static void begin_absence(struct mqtt_clients *clients, struct mqtt_client *client,
                          uint32_t session_expiry_s, uint64_t now_ms)
{
    client->connection = NULL;
    client->session_expiry_s = session_expiry_s;
    client->left_ms = now_ms;
    list_append(&clients->absent, &client->absence);
    clients->absent_count++;
    forget_absent(clients, clients->absent_max);
}

void mqtt_clients_leave(struct mqtt_clients *clients, struct id key,
                        const struct connection *connection, uint32_t session_expiry_s,
                        uint64_t now_ms)
{
    pthread_mutex_lock(&clients->lock);
    struct mqtt_client *client = *find_place(clients, key);
    bool is_current = client && client->connection == connection;
    if (is_current && session_expiry_s != client->session_expiry_s)
        clients->change_count++;
    if (is_current && session_expiry_s > 0)
        begin_absence(clients, client, session_expiry_s, now_ms);
    else if (is_current)
        forget(clients, client);
    pthread_mutex_unlock(&clients->lock);
}

/* Across a restart */

uint64_t mqtt_clients_change_count(const struct mqtt_clients *clients)
{
    return clients->change_count;
}

static void save_session(const struct mqtt_client *client, struct buffer *to, uint64_t now_ms)
{
    if (!has_session(client, now_ms))
        return;
    buffer_add(to, &client->key, sizeof client->key);
    buffer_add_varint(to, client->session_expiry_s);
}

/* Those who are connected come last, so that they are the last to be forgotten. */
void mqtt_clients_save(struct mqtt_clients *clients, struct buffer *to, uint64_t now_ms)
{
    pthread_mutex_lock(&clients->lock);
    buffer_add(to, clients->secret, sizeof clients->secret);
    LIST_EACH (link, &clients->absent)
        save_session(CONTAINER_OF(link, struct mqtt_client, absence), to, now_ms);
    for (size_t i = 0; i < clients->bucket_count; i++)
        for (const struct mqtt_client *client = clients->buckets[i]; client; client = client->next)
            if (client->connection)
                save_session(client, to, now_ms);
    pthread_mutex_unlock(&clients->lock);
}

void mqtt_clients_restore(struct mqtt_clients *clients, struct cursor *from, uint64_t now_ms)
{
    slice_put((uint8_t *)clients->secret, cursor_bytes(from, sizeof clients->secret));
    while (cursor_left(from) > 0) {
        struct id key = {0};
        slice_put(key.bytes, cursor_bytes(from, sizeof key));
        struct mqtt_client *client = find_or_add(clients, key);
        end_absence(clients, client);
        begin_absence(clients, client, (uint32_t)cursor_varint(from), now_ms);
        clients->change_count++;
    }
}
