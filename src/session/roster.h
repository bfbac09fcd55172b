/* A roster: the open sessions of one stream, and the rules that cut and end them. */
#pragma once

#include "session/entry.h"
#include "session/order.h"
#include "session/sessions.h"
#include "session/table.h"

/* What all rosters share. */
struct commons {
    struct sink sink;
    uint64_t now_ms; /* the sum of all ticks: time spent serving */
    int64_t wall_ms;
    uint64_t next_session;
    uint64_t memory_limit_bytes;
    size_t session_bytes;

    struct order order;
    struct buffer scratch;
};

struct roster {
    struct commons *commons;
    struct stream *stream;
    struct table table;
    struct link by_state[SESSION_STATE_COUNT];
    struct link by_age;
    struct tally tally;
};

/* Takes over the stream. */
struct roster *roster_new(struct commons *commons, struct stream *stream);
void roster_free(struct roster *roster);

void roster_add_event(struct roster *roster, const struct event *event);

/* When the next session is due to be cut or ended, or UINT64_MAX. */
uint64_t roster_due_ms(const struct roster *roster);
/* Cuts and ends all that is due by now, in the order in which it fell due. */
void roster_expire(struct roster *roster);
void roster_end_all(struct roster *roster, enum close_reason reason);
