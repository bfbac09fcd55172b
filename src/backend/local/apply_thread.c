#include "backend/local/apply_thread.h"

#include "backend/local/reads.h"

/* Sessions that fall due within this of each other share a tick. */
#define TICK_SPACING_US 20000
/* On a busy server, small frames collect for this long rather than each waking the thread. */
#define POLL_US 5000

/* Returns when to call it again. */
static uint64_t ask_for_tick_if_due(struct apply_thread *thread, uint64_t now_us)
{
    uint64_t tick_us = partition_tick_due_us(thread->runner.partition);
    uint64_t spacing_us = thread->refusals->bits ? REFUSAL_RETRY_US : TICK_SPACING_US;
    if (now_us >= MAX(tick_us, thread->tick_asked_us + spacing_us)) {
        thread->tick_asked_us = now_us;
        commit_queue_request(thread->queue, COMMIT_TICK, NULL);
    }
    return MAX(tick_us, thread->tick_asked_us + spacing_us);
}

/* Waits until the open partition has something to do, and asks for ticks meanwhile. */
static void await_work(struct apply_thread *thread)
{
    const struct partition *partition = thread->runner.partition;
    uint64_t until_us = clock_steady_us() + POLL_US;
    for (bool polls = true; !progress_await_log(thread->progress, until_us, polls); polls = false) {
        uint64_t now_us = clock_steady_us();
        uint64_t due_us = partition_due_us(partition);
        if (now_us >= due_us)
            return;
        uint64_t ask_us = ask_for_tick_if_due(thread, now_us);
        until_us = MIN(due_us, ask_us);
    }
    /* Events bring a tick along, but reads do not, and they may never leave a pause. */
    if (thread->progress->has_reads &&
        partition_position(partition) >= progress_read(thread->progress).log_end)
        ask_for_tick_if_due(thread, clock_steady_us());
}

static void handle_failure(struct apply_thread *thread, bool is_stopping)
{
    bool is_starting = !thread->has_started;
    thread->has_given_up = is_stopping || thread->runner.is_broken ||
                           (is_starting && !error_is_full_disk(&thread->failure));
    if (thread->has_given_up && (is_starting || is_stopping))
        return; /* the caller of the start or the stop reports it */
    refusals_begin_for_error(thread->refusals, REFUSAL_OUTPUT, &thread->failure);
    if (thread->has_given_up)
        thread->setting.on_fatal(thread->setting.context);
}

/* No source reads before it has these, so any later entry has left them as they were. */
static void note_start_offsets(struct apply_thread *thread)
{
    const struct partition *partition = thread->runner.partition;
    if (thread->has_start_offsets || !partition ||
        partition_position(partition) < thread->start_end)
        return;
    offset_table_copy(&thread->start_offsets, partition_offsets(partition));
    thread->has_start_offsets = true;
}

/* Returns whether the step came to an end: that of the log, or a failure. */
static bool step(struct apply_thread *thread, bool is_stopping)
{
    struct runner *runner = &thread->runner;
    uint64_t log_end = progress_read(thread->progress).log_end;
    if (!thread->has_given_up &&
        !runner_step(runner, log_end, !thread->refusals->bits, &thread->failure))
        handle_failure(thread, is_stopping);
    note_start_offsets(thread);
    if (!runner->is_recovering)
        refusals_end(thread->refusals, REFUSAL_OUTPUT);
    uint64_t room_bytes = progress_set_applied(thread->progress, runner->partition);
    reads_answer(thread->progress, runner->partition);
    if (thread->refusals->bits || room_bytes < ROOM_BYTES_MIN)
        commit_queue_request(thread->queue, COMMIT_CHECK, NULL);
    return !runner->partition || partition_position(runner->partition) >= log_end;
}

static void *run(void *argument)
{
    struct apply_thread *thread = argument;
    struct runner *runner = &thread->runner;
    /* No sender waits for this thread, so it should not preempt one that a sender waits for. Live
     * reads do wait for it, but measured no faster without this. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    while (!step(thread, false))
        continue;
    thread->has_started = !thread->has_given_up;
    sem_post(&thread->replayed);

    for (bool is_done = !thread->has_started; !is_done;) {
        if (runner->partition)
            await_work(thread);
        else
            progress_await_flush(thread->progress,
                                 thread->has_given_up ? UINT64_MAX : runner->retry_us);
        bool is_stopping = thread->progress->is_stopping;
        is_done = step(thread, is_stopping) && is_stopping;
    }
    thread->has_given_up = thread->has_given_up || !runner_save(runner, &thread->failure);
    runner_close(runner);
    return NULL;
}

bool apply_thread_start(struct apply_thread *thread, struct error *error)
{
    sem_init(&thread->replayed, 0, 0);
    thread_start(&thread->id, "seqd-apply", run, thread);
    while (sem_wait(&thread->replayed) != 0)
        assert(errno == EINTR);
    return thread->has_started || apply_thread_stop(thread, error);
}

bool apply_thread_stop(struct apply_thread *thread, struct error *error)
{
    progress_stop(thread->progress);
    pthread_join(thread->id, NULL);
    sem_destroy(&thread->replayed);
    if (thread->has_given_up)
        *error = thread->failure;
    return !thread->has_given_up;
}
