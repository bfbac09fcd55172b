#include "source/mqtt/connect.h"

#include <inttypes.h>
#include <stdio.h>

#include "net/tokens.h"
#include "util/clock.h"
#include "util/random.h"

enum mqtt_admission {
    ADMISSION_REFUSED,
    ADMISSION_OPEN, /* only by a stream that needs no token */
    ADMISSION_BY_TOKEN,
};

/* While no stream has a topic, no stream says who may send, so only this machine is let in. */
static enum mqtt_admission find_admission(const struct config *config, struct slice token)
{
    enum mqtt_admission best = ADMISSION_REFUSED;
    bool has_topics = false;
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct access *access = &config->streams[i]->access;
        has_topics |= access->topics.count > 0;
        if (access->topics.count > 0 && tokens_admit(&access->tokens, token))
            best = MAX(best, access->tokens.count > 0 ? ADMISSION_BY_TOKEN : ADMISSION_OPEN);
    }
    return !has_topics && config->mqtt.is_loopback ? ADMISSION_OPEN : best;
}

bool mqtt_check_admission(struct mqtt_peer *peer)
{
    return find_admission(mqtt_peer_config(peer), mqtt_peer_token(peer)) != ADMISSION_REFUSED ||
           mqtt_peer_fail(peer, MQTT_NOT_AUTHORIZED,
                          peer->token_size > 0
                              ? "the token is not one for any stream that has an mqtt.topic"
                              : "a token is needed, as the password or else the user name");
}

static void note_client(struct mqtt_peer *peer, const struct mqtt_connect *connect)
{
    if (connect->client_id.size > 0) {
        peer->name = text_excerpt(connect->client_id);
        mqtt_peer_hide_tokens(peer, peer->name.text);
    }
    peer->keep_alive_s = connect->keep_alive_s;
    peer->session_expiry_s = connect->session_expiry_s;
    /* A longer one can never be a token. */
    struct slice token = connect->password.size > 0 ? connect->password : connect->user_name;
    if (token.size <= sizeof peer->token)
        peer->token_size = (size_t)(slice_put(peer->token, token) - peer->token);
}

static bool check_wishes(struct mqtt_peer *peer, const struct mqtt_connect *connect)
{
    if (connect->has_authentication_method)
        return mqtt_peer_fail(
            peer, MQTT_BAD_AUTHENTICATION_METHOD,
            "no authentication method is supported; send a token as the password");
    return connect->version != MQTT_5 || connect->will_qos <= 1 ||
           mqtt_peer_fail(peer, MQTT_BAD_QOS,
                          "its will has QoS 2, which is not supported; use QoS 1");
}

/* A will is never stored. Only one that seems meant for a stream is worth a remark. */
static void warn_of_will(const struct mqtt_peer *peer, struct slice topic)
{
    const char *pattern;
    const struct stream *stream = topic.size > 0 && topic.data[0] != '$'
                                      ? config_find_topic(mqtt_peer_config(peer), topic, &pattern)
                                      : NULL;
    if (stream)
        mqtt_peer_warn(peer, MQTT_NOT_IMPLEMENTED,
                       "its will has a topic of stream %s, but a will is never stored",
                       stream->name);
}

static void accept_client(struct mqtt_peer *peer, const struct mqtt_connect *connect)
{
    struct mqtt_terms terms = {
        .in_flight_max = MQTT_IN_FLIGHT_MAX,
        .alias_max = MQTT_ALIAS_MAX,
        .packet_max_bytes = mqtt_peer_packet_max_bytes(peer),
    };
    struct slice client_id = connect->client_id;
    char assigned[sizeof "seqd" + 16];
    if (client_id.size == 0) {
        uint64_t random;
        random_fill(&random, sizeof random);
        snprintf(assigned, sizeof assigned, "seqd%016" PRIx64, random);
        client_id = terms.assigned_id = slice_of_text(assigned);
    }
    struct slice token = mqtt_peer_token(peer);
    if (find_admission(mqtt_peer_config(peer), token) != ADMISSION_BY_TOKEN)
        token.size = 0;
    struct mqtt_clients *clients = mqtt_peer_listener(peer)->clients;
    peer->key = mqtt_clients_key(clients, token, client_id);
    bool had_session = mqtt_clients_join(clients, peer->key, &peer->connection,
                                         peer->session_expiry_s, clock_steady_us() / 1000);
    terms.is_session_present = had_session && !connect->is_clean_start;
    peer->is_accepted = true;
    mqtt_peer_metrics(peer)->mqtt_clients++;
    mqtt_add_acceptance(mqtt_peer_output(peer), &peer->dialect, &terms);
    mqtt_peer_send(peer);
}

bool mqtt_take_connect(struct mqtt_peer *peer, struct slice body)
{
    if (peer->is_accepted)
        return mqtt_peer_fail(peer, MQTT_PROTOCOL_ERROR, "got a second CONNECT");
    struct mqtt_connect connect;
    struct mqtt_fault fault = mqtt_read_connect(body, &connect);
    peer->dialect = (struct mqtt_dialect){
        .version = connect.version,
        .packet_max_bytes = connect.packet_max_bytes > 0 ? connect.packet_max_bytes : UINT32_MAX,
        .wants_explanations = connect.wants_explanations,
    };
    if (fault.reason)
        return mqtt_peer_fail_for(peer, fault);
    note_client(peer, &connect);
    if (!check_wishes(peer, &connect) || !mqtt_check_admission(peer))
        return false;
    warn_of_will(peer, connect.will_topic);
    accept_client(peer, &connect);
    return true;
}

/* The backend may yet refuse a message in flight, and the connection must be there to retry it. */
bool mqtt_take_disconnect(struct mqtt_peer *peer, struct slice body)
{
    peer->is_leaving = true;
    if (peer->connection.in_flight > 0) {
        connection_pause(&peer->connection);
        return false;
    }
    struct mqtt_fault fault =
        mqtt_read_disconnect(peer->dialect.version, body, &peer->session_expiry_s);
    if (fault.reason)
        return mqtt_peer_fail_for(peer, fault);
    connection_finish(&peer->connection);
    return true;
}

void mqtt_leave(struct mqtt_peer *peer)
{
    mqtt_clients_leave(mqtt_peer_listener(peer)->clients, peer->key, &peer->connection,
                       peer->session_expiry_s, clock_steady_us() / 1000);
    mqtt_peer_metrics(peer)->mqtt_clients--;
}
