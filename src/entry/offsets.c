#include "entry/offsets.h"

#include "util/alloc.h"

/* Far more than a topic can have. */
#define PARTITIONS_MAX (1 << 20)

void offsets_resize(struct topic_offsets *offsets, size_t count)
{
    if (count == 0) {
        free(offsets->partitions);
        *offsets = (struct topic_offsets){0};
    } else if (count != offsets->count) {
        offsets->partitions = alloc_resize(offsets->partitions, count, sizeof *offsets->partitions);
        for (size_t i = offsets->count; i < count; i++)
            offsets->partitions[i] = (struct partition_offsets){0};
        offsets->count = count;
    }
}

void offsets_copy(struct topic_offsets *to, const struct topic_offsets *from)
{
    offsets_resize(to, from->count);
    for (size_t i = 0; i < from->count; i++)
        to->partitions[i] = from->partitions[i];
}

static bool has_same(const struct topic_offsets *offsets, size_t index,
                     const struct partition_offsets *partition)
{
    return index < offsets->count &&
           memcmp(&offsets->partitions[index], partition, sizeof *partition) == 0;
}

bool offsets_equal(const struct topic_offsets *a, const struct topic_offsets *b)
{
    for (size_t i = 0; i < a->count; i++)
        if (!has_same(b, i, &a->partitions[i]))
            return false;
    return a->count == b->count;
}

static void add_mark(struct buffer *to, struct message_mark mark)
{
    buffer_add_varint(to, mark.end);
    buffer_add_varint(to, mark.hash);
}

static struct message_mark take_mark(struct cursor *from)
{
    uint64_t end = cursor_varint(from);
    return (struct message_mark){end, cursor_varint(from)};
}

static void add_partition(struct buffer *to, const struct partition_offsets *partition)
{
    buffer_add_varint(to, partition->next);
    add_mark(to, partition->first);
    add_mark(to, partition->last);
    buffer_add_varint(to, partition->latest_ms);
}

static struct partition_offsets take_partition(struct cursor *from)
{
    struct partition_offsets partition = {.next = cursor_varint(from)};
    partition.first = take_mark(from);
    partition.last = take_mark(from);
    partition.latest_ms = cursor_varint(from);
    return partition;
}

void offsets_add(struct buffer *to, const char *stream, const char *topic,
                 const struct topic_offsets *offsets, const struct topic_offsets *before)
{
    buffer_add_sized(to, slice_of_text(stream));
    buffer_add_sized(to, slice_of_text(topic));
    buffer_add_varint(to, offsets->count);
    for (size_t i = 0; i < offsets->count; i++) {
        if (before && has_same(before, i, &offsets->partitions[i]))
            continue;
        buffer_add_varint(to, i);
        add_partition(to, &offsets->partitions[i]);
    }
}

static bool are_readable(struct cursor partitions, uint64_t count)
{
    while (cursor_left(&partitions) > 0) {
        if (cursor_varint(&partitions) >= count)
            return false;
        take_partition(&partitions);
    }
    return !partitions.failed && count <= PARTITIONS_MAX;
}

void offset_table_take(struct offset_table *table, struct cursor *from)
{
    struct slice stream = cursor_sized(from);
    struct slice topic = cursor_sized(from);
    uint64_t count = cursor_varint(from);
    if (!are_readable(*from, count)) {
        cursor_fail(from);
        return;
    }
    struct topic_offsets *offsets = offset_table_get(table, stream, topic);
    offsets_resize(offsets, count);
    while (cursor_left(from) > 0) {
        uint64_t index = cursor_varint(from);
        offsets->partitions[index] = take_partition(from);
    }
}

const struct topic_offsets *offset_table_find(const struct offset_table *table, const char *stream,
                                              const char *topic)
{
    for (const struct offset_table_row *row = table->first; row; row = row->next)
        if (strcmp(row->stream, stream) == 0 && strcmp(row->topic, topic) == 0)
            return &row->offsets;
    return NULL;
}

struct topic_offsets *offset_table_get(struct offset_table *table, struct slice stream,
                                       struct slice topic)
{
    struct offset_table_row **place = &table->first;
    while (*place && !(slice_is(stream, (*place)->stream) && slice_is(topic, (*place)->topic)))
        place = &(*place)->next;
    if (!*place) {
        *place = alloc_zeroed(1, sizeof **place);
        (*place)->stream = alloc_text_of(stream);
        (*place)->topic = alloc_text_of(topic);
    }
    return &(*place)->offsets;
}

void offset_table_copy(struct offset_table *to, const struct offset_table *from)
{
    for (const struct offset_table_row *row = from->first; row; row = row->next)
        offsets_copy(offset_table_get(to, slice_of_text(row->stream), slice_of_text(row->topic)),
                     &row->offsets);
}

void offset_table_release(struct offset_table *table)
{
    for (struct offset_table_row *row; (row = table->first);) {
        table->first = row->next;
        offsets_resize(&row->offsets, 0);
        free(row->stream);
        free(row->topic);
        free(row);
    }
}
