#include "net/worker.h"

#include "util/alloc.h"
#include "util/thread.h"

/* Deadlines are checked by one sweep over all connections, so a request touches no timer. */
#define SWEEP_MIN_MS 20
#define SWEEP_MAX_MS 1000

struct worker *worker_new(uv_loop_t *loop, struct decoder_set *decoders,
                          struct request_memory *memory, struct error *error)
{
    struct worker *worker = alloc_zeroed(1, sizeof *worker);
    worker->decoders = decoders;
    worker->budget = &memory->budget;
    worker->read_budget = &memory->read_budget;
    worker->submissions_end = &worker->submissions;
    list_init(&worker->connections);
    list_init(&worker->jobs);
    buffer_set_capacity(&worker->read_space, WORKER_READ_BYTES);

    int status = loop ? 0 : uv_loop_init(&worker->own_loop);
    if (status < 0) {
        error_system(error, -status, "threads: cannot make an event loop");
        worker_free(worker);
        return NULL;
    }
    worker->loop = loop ? loop : &worker->own_loop;
    return worker;
}

static bool has_own_loop(const struct worker *worker)
{
    return worker->loop == &worker->own_loop;
}

void worker_free(struct worker *worker)
{
    if (has_own_loop(worker)) {
        int status = uv_loop_close(worker->loop);
        assert(status == 0);
    }
    decoder_set_release(worker->decoders);
    buffer_free(&worker->read_space);
    buffer_free(&worker->given_fields);
    buffer_free(&worker->reply_body);
    buffer_free(&worker->reply);
    buffer_free(&worker->encrypted_input);
    buffer_free(&worker->encrypted_output);
    free(worker);
}

void worker_submit(struct worker *worker, struct submission *submission)
{
    submission->next = NULL;
    *worker->submissions_end = submission;
    worker->submissions_end = &submission->next;
}

/* A prepare handle runs last before the loop sleeps. A check handle would miss a submission made
 * in a write's callback, which would then wait for some other event. */
static void on_turn_end(uv_prepare_t *handle)
{
    struct worker *worker = CONTAINER_OF(handle, struct worker, turn_end);
    worker->turn++;
    struct submission *first = worker->submissions;
    if (!first)
        return;
    worker->submissions = NULL;
    worker->submissions_end = &worker->submissions;
    worker->intake->submit(worker->intake, first);
}

static void on_sweep(uv_timer_t *timer)
{
    struct worker *worker = CONTAINER_OF(timer, struct worker, sweep);
    LIST_EACH (link, &worker->connections)
        worker->callbacks->check_deadline(link);
}

static void *run(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    return NULL;
}

static void schedule_sweep(struct worker *worker)
{
    uint64_t sweep_ms = worker->decoders->config->limits.request_time_ms / 8;
    sweep_ms = MAX(SWEEP_MIN_MS, MIN(sweep_ms, SWEEP_MAX_MS));
    uv_timer_start(&worker->sweep, on_sweep, sweep_ms, sweep_ms);
}

void worker_set_decoders(struct worker *worker, struct decoder_set *decoders)
{
    assert(!worker->is_stopping);
    decoder_set_retire(worker->decoders);
    worker->decoders = decoders;
    schedule_sweep(worker);
}

void worker_start(struct worker *worker, struct intake *intake,
                  const struct worker_callbacks *callbacks)
{
    worker->intake = intake;
    worker->callbacks = callbacks;
    mailbox_open(&worker->mailbox, worker->loop);
    uv_prepare_init(worker->loop, &worker->turn_end);
    uv_prepare_start(&worker->turn_end, on_turn_end);
    uv_timer_init(worker->loop, &worker->sweep);
    schedule_sweep(worker);
    if (has_own_loop(worker))
        thread_start(&worker->thread, "seqd-net", run, worker->loop);
}

static void leave_loop_if_done(struct worker *worker)
{
    if (!worker->is_stopping || !list_is_empty(&worker->connections))
        return;
    mailbox_close(&worker->mailbox);
    uv_close((uv_handle_t *)&worker->turn_end, NULL);
    uv_close((uv_handle_t *)&worker->sweep, NULL);
}

void worker_forget(struct worker *worker, struct link *link)
{
    list_remove(link);
    leave_loop_if_done(worker);
}

static void on_stop(struct mailbox_message *message)
{
    struct worker *worker = CONTAINER_OF(message, struct worker, stop);
    worker->is_stopping = true;
    uv_timer_start(&worker->sweep, on_sweep, SWEEP_MIN_MS, SWEEP_MIN_MS);
    LIST_EACH (link, &worker->connections)
        worker->callbacks->stop(link);
    leave_loop_if_done(worker);
}

void worker_stop(struct worker *worker)
{
    worker->stop.handle = on_stop;
    mailbox_post(&worker->mailbox, &worker->stop);
}

void worker_join(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
}
