#include "readers.h"

#include "backend/live_read.h"
#include "entry/entry.h"
#include "process.h"
#include "util/text.h"

void readers_release(struct readers *readers)
{
    ARRAY_EACH (read, readers->reads)
        record_release(&read->record);
    free(readers->reads.items);
    free(readers->in_flight.items);
}

/* Mostly the session of a recent event, which is likely to be open, or the one that is erased. */
static struct read choose_session(const struct readers *readers)
{
    const struct senders *senders = readers->senders;
    size_t count = senders->events.count;
    size_t reach = DICE_PICK(readers->dice, 4, 4, 100);
    size_t back = dice_between(readers->dice, 1, MIN(count, reach));
    const struct made_event *event = &senders->events.items[count - back];
    bool is_for_erased = senders->scenario->erase_odds > 0 && dice_one_in(readers->dice, 3);
    return (struct read){.stream = senders->requests.items[event->request].stream,
                         .key = is_for_erased ? ERASED_KEY : event->key,
                         .arrivals = senders->arrivals.count,
                         .outcome = OUTCOME_REFUSED};
}

void readers_read(struct readers *readers, struct process *process, uint64_t version)
{
    if (readers->senders->events.count == 0 || !process_is_caught_up(process))
        return;
    struct read read = choose_session(readers);
    const struct rules *rules = &process->scenario->streams[read.stream];
    uint64_t most = rules->live_steps[version];
    if (most == 0)
        return;
    read.last = dice_one_in(readers->dice, 4) ? dice_between(readers->dice, 1, most) : most;
    read.position = process->applied;

    struct number_text key = text_of_integer((int64_t)read.key);
    struct number_text id = text_of_integer((int64_t)readers->reads.count);
    struct live_query query = {slice_of_text(rules->name), slice_of_text(key.text),
                               .last = read.last};
    if (dice_one_in(readers->dice, 3))
        query.id = slice_of_text(id.text);
    trace("read %s: the last %zu steps of key %s in %s", id.text, read.last, key.text, rules->name);
    if (partition_read(process->runner.partition, &query, &read.record.message, &read.step_count)) {
        struct slice message = buffer_slice(&read.record.message);
        struct error error;
        EXPECT(example_parse(&read.record.example, message, &error), "%s", error.message);
        erasures_witness_record(&process->witness->erasures, readers->senders, query.key, message);
        if (query.id.data)
            ARRAY_ADD(readers->in_flight, readers->reads.count);
    }
    ARRAY_ADD(readers->reads, read);
}

void readers_log_snapshot(struct readers *readers, struct process *process)
{
    if (readers->in_flight.count == 0)
        return;
    size_t index = readers->in_flight.items[--readers->in_flight.count];
    struct read *read = &readers->reads.items[index];
    const char *stream = process->scenario->streams[read->stream].name;
    struct number_text key = text_of_integer((int64_t)read->key);
    struct live_read live = {.position = read->position};
    struct submission submission = {.stream = stream, .live = &live};
    entry_add_served(&submission.entry, &(struct served_record){
                                            slice_of_text(stream), slice_of_text(key.text),
                                            read->step_count, buffer_slice(&read->record.message)});
    trace("snapshot of read %zu", index);
    process_commit(process, &submission);
    read->outcome = process->machine->has_crashed ? OUTCOME_UNKNOWN : submission.outcome;
    figures.snapshots_outdated += submission.refusal != NULL;
    buffer_free(&submission.entry);
}

static size_t read_of(const struct record *record)
{
    const struct column *id = columns_find(&record->example.context, slice_of_text("seqd_request"));
    EXPECT(id, "a record in _served has no seqd_request");
    return strtoull(path_format("%.*s", SLICE_PRINTF(id->features->strings[0])).text, NULL, 10);
}

void readers_check_served(const struct readers *readers, const struct consumer *consumer)
{
    bool *is_kept = alloc_zeroed(readers->reads.count + 1, sizeof *is_kept);
    ARRAY_EACH (record, consumer->snapshots) {
        size_t index = read_of(record);
        EXPECT(index < readers->reads.count && !is_kept[index],
               "snapshot %zu is kept twice, or was never taken", index);
        const struct read *read = &readers->reads.items[index];
        EXPECT(read->outcome != OUTCOME_REFUSED, "snapshot %zu was refused and kept", index);
        EXPECT(slice_equal(buffer_slice(&record->message), buffer_slice(&read->record.message)),
               "snapshot %zu is not kept as it was served", index);
        is_kept[index] = true;
        figures.snapshots++;
    }
    for (size_t i = 0; i < readers->reads.count; i++)
        EXPECT(is_kept[i] || readers->reads.items[i].outcome != OUTCOME_STORED,
               "snapshot %zu was answered and lost", i);
    free(is_kept);
}
