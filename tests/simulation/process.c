#include "process.h"

#include <errno.h>

#define SPARES_MAX 32

static bool note_failure(struct process *process, const struct error *error)
{
    process->failure = *error;
    trace("seqd: %s", error->message);
    EXPECT(error->kind == ERROR_SYSTEM, "a false alarm: %s", error->message);
    return false;
}

static bool commit_chain(struct process *process, struct submission *first)
{
    struct machine *machine = process->machine;
    struct error error;
    if (process->is_log_failing || process->runner.is_recovering)
        committer_skip_time(&process->committer, machine->now);
    machine_pass_time(machine, dice_between(machine->dice, 1000, 5000));
    process->admission.report.partition.room_bytes = UINT64_MAX;
    admission_decide(&process->admission, &(struct commit_group){.submissions.first = first}, 0);
    process->is_committing = true;
    process->is_log_failing = !committer_commit(&process->committer, first, machine->now, &error);
    process->is_committing = false;
    if (process->is_log_failing)
        return note_failure(process, &error);
    admission_note_log_end(&process->admission, process->committer.end);

    bool was_calm = machine->is_calm;
    machine->is_calm = true;
    witness_read(process->witness, &process->data_dir->log, process->committer.end);
    machine->is_calm = was_calm;
    return true;
}

static void shrink(struct data_dir *data_dir, const struct scenario *scenario)
{
    data_dir->log.segment_bytes = scenario->segment_bytes;
    data_dir->checkpoint_log_bytes = scenario->checkpoint_log_bytes;
    data_dir->slack_bytes = scenario->slack_bytes;
    data_dir->output.buffer_bytes = scenario->buffer_bytes;
    data_dir->output.file_bytes = 0; /* the simulated disk has no blocks */
}

void process_configure(struct process *process, const struct config *config)
{
    committer_configure(&process->committer, config);
    admission_outdate_reads(&process->admission);
    if (process->witness->position < process->scenario->upgrade_position)
        buffer_free(&process->committer.rules);
}

bool process_start(struct process *process, const struct config *config)
{
    struct error error;
    trace("== start");
    process->metrics = metrics_new();
    process->data_dir = data_dir_open(config, &error);
    if (!process->data_dir)
        return note_failure(process, &error);
    shrink(process->data_dir, process->scenario);
    struct wal_writer *writer = data_dir_check(process->data_dir, &error);
    if (!writer)
        return note_failure(process, &error);
    process->runner =
        data_dir_runner(process->data_dir, wal_writer_end(writer), machine_clock, process->metrics);
    EXPECT(process->runner.counted_from >= process->witness->position,
           "the log was durable up to %" PRIu64 ", and now ends at %" PRIu64,
           process->witness->position, process->runner.counted_from);
    process->committer = (struct committer){writer, .ticked_us = process->machine->now.steady_us};
    process_configure(process, config);
    if (!commit_chain(process, NULL) && process->failure.code != ENOSPC)
        return false;
    process->has_recovered = process_catch_up(process) || process->failure.code == ENOSPC;
    return process->has_recovered;
}

void process_end(struct process *process)
{
    if (process->metrics) {
        figures.checkpoints += process->metrics->checkpoints;
        figures.compactions += process->metrics->compactions;
        figures.crashes_in_recovery += process->machine->has_crashed && !process->has_recovered;
        metrics_free(process->metrics);
    }
    witness_close_log(process->witness);
    runner_close(&process->runner);
    committer_release(&process->committer);
    data_dir_close(process->data_dir);
    *process = (struct process){
        .scenario = process->scenario, .machine = process->machine, .witness = process->witness};
}

static uint64_t lag_bytes(const struct process *process)
{
    return MAX(process->committer.end, process->applied) - process->applied;
}

static bool lacks_room(const struct process *process, const struct submission *first)
{
    uint64_t bytes = lag_bytes(process);
    for (; first; first = first->next)
        bytes += first->entry.size;
    return bytes > process->room_bytes;
}

bool process_commit(struct process *process, struct submission *first)
{
    if (lacks_room(process, first) && !process->is_applying && !process->runner.is_recovering) {
        /* These submissions keep their turn while they wait. */
        process->is_committing = true;
        process_catch_up(process);
        process->is_committing = false;
    }
    /* A refusal may begin just after the commit thread has looked. */
    bool is_failing = process->is_log_failing || process->runner.is_recovering;
    bool is_refused = (is_failing && dice_one_in(process->machine->dice, 2)) ||
                      (lacks_room(process, first) && !(first && first->is_flush));
    for (struct submission *submission = first; submission; submission = submission->next)
        submission->outcome = OUTCOME_REFUSED;
    if (!is_refused)
        return commit_chain(process, first);
    if (process->is_log_failing)
        commit_chain(process, NULL);
    else
        committer_skip_time(&process->committer, process->machine->now);
    return false;
}

/* The files hold what no checkpoint covers, the segments at either end of that, and the spares. A
 * recycled file keeps its size, so what counts is where the first one starts, and each one's size.
 */
static void check_log_is_bounded(const struct process *process)
{
    const struct scenario *scenario = process->scenario;
    const struct inode *folder = volume_find(&process->machine->volume, DATA_DIR "/log");
    /* Frames that failed were not witnessed, but are no larger than this. */
    uint64_t frame_bytes = process->witness->largest_frame_bytes + 64 * scenario->pad_bytes;
    uint64_t file_bytes = scenario->segment_bytes + frame_bytes;
    uint64_t start = process->applied;
    size_t spares = 0;
    for (size_t i = 0; i < folder->cached.count; i++) {
        struct name name = folder->cached.items[i];
        EXPECT(name.inode->content.size <= 2 * file_bytes, "%s has grown to %zu bytes", name.text,
               name.inode->content.size);
        if (strstr(name.text, ".spare"))
            spares++;
        else
            start = MIN(start, (uint64_t)strtoull(name.text, NULL, 16));
    }
    uint64_t bytes = process->applied - start;
    uint64_t state_bytes = process->metrics->state_memory_bytes;
    uint64_t most_bytes = MAX(scenario->checkpoint_log_bytes, 3 * state_bytes) + file_bytes;
    EXPECT(bytes <= most_bytes && spares <= SPARES_MAX,
           "the log has grown to %" PRIu64 " bytes and %zu spares", bytes, spares);
}

/* A power loss could keep each removal and lose each new name. It seldom does, so this is checked
 * without waiting for one. */
static void check_log_has_a_durable_start(const struct process *process)
{
    const struct inode *folder = volume_find(&process->machine->volume, DATA_DIR "/log");
    uint64_t position = partition_report(process->runner.partition).checkpointed;
    bool is_held = position == 0;
    for (size_t i = 0; i < folder->durable.count && !is_held; i++) {
        const char *name = folder->durable.items[i].text;
        is_held =
            strstr(name, ".log") && strtoull(name, NULL, 16) <= position &&
            volume_find(&process->machine->volume, path_format(DATA_DIR "/log/%s", name).text);
    }
    EXPECT(is_held, "a power loss could leave the log with no file for position %" PRIu64,
           position);
}

bool process_apply(struct process *process)
{
    struct error error;
    uint64_t log_end = process->committer.end;
    bool was_recovering = process->runner.is_recovering;
    process->is_applying = true;
    bool works = runner_step(&process->runner, log_end, !process->is_log_failing, &error);
    process->is_applying = false;
    if (!works)
        return note_failure(process, &error);
    figures.recoveries += was_recovering && !process->runner.is_recovering;
    process->applied = partition_position(process->runner.partition);
    process->room_bytes = partition_report(process->runner.partition).room_bytes;
    check_log_has_a_durable_start(process);
    /* Until the first commit, the log may hold frames that the witness has yet to see. */
    if (log_end > 0)
        check_log_is_bounded(process);
    return true;
}

bool process_catch_up(struct process *process)
{
    uint64_t log_end = process->committer.end;
    while (process_apply(process))
        if (process->applied >= log_end)
            return true;
    return false;
}

bool process_is_caught_up(const struct process *process)
{
    return process->runner.partition && process->committer.settings.size == 0 &&
           process->applied == process->witness->position;
}

bool process_stop(struct process *process)
{
    struct error error;
    trace("== stop");
    process_commit(process, NULL);
    if (!process_catch_up(process))
        return false;
    if (!runner_save(&process->runner, &error))
        return note_failure(process, &error);
    figures.clean_stops++;
    return true;
}
