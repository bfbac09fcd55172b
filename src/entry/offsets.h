/* Offsets: how far a stream's source has read each partition of its Kafka topic.
 *
 * They are stored in the same entry as the events that were read (bundle.h), so the two can never
 * disagree. An offset alone is not enough: once a topic is made anew or truncated, it names another
 * message. So two messages of each partition are also remembered by a hash.
 *
 *   offsets     stream*, topic*, number of partitions, partition...
 *   partition   index, next offset, first mark, last mark, latest timestamp
 *   mark        offset + 1, hash
 *
 * Numbers are varints, and a part with a star follows its size. A partition that is left out has
 * not changed. */
#pragma once

#include "util/wire.h"

/* Tells one message from any other that may come to have its offset. */
struct message_mark {
    uint64_t end; /* its offset + 1; 0 if there is no such message */
    uint64_t hash;
};

/* A zeroed one is that of a new partition. */
struct partition_offsets {
    uint64_t next;
    struct message_mark first; /* of the messages that were read */
    struct message_mark last;
    uint64_t latest_ms; /* the highest of their timestamps */
};

/* A zeroed one is that of a topic that was never read. */
struct topic_offsets {
    struct partition_offsets *partitions;
    size_t count;
};

/* Partitions that it adds are zeroed. A count of 0 frees all. */
void offsets_resize(struct topic_offsets *offsets, size_t count);
void offsets_copy(struct topic_offsets *to, const struct topic_offsets *from);
bool offsets_equal(const struct topic_offsets *a, const struct topic_offsets *b);

/* Adds what has changed since `before`, or all if that is NULL. */
void offsets_add(struct buffer *to, const char *stream, const char *topic,
                 const struct topic_offsets *offsets, const struct topic_offsets *before);

struct offset_table_row {
    struct offset_table_row *next;
    char *stream;
    char *topic;
    struct topic_offsets offsets;
};

/* The offsets of every topic that any stream has read. No row is ever dropped, since the config may
 * name that topic again. A zeroed table is empty. */
struct offset_table {
    struct offset_table_row *first;
};

/* Reads what offsets_add() wrote, to the cursor's end. If that fails, the table is unchanged. */
void offset_table_take(struct offset_table *table, struct cursor *from);
/* NULL if the stream has never read that topic. */
const struct topic_offsets *offset_table_find(const struct offset_table *table, const char *stream,
                                              const char *topic);
/* Adds the row if there is none. It stays where it is until the table is released. */
struct topic_offsets *offset_table_get(struct offset_table *table, struct slice stream,
                                       struct slice topic);
void offset_table_copy(struct offset_table *to, const struct offset_table *from);
void offset_table_release(struct offset_table *table);
