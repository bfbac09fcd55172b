/* Reads the Batches, Chunks and Columns of proto/ingest.proto without copying them.
 *
 * A protobuf library would allocate for each Column and copy every value, before that memory could
 * be reserved. This reader allocates nothing. It takes repeated numbers packed, unpacked or in
 * several runs, and skips unknown fields. A known field of the wrong wire type makes the message
 * invalid. Protobuf would skip such a field, but then seqd would acknowledge data that it had
 * dropped. */
#pragma once

#include "util/proto.h"

/* Field numbers. */
enum {
    BATCH_SERIAL = 1,
    BATCH_CHUNKS
};
enum {
    CHUNK_SESSION = 1,
    CHUNK_STEPS,
    CHUNK_COLUMNS,
    CHUNK_CONTEXT,
    CHUNK_END
};
enum {
    COLUMN_NAME = 1,
    COLUMN_INTS,
    COLUMN_FLOATS,
    COLUMN_STRINGS,
    COLUMN_PCM16,
    COLUMN_LENGTHS
};
enum {
    REPLY_SERIAL = 1,
    REPLY_ACCEPTED,
    REPLY_REJECTED,
    REPLY_FAILURE,
    REPLY_WARNINGS
};
enum {
    REJECTION_INDEX = 1,
    REJECTION_FIELD,
    REJECTION_MESSAGE,
    REJECTION_OVER_RATE
};

struct chunk {
    struct slice message;
    struct slice session;
    uint64_t steps;
    bool ends;
};

struct chunk_column {
    struct slice message;
    struct slice name;
    unsigned kind; /* the number of the field that holds the values; 0 if there are none */
    bool is_mixed; /* several fields hold some */
    size_t count;  /* of values; for pcm16, of bytes */
    size_t length_count;
    struct slice last_run; /* all of pcm16; all floats too, unless they came in pieces */
};

/* These fail if the message is invalid. chunk_read_serial() does not look inside the Chunks.
 * chunk_read() checks every Column, so that chunk_next_column() need not report errors. */
bool chunk_read_serial(struct slice batch, uint64_t *serial);
bool chunk_read(struct slice message, struct chunk *chunk);
/* `list` is CHUNK_COLUMNS or CHUNK_CONTEXT. */
bool chunk_next_column(struct cursor *chunk, unsigned list, struct chunk_column *column);

/* Whether any Column has pcm16. */
bool chunk_has_audio(const struct chunk *chunk);

/* The name that the .proto file gives to a Column's field. */
const char *chunk_kind_name(unsigned kind);

/* Reads one repeated field of a Column. Take no more values than it has. */
struct chunk_values {
    unsigned kind;
    struct cursor message;
    struct cursor run;
};

static inline struct chunk_values chunk_values_of(const struct chunk_column *column, unsigned kind)
{
    return (struct chunk_values){.kind = kind, .message = cursor_of(column->message)};
}

uint64_t chunk_take_number(struct chunk_values *values);
float chunk_take_float(struct chunk_values *values);
struct slice chunk_take_string(struct chunk_values *values);
