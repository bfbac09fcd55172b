#include "net/connection_job.h"

#include "util/clock.h"

static void run_first(struct worker *worker);

static void run(uv_work_t *work)
{
    struct connection_job *job = CONTAINER_OF(work, struct connection_job, work);
    job->run(job);
}

static void on_done(uv_work_t *work, int status)
{
    assert(status == 0);
    struct connection_job *job = CONTAINER_OF(work, struct connection_job, work);
    struct connection *connection = job->connection;
    list_remove(&job->link);
    if (!list_is_empty(&connection->worker->jobs))
        run_first(connection->worker);
    connection->in_flight--;
    job->finish(job);
    connection_resume(connection);
}

static void run_first(struct worker *worker)
{
    struct connection_job *job = CONTAINER_OF(worker->jobs.next, struct connection_job, link);
    uv_queue_work(worker->loop, &job->work, run, on_done);
}

void connection_job_start(struct connection_job *job, struct connection *connection)
{
    struct worker *worker = connection->worker;
    job->connection = connection;
    job->deadline_us = clock_steady_us() + 1000 * worker->decoders->config->limits.request_time_ms;
    connection->in_flight++;
    bool is_first = list_is_empty(&worker->jobs);
    list_append(&worker->jobs, &job->link);
    if (is_first)
        run_first(worker);
}

bool connection_job_is_wanted(const struct connection_job *job)
{
    return !atomic_load(&job->connection->is_ending) && clock_steady_us() < job->deadline_us;
}
