#include "net/admission.h"

#include <unistd.h>

#include "net/tls.h"

/* Closes the connection that has been silent longest, but none that waits for the backend. */
static bool evict(const struct connection_group *group, struct worker *worker)
{
    LIST_EACH (link, &worker->connections) {
        struct connection *connection = CONTAINER_OF(link, struct connection, link);
        if (connection->group == group && connection->state < CONNECTION_CLOSING &&
            connection->in_flight == 0) {
            connection_close(connection);
            return true;
        }
    }
    return false;
}

static bool take_memory(const struct connection_group *group, struct reservation *reservation,
                        size_t size)
{
    atomic_fetch_add(&group->memory->connection_bytes, size);
    if (request_memory_admit(group->memory, group->identity != NULL) &&
        reservation_take(reservation, size))
        return true;
    atomic_fetch_sub(&group->memory->connection_bytes, size);
    return false;
}

bool admission_try(const struct connection_group *group, struct worker *worker, int descriptor)
{
    struct reservation reservation = {.budget = &group->memory->budget};
    size_t size = group->protocol->size + (group->identity ? TLS_HANDSHAKE_BYTES : 0);
    bool has_slot =
        atomic_load(group->open) < group->open_max || (group->evicts && evict(group, worker));
    if (!has_slot || !take_memory(group, &reservation, size))
        return false;
    connection_open(group, worker, descriptor, reservation);
    return true;
}

static void start_busy(struct connection *connection)
{
    struct buffer reply = {0};
    connection->group->protocol->add_busy_reply(&reply);
    connection_send(connection, buffer_slice(&reply));
    buffer_free(&reply);
    connection_finish(connection);
}

/* Such a connection is finished as soon as it starts, so it is never offered input. */
struct protocol admission_busy_protocol(const struct protocol *protocol)
{
    return (struct protocol){
        .size = sizeof(struct connection),
        .start = start_busy,
        .add_busy_reply = protocol->add_busy_reply,
        .add_tls_required_reply = protocol->add_tls_required_reply,
    };
}

bool admission_turn_away(const struct connection_group *group, struct worker *worker,
                         int descriptor)
{
    if (!group->protocol->add_busy_reply)
        return false;
    if (admission_try(group, worker, descriptor))
        return true;
    /* Even this group is full, so close at once. The peer may see a reset instead of the reply. */
    struct buffer reply = {0};
    group->protocol->add_busy_reply(&reply);
    if (!group->identity)
        send(descriptor, reply.data, reply.size, MSG_NOSIGNAL);
    buffer_free(&reply);
    close(descriptor);
    return true;
}
