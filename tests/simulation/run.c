#include "run.h"

#include "entry/entry.h"
#include "model.h"
#include "process.h"

#define DAY_US 86400000000

struct run {
    struct dice dice;
    struct scenario scenario;
    struct machine machine;
    struct senders senders;
    struct readers readers;
    struct witness witness;
    struct consumer consumer;
    struct process process;
    ARRAY(struct config *) configs; /* one for each version so far */
    uint64_t answered_position;     /* a flush or erase before this would have had its reply */
};

static const struct config *latest_config(const struct run *run)
{
    return run->configs.items[run->configs.count - 1];
}

static void add_version(struct run *run)
{
    struct config *config = scenario_config(&run->scenario, run->configs.count + 1);
    ARRAY_ADD(run->configs, config);
}

static void maybe_reload(struct run *run)
{
    /* As in the local backend's reload, the previous settings must first be in a frame. */
    if (run->configs.count == VERSIONS_MAX || !dice_one_in(&run->dice, run->scenario.reload_odds) ||
        (run->process.committer.writer && !process_commit(&run->process, NULL)))
        return;
    add_version(run);
    if (run->process.committer.writer)
        process_configure(&run->process, latest_config(run));
    figures.reloads++;
}

static void send_group(struct run *run)
{
    struct group group;
    uint64_t now_us = run->machine.now.steady_us;
    senders_send(&run->senders, latest_config(run), now_us, &group);
    /* A reload may overtake requests that are already decoded. */
    maybe_reload(run);
    process_commit(&run->process, group.submissions);
    for (size_t i = 0; i < group.count; i++) {
        erasures_note_sent(&run->witness.erasures, buffer_slice(&group.submissions[i].entry));
        if (run->machine.has_crashed)
            group.submissions[i].outcome = OUTCOME_UNKNOWN;
    }
    senders_hear(&run->senders, &group, now_us);
}

/* `stream` is NULL for all of them. */
static bool flush(struct run *run, const char *stream, bool closes_all)
{
    struct submission submission = {.stream = stream, .is_flush = true};
    trace("flush %s%s", stream ? stream : "all", closes_all ? ", closing all" : "");
    if (stream)
        entry_add_stream_flush(&submission.entry, stream, closes_all);
    else
        entry_add_flush(&submission.entry, closes_all);
    bool is_stored = process_commit(&run->process, &submission);
    buffer_free(&submission.entry);
    figures.flushes += is_stored;
    return is_stored;
}

static void erase(struct run *run)
{
    const char *stream =
        run->scenario.streams[dice_between(&run->dice, 0, run->scenario.stream_count - 1)].name;
    struct submission submission = {.stream = stream, .is_flush = true};
    trace("erase from %s", stream);
    entry_begin_erase(&submission.entry, stream);
    entry_add_erased_key(&submission.entry,
                         erased_key_hash(slice_of_text(stream), slice_of_text(ERASED_KEY_TEXT)));
    process_commit(&run->process, &submission);
    buffer_free(&submission.entry);
}

static void check_erase(const struct run *run)
{
    const struct erasures *erasures = &run->witness.erasures;
    if (erasures->position > 0 && erasures->position <= run->answered_position)
        erasures_check_disk(erasures, &run->machine.volume);
}

static void apply(struct run *run)
{
    if (!process_apply(&run->process))
        return;
    run->answered_position = MAX(run->answered_position, run->process.applied);
    check_erase(run);
    if (run->process.applied < run->witness.flush_position)
        return;
    consumer_visit(&run->consumer, 0);
    EXPECT(run->consumer.records.count >= run->witness.flush_records,
           "a flush would be answered before its files are in place");
    EXPECT(run->consumer.catalog.found.count == run->consumer.catalog.expected.count,
           "the manifests and indexes lag behind the files, or run ahead of them");
}

/* As in the local backend, reads wait until the log has been applied. */
static void read_sessions(struct run *run)
{
    if (!process_catch_up(&run->process) || run->machine.has_crashed)
        return;
    for (uint64_t left = dice_between(&run->dice, 1, 8); left > 0; left--)
        readers_read(&run->readers, &run->process, run->configs.count);
}

/* Between any two disk calls the consumer may act, and the commit thread beside the other. */
static void meanwhile(void *context)
{
    struct run *run = context;
    struct process *process = &run->process;
    if (dice_one_in(&run->dice, 50))
        consumer_visit(&run->consumer, run->scenario.take_percent);
    if (process->is_applying && process->has_recovered && !process->is_committing &&
        dice_one_in(&run->dice, 100))
        send_group(run);
}

static void restart_machine(struct run *run, bool loses_power)
{
    process_end(&run->process);
    run->readers.in_flight.count = 0;
    machine_restart(&run->machine, loses_power);
    consumer_visit(&run->consumer, 0);
    consumer_check_marked_files(&run->consumer);
    check_erase(run);
}

static void end_process(struct run *run)
{
    restart_machine(run, dice_percent(&run->dice, run->scenario.power_percent));
    machine_pass_time(&run->machine, DICE_PICK(&run->dice, 1000, 1000, 500000, 60000000));
}

/* To just before midnight; by days, either way; or by more than markers catch up. */
static void move_clock(struct run *run)
{
    struct dice *dice = &run->dice;
    int64_t *wall_us = &run->machine.now.wall_us;
    if (dice_one_in(dice, 100))
        *wall_us += DAY_US - *wall_us % DAY_US - (int64_t)dice_between(dice, 0, 300000);
    if (dice_one_in(dice, 100))
        *wall_us += (int64_t)dice_between(dice, 0, 4 * DAY_US) - 2 * DAY_US;
    if (dice_one_in(dice, 2000))
        *wall_us += (dice_one_in(dice, 2) ? 40 : -40) * DAY_US;
}

static void change_surroundings(struct run *run)
{
    struct dice *dice = &run->dice;
    struct machine *machine = &run->machine;
    machine_pass_time(machine, dice_one_in(dice, 40) ? 6000000 : dice_between(dice, 0, 100000));
    move_clock(run);
    /* Another program fills the disk, and later frees it. */
    if (run->scenario.capacity_bytes < GIB && dice_one_in(dice, 40))
        machine->capacity_bytes = machine->volume.used_bytes + dice_between(dice, 0, 2 * KIB);
    else if (dice_one_in(dice, 6))
        machine->capacity_bytes = run->scenario.capacity_bytes;
    maybe_reload(run);
}

/* False if the process has ended. */
static bool serve(struct run *run)
{
    struct dice *dice = &run->dice;
    if (dice_one_in(dice, 100)) {
        process_stop(&run->process);
        return false;
    }
    if (dice_one_in(dice, 30))
        flush(run, NULL, dice_one_in(dice, 3));
    if (dice_one_in(dice, run->scenario.erase_odds)) {
        if (dice_one_in(dice, 2))
            read_sessions(run);
        erase(run);
    }
    if (dice_one_in(dice, 2))
        readers_log_snapshot(&run->readers, &run->process);
    if (dice_one_in(dice, 60))
        flush(run, run->scenario.streams[0].name, dice_one_in(dice, 2));
    else if (dice_one_in(dice, 8))
        process_commit(&run->process, NULL);
    else
        send_group(run);
    if (dice_one_in(dice, 40))
        run->process.runner.wants_compaction = true;
    if (dice_percent(dice, run->scenario.apply_percent))
        apply(run);
    if (dice_one_in(dice, run->scenario.read_odds))
        read_sessions(run);
    run->machine.has_crashed |= dice_one_in(dice, run->scenario.odds.crash / 10);
    return true;
}

static void take_turn(struct run *run)
{
    change_surroundings(run);
    bool goes_on =
        run->process.data_dir ? serve(run) : process_start(&run->process, latest_config(run));
    if (!goes_on || run->machine.has_crashed)
        end_process(run);
}

/* With the faults gone, a process that still runs must recover by itself. What it has published
 * when it stops must outlast a power loss. */
static void finish(struct run *run)
{
    struct process *process = &run->process;
    trace("== calm");
    run->machine.is_calm = true;
    run->machine.capacity_bytes = GIB;
    EXPECT(process->data_dir || process_start(process, latest_config(run)), "it cannot start: %s",
           process->failure.message);
    bool is_flushed = false;
    for (int tries = 0; tries < 64 && !is_flushed; tries++)
        is_flushed = process_catch_up(process) && flush(run, NULL, true);
    run->machine.now.wall_us = (run->witness.last_day + 1) * DAY_US;
    EXPECT(is_flushed && process_stop(process), "it does not recover: %s",
           process->failure.message);
    restart_machine(run, true);
    consumer_finish(&run->consumer);
}

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void check_against_witness(struct run *run)
{
    size_t count = run->consumer.records.count;
    EXPECT(count == run->witness.record_hashes.count,
           "the output has %zu records, and an uninterrupted replay %zu", count,
           run->witness.record_hashes.count);
    ARRAY_SORT(run->witness.record_hashes, compare_hashes);
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &run->consumer.records.items[i];
        EXPECT(bsearch(&record->hash, run->witness.record_hashes.items, count, sizeof(uint64_t),
                       compare_hashes),
               "%s has a record that an uninterrupted replay does not make",
               run->consumer.files.items[record->file].path);
    }
}

static void set_up(struct run *run, uint64_t seed)
{
    *run = (struct run){.dice = {seed}};
    scenario_choose(&run->scenario, &run->dice);
    machine_init(&run->machine, &run->dice, run->scenario.odds);
    run->machine.capacity_bytes = run->scenario.capacity_bytes;
    run->machine.meanwhile = meanwhile;
    run->machine.context = run;
    run->senders = (struct senders){.scenario = &run->scenario, .dice = &run->dice};
    run->readers = (struct readers){.senders = &run->senders, .dice = &run->dice};
    witness_init(&run->witness, &run->senders);
    run->consumer = (struct consumer){.scenario = &run->scenario, .machine = &run->machine};
    run->process = (struct process){
        .scenario = &run->scenario, .machine = &run->machine, .witness = &run->witness};
    add_version(run);
}

static void tear_down(struct run *run)
{
    for (size_t i = 0; i < run->configs.count; i++)
        config_free(run->configs.items[i]);
    free(run->configs.items);
    consumer_release(&run->consumer);
    witness_release(&run->witness);
    readers_release(&run->readers);
    senders_release(&run->senders);
    machine_release(&run->machine);
}

void run_seed(uint64_t seed)
{
    struct run run;
    set_up(&run, seed);
    for (uint64_t turn = 0; turn < run.scenario.turns; turn++)
        take_turn(&run);
    finish(&run);
    model_check(&run.senders, &run.readers, &run.consumer, &run.witness.erasures);
    readers_check_served(&run.readers, &run.consumer);
    archive_check(&run.consumer.archive, &run.senders);
    markers_check_all(&run.consumer.markers, &run.scenario, run.witness.first_day,
                      run.witness.last_day);
    check_against_witness(&run);
    tear_down(&run);
}
