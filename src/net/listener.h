/* A listener: a bound socket, and the accepting of its connections. It belongs to one loop. */
#pragma once

#include <uv.h>

#include "config/config.h"

struct listener {
    char *name; /* for the report of its address */
    char *key;  /* in the config */
    /* Takes over the descriptor of a new connection, or else has it offered again after a pause,
     * during which later connections wait in the backlog. */
    bool (*on_connection)(struct listener *listener, int descriptor);
    int accepts_per_turn; /* of its loop */

    /* The rest is private, and starts zeroed. */
    bool is_started;
    int descriptor;
    int waiting_descriptor; /* accepted but not yet taken, or -1 */
    uv_poll_t poll;
    uv_timer_t pause;
    _Atomic uint64_t quiet_until_us;
};

/* Follow with listener_close(), even if it fails. */
bool listener_bind(struct listener *listener, const struct address *address, struct error *error);
/* The one that it was given, or that the system chose. */
uint16_t listener_port(const struct listener *listener);
/* Starts accepting, and reports the address. */
void listener_start(struct listener *listener, uv_loop_t *loop);
/* A started listener's memory is in use until its loop has turned. */
void listener_close(struct listener *listener);
