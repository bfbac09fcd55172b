/* A sequence: a closed part of a session, on its way to become a record. */
#pragma once

#include "schema/stream.h"

/*      constant          value of seqd_closed_by */
#define CLOSE_REASONS(X)                                                                           \
    X(CLOSED_BY_END, "end")                                                                        \
    X(CLOSED_BY_IDLE, "idle")                                                                      \
    X(CLOSED_BY_FLUSH, "flush")                                                                    \
    X(CLOSED_BY_EOF, "eof")                                                                        \
    X(CLOSED_BY_MAX_STEPS, "max_steps")                                                            \
    X(CLOSED_BY_MAX_BYTES, "max_bytes")                                                            \
    X(CLOSED_BY_MAX_AGE, "max_age")                                                                \
    X(CLOSED_BY_GAP, "gap")                                                                        \
    X(CLOSED_BY_MEMORY, "memory")                                                                  \
    X(CLOSED_BY_SCHEMA, "schema")                                                                  \
    X(CLOSED_BY_WINDOW, "window")                                                                  \
    X(CLOSED_BY_LATE, "late")

enum close_reason {
#define X(constant, name) constant,
    CLOSE_REASONS(X)
#undef X
    CLOSE_REASON_COUNT,
    CLOSED_BY_LIVE = CLOSE_REASON_COUNT, /* nothing was closed, so it is not counted */
};

static inline const char *close_reason_name(enum close_reason reason)
{
#define X(constant, name) name,
    static const char *const names[] = {CLOSE_REASONS(X) "live"};
#undef X
    return names[reason];
}

/* It borrows everything that it points to. */
struct sequence {
    const struct stream *stream;
    struct slice key;            /* for an int64 key, its shortest decimal text */
    struct slice context;        /* see schema/row.h; defaults are not yet filled in */
    const uint8_t *const *steps; /* where each step starts, in output order */
    size_t step_count;
    size_t overlap;   /* how many of the first steps were in an earlier sequence */
    uint32_t padding; /* samples of silence, for each channel, at the end of the last step */
    int64_t session;
    uint64_t part;
    enum close_reason closed_by;
    int64_t closed_wall_ms;
    bool is_incomplete;
    struct slice request; /* the id of a snapshot; else `data` is NULL */
};
