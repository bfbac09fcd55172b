#include "backend/kafka/messages.h"

#include <xxhash.h>

#include "entry/entry.h"
#include "util/alloc.h"

/* An upper bound on what message_begin() and an entry's size take. */
#define MESSAGE_OVERHEAD 48
/* Larger messages gain nothing, and each is held whole by every reader. */
#define MESSAGE_TARGET_BYTES MIB
/* The buffer space that all pieces together keep from one batch to the next. */
#define KEPT_BYTES MIB
/* An upper bound on the size of a placeholder for events that went to other partitions. */
#define ELSEWHERE_BYTES 8

size_t partition_of_key(struct slice key, size_t partition_count)
{
    /* Seeds 0 and 1 choose shard and split. */
    return XXH64(key.data, key.size, 2) % partition_count;
}

size_t message_entry_max_bytes(size_t message_max_bytes)
{
    return MAX(message_max_bytes, MESSAGE_OVERHEAD) - MESSAGE_OVERHEAD;
}

void message_begin(struct buffer *message, uint64_t elapsed_ms, int64_t wall_ms)
{
    buffer_add(message, (uint8_t[]){1, 0}, 2);
    size_t start = message->size;
    entry_add_tick(message, elapsed_ms, wall_ms);
    message->data[start - 1] = (uint8_t)(message->size - start);
}

void message_add(struct buffer *message, struct slice entry)
{
    message->data[0] = MAX(message->data[0], entry_version(entry));
    buffer_add_sized(message, entry);
}

bool message_open(struct slice message, struct cursor *entries, struct error *error)
{
    *entries = cursor_of(message);
    uint64_t version = cursor_varint(entries);
    struct cursor rest = *entries;
    struct slice first = cursor_sized(&rest);
    bool is_ours = first.size > 0 && first.data[0] == ENTRY_TICK;
    if (is_ours && version > ENTRY_VERSION)
        return error_newer_format(error, "the message", (unsigned)version, ENTRY_VERSION);
    while (is_ours && cursor_left(&rest) > 0)
        is_ours = cursor_sized(&rest).size > 0;
    return (is_ours && version > 0) ||
           error_of_kind(error, ERROR_DAMAGE, "the message is not seqd's");
}

void outgoing_init(struct outgoing *outgoing, size_t partition_count)
{
    *outgoing = (struct outgoing){
        .partitions = alloc_zeroed(partition_count, sizeof *outgoing->partitions),
        .count = partition_count,
        .touched = alloc_zeroed(partition_count, sizeof *outgoing->touched),
    };
}

void outgoing_begin(struct outgoing *outgoing, size_t message_max_bytes, int64_t wall_ms)
{
    for (struct partition_messages *to = outgoing->partitions;
         to < outgoing->partitions + outgoing->count; to++)
        while (to->count > 0)
            buffer_free(&to->messages[--to->count]);
    outgoing->bytes = 0;
    outgoing->message_max_bytes = message_max_bytes;
    outgoing->wall_ms = wall_ms;
}

void outgoing_release(struct outgoing *outgoing)
{
    outgoing_begin(outgoing, 0, 0);
    for (size_t i = 0; i < outgoing->count; i++) {
        free(outgoing->partitions[i].messages);
        buffer_free(&outgoing->partitions[i].piece);
    }
    free(outgoing->partitions);
    free(outgoing->touched);
}

static bool fits(const struct outgoing *outgoing, size_t entry_size)
{
    return entry_size <= message_entry_max_bytes(outgoing->message_max_bytes);
}

static void add_entry(struct outgoing *outgoing, struct partition_messages *to, struct slice entry)
{
    size_t most_bytes = MIN(outgoing->message_max_bytes, MESSAGE_TARGET_BYTES);
    if (to->count == 0 || to->messages[to->count - 1].size + VARINT_MAX + entry.size > most_bytes) {
        to->messages = alloc_resize(to->messages, to->count + 1, sizeof *to->messages);
        to->messages[to->count] = (struct buffer){0};
        message_begin(&to->messages[to->count++], 0, outgoing->wall_ms);
    }
    message_add(&to->messages[to->count - 1], entry);
    outgoing->bytes += entry.size;
}

bool outgoing_add_to_all(struct outgoing *outgoing, struct slice entry)
{
    for (size_t i = 0; i < outgoing->count && fits(outgoing, entry.size); i++)
        add_entry(outgoing, &outgoing->partitions[i], entry);
    return fits(outgoing, entry.size);
}

static void begin_piece(struct outgoing *outgoing, size_t partition, struct slice head)
{
    struct partition_messages *to = &outgoing->partitions[partition];
    if (to->piece.size > 0)
        return;
    buffer_add_slice(&to->piece, head);
    to->next_index = 0;
    outgoing->touched[outgoing->touched_count++] = partition;
}

/* Positions matter only to a request that has an id or is archived. */
static void add_event(struct partition_messages *to, struct slice event, uint64_t index,
                      bool keeps_positions)
{
    if (keeps_positions && index > to->next_index)
        entry_add_event(&to->piece, &(struct event){.elsewhere_count = index - to->next_index});
    buffer_add_slice(&to->piece, event);
    to->next_index = index + 1;
}

/* A rejected event has no key to go by, so every partition is told of its position. */
static void divide_batch(struct outgoing *outgoing, struct slice entry)
{
    struct batch_head head;
    struct cursor from = entry_open_batch(entry, &head);
    struct slice head_bytes = slice_between(entry.data, from.at);
    for (uint64_t index = 0; cursor_left(&from) > 0; index++) {
        struct event event;
        const uint8_t *start = from.at;
        entry_take_event(&from, &event);
        assert(!from.failed);
        /* These go nowhere; add_event() accounts for their positions. */
        if (event.elsewhere_count > 0 || (event.is_rejected && !head.origin.id))
            continue;
        size_t first = event.is_rejected ? 0 : partition_of_key(event.key, outgoing->count);
        for (size_t i = first; i < (event.is_rejected ? outgoing->count : first + 1); i++) {
            begin_piece(outgoing, i, head_bytes);
            add_event(&outgoing->partitions[i], slice_between(start, from.at), index,
                      head.origin.id || head.is_archived);
        }
    }
}

uint64_t outgoing_cost_of_rejected(const struct outgoing *outgoing, struct slice entry)
{
    struct batch_head head;
    struct cursor from = entry_open_batch(entry, &head);
    uint64_t bytes = 0;
    for (bool follows_accepted = false; head.origin.id && cursor_left(&from) > 0;) {
        struct event event;
        size_t left = cursor_left(&from);
        entry_take_event(&from, &event);
        if (event.is_rejected)
            bytes += left - cursor_left(&from) + (follows_accepted ? ELSEWHERE_BYTES : 0);
        follows_accepted = !event.is_rejected;
    }
    return bytes * outgoing->count;
}

bool outgoing_add_batch(struct outgoing *outgoing, struct slice entry)
{
    outgoing->touched_count = 0;
    divide_batch(outgoing, entry);
    bool all_fit = true;
    for (size_t i = 0; i < outgoing->touched_count; i++)
        all_fit &= fits(outgoing, outgoing->partitions[outgoing->touched[i]].piece.size);
    for (size_t i = 0; i < outgoing->touched_count; i++) {
        struct partition_messages *to = &outgoing->partitions[outgoing->touched[i]];
        if (all_fit)
            add_entry(outgoing, to, buffer_slice(&to->piece));
        buffer_reset(&to->piece, KEPT_BYTES / outgoing->count);
    }
    return all_fit;
}
