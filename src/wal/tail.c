#include "wal/tail.h"

static struct wal_reader *reader_of(struct tail *tail)
{
    return &CONTAINER_OF(tail, struct wal_tail, tail)->reader;
}

static bool next_frame(struct tail *tail, uint64_t end, struct error *error)
{
    struct wal_reader *reader = reader_of(tail);
    reader->position = tail->next.position;
    bool is_read = wal_reader_next_frame(reader, end, error);
    tail->next.position = reader->position;
    return is_read;
}

static bool next_entry(struct tail *tail, struct slice *entry)
{
    return wal_reader_next_entry(reader_of(tail), entry);
}

static bool release(struct tail *tail, uint64_t position, bool recycle, struct error *error)
{
    return wal_release(&reader_of(tail)->dir, position, recycle, error);
}

static void close_tail(struct tail *tail)
{
    wal_reader_close(reader_of(tail));
}

struct tail *wal_tail_init(struct wal_tail *local, const struct wal_dir *dir)
{
    *local = (struct wal_tail){{{0}, next_frame, next_entry, release, close_tail}, {.dir = *dir}};
    return &local->tail;
}
