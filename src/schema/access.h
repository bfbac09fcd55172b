/* Access: the ways by which senders reach a stream, and who may. None of it is ever stored. */
#pragma once

#include <netinet/in.h>

#include "schema/kafka_source.h"

#define ACCESS_TOKEN_MAX 256
#define ACCESS_ANY_ORIGIN "*"

struct address {
    bool is_on;
    bool is_loopback;
    char *text; /* as in the file */
    /* Port 0 lets the system choose. Both families keep the port in the same place. */
    union {
        struct sockaddr_storage socket;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    };
    socklen_t socket_size;
};

/* A further URL, for a sender that cannot be told where to post. */
struct sender_route {
    char *path;
    char *events_at; /* the field of the body that holds the events; NULL if the body is them */
    char *token_at;  /* a field of the body, or a parameter of a pixel, that may hold the token */
    bool is_pixel;   /* `method: GET`: the query is one event, and the reply an image */
};

struct access {
    struct names tokens;      /* if there are any, a sender needs one */
    struct names read_tokens; /* those of `live`; none of them is a sender's */
    struct names origins;     /* as browsers write them, or ACCESS_ANY_ORIGIN */
    /* Streams share a path only if they all have tokens, none in common, and one method. */
    struct sender_route *routes;
    size_t route_count;
    struct address lines; /* on only if there are no tokens */
    struct names topics;  /* patterns (topic.h); no two in a config overlap */
    bool is_public;
    struct kafka_source source;
};

/* NULL if there is none. */
const struct sender_route *access_find_route(const struct access *access, struct slice path);

/* The pattern that an MQTT topic matches, or NULL. */
const char *access_find_topic(const struct access *access, struct slice topic);

/* Frees what the struct points to. */
void access_release(struct access *access);
