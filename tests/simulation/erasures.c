#include "erasures.h"

#include "entry/entry.h"

#define BATCHES_KEPT 8
/* A shorter batch could be mistaken for other bytes. */
#define BATCH_BYTES_MIN 24

void erasures_release(struct erasures *erasures)
{
    for (size_t i = 0; i < erasures->batches.count; i++)
        buffer_free(&erasures->batches.items[i]);
    for (size_t i = 0; i < erasures->condemned.count; i++)
        buffer_free(&erasures->condemned.items[i]);
    free(erasures->batches.items);
    free(erasures->condemned.items);
}

void erasures_note_sent(struct erasures *erasures, struct slice entry)
{
    for (size_t i = 0; i < erasures->condemned.count; i++)
        if (slice_equal(buffer_slice(&erasures->condemned.items[i]), entry))
            erasures->condemned.items[i].size = 0;
}

static void note_batch(struct erasures *erasures, struct slice entry, size_t number)
{
    erasures_note_sent(erasures, entry);
    if (erasures->batches.count < BATCHES_KEPT)
        ARRAY_ADD(erasures->batches, (struct buffer){0});
    struct buffer *kept = &erasures->batches.items[number % erasures->batches.count];
    kept->size = 0;
    buffer_add_slice(kept, entry);
}

void erasures_witness_entry(struct erasures *erasures, const struct senders *senders,
                            struct slice entry, uint64_t position)
{
    if (entry.data[0] == ENTRY_BATCH)
        note_batch(erasures, entry, senders->arrivals.count);
    if (!entry_is_erase(entry))
        return;
    struct cursor from = cursor_of(entry);
    erasures->arrivals_before[entry_take_erase(&from).stream.data[0] - 'a'] =
        senders->arrivals.count;
    erasures->position = position;
    for (; erasures->condemned.count > 0; erasures->condemned.count--)
        buffer_free(&erasures->condemned.items[erasures->condemned.count - 1]);
    for (; erasures->batches.count > 0; erasures->batches.count--)
        ARRAY_ADD(erasures->condemned, erasures->batches.items[erasures->batches.count - 1]);
    figures.erasures++;
}

bool erasures_touch(const struct erasures *erasures, size_t stream, size_t key)
{
    return key == ERASED_KEY && erasures->arrivals_before[stream] > 0;
}

bool erasures_cover(const struct erasures *erasures, const struct senders *senders, size_t step)
{
    const struct made_event *event = &senders->events.items[senders->steps.items[step].event];
    const struct request *request = &senders->requests.items[event->request];
    return event->key == ERASED_KEY &&
           request->arrival < erasures->arrivals_before[request->stream];
}

void erasures_witness_record(const struct erasures *erasures, const struct senders *senders,
                             struct slice key, struct slice record)
{
    struct example example = {0};
    struct error error;
    if (!slice_is(key, ERASED_KEY_TEXT) || !example_parse(&example, record, &error))
        return;
    const struct column *numbers = columns_find(&example.lists, slice_of_text("n"));
    for (size_t i = 0; i < numbers->count; i++) {
        size_t step = (size_t)numbers->features[i].integers[0];
        EXPECT(!erasures_cover(erasures, senders, step), "step %zu is in a record after its erase",
               step);
    }
    example_release(&example);
}

static void check_files(const struct erasures *erasures, const name_array *names)
{
    for (size_t i = 0; i < names->count; i++) {
        struct name name = names->items[i];
        const struct content *content = &name.inode->content;
        for (size_t j = 0; j < erasures->condemned.count && content->size > 0; j++) {
            const struct buffer *batch = &erasures->condemned.items[j];
            EXPECT(batch->size < BATCH_BYTES_MIN ||
                       !memmem(content->cached, content->size, batch->data, batch->size),
                   "%s still holds a batch from before an erase", name.text);
        }
    }
}

void erasures_check_disk(const struct erasures *erasures, const struct volume *volume)
{
    const struct inode *log = volume_find(volume, DATA_DIR "/log");
    check_files(erasures, &volume_find(volume, DATA_DIR)->cached);
    check_files(erasures, &log->cached);
    /* A power loss could bring back a file whose removal is not durable. It seldom does, so this is
     * checked without waiting for one. */
    check_files(erasures, &log->durable);
}
