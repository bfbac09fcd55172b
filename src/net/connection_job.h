/* A connection's job: work that takes too long for an event loop, done in libuv's thread pool.
 *
 * A job counts as in flight, as a submission does. So its connection stays allocated, and a
 * protocol that allows one in flight takes no later request until this one has had its reply.
 *
 * Each worker runs one job at a time, and the others wait in order. Senders therefore cannot fill
 * the pool's own queue, through which a reload goes too. The pool starts with the first job.
 *
 * A job is no longer wanted once its connection has closed, the server stops, or
 * limits.request_time has passed. It is run all the same, and should return as soon as it sees
 * that. */
#pragma once

#include "net/connection.h"

struct connection_job {
    /* On a thread of the pool. It must not touch the connection or its reservation. */
    void (*run)(struct connection_job *job);
    /* Afterwards, on the loop, even if the connection has closed. It may free the job. */
    void (*finish)(struct connection_job *job);

    /* The rest is set by connection_job_start(). */
    struct connection *connection;
    uint64_t deadline_us; /* by clock_steady_us() */
    struct link link;
    uv_work_t work;
};

void connection_job_start(struct connection_job *job, struct connection *connection);
/* On any thread. Once false, it stays so. */
bool connection_job_is_wanted(const struct connection_job *job);
