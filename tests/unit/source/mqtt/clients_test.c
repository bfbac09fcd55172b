#include "source/mqtt/clients.h"

#include "support/unit.h"

static const struct limits two_connections = {.memory_bytes = GIB, .connections = 2};

static struct id key_of(const struct mqtt_clients *clients, const char *client_id)
{
    return mqtt_clients_key(clients, slice_of_text(""), slice_of_text(client_id));
}

/* Comes and goes, asking for a session of 10 s. Returns whether it had one. */
static bool visit(struct mqtt_clients *clients, const char *client_id, uint64_t now_ms)
{
    struct connection connection = {0};
    struct id key = key_of(clients, client_id);
    bool had_session = mqtt_clients_join(clients, key, &connection, 10, now_ms);
    mqtt_clients_leave(clients, key, &connection, 10, now_ms);
    return had_session;
}

START_TEST(a_connection_that_was_taken_over_leaves_without_a_trace)
{
    struct mqtt_clients *clients = mqtt_clients_new(&two_connections);
    struct connection connections[3] = {0};
    struct id key = key_of(clients, "a");
    mqtt_clients_join(clients, key, &connections[0], 0, 0);
    mqtt_clients_join(clients, key, &connections[1], 0, 0);
    ck_assert(connection_is_interrupted(&connections[0]));
    mqtt_clients_leave(clients, key, &connections[0], 0, 0);
    ck_assert(!connection_is_interrupted(&connections[1]));
    mqtt_clients_join(clients, key, &connections[2], 0, 0);
    ck_assert(connection_is_interrupted(&connections[1]));
    mqtt_clients_leave(clients, key, &connections[2], 0, 0);
    mqtt_clients_leave(clients, key, &connections[1], 10, 0);
    ck_assert(!visit(clients, "a", 0));
    mqtt_clients_free(clients);
}

START_TEST(a_session_lasts_until_it_expires_or_too_many_others_have_left)
{
    struct mqtt_clients *clients = mqtt_clients_new(&two_connections);
    ck_assert(!visit(clients, "a", 0));
    ck_assert(visit(clients, "a", 9999));
    ck_assert(!visit(clients, "a", 19999));
    ck_assert(!visit(clients, "b", 20000) && !visit(clients, "c", 20000));
    ck_assert(visit(clients, "b", 20000) && !visit(clients, "a", 20000));
    mqtt_clients_free(clients);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_connection_that_was_taken_over_leaves_without_a_trace);
    tcase_add_test(tests, a_session_lasts_until_it_expires_or_too_many_others_have_left);
}
