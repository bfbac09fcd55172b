#include "wal/tail.h"

#include "util/alloc.h"

struct local_tail {
    struct tail tail;
    struct wal_dir dir;
    struct wal_reader *reader;
};

static struct local_tail *local_of(struct tail *tail)
{
    return CONTAINER_OF(tail, struct local_tail, tail);
}

static bool next_frame(struct tail *tail, uint64_t end, struct error *error)
{
    struct local_tail *local = local_of(tail);
    if (!local->reader)
        local->reader = wal_reader_open(&local->dir, tail->next.position);
    bool is_read = wal_reader_next_frame(local->reader, end, error);
    tail->next.position = wal_reader_position(local->reader);
    return is_read;
}

static bool next_entry(struct tail *tail, struct slice *entry)
{
    return wal_reader_next_entry(local_of(tail)->reader, entry);
}

static bool release(struct tail *tail, uint64_t position, bool recycle, struct error *error)
{
    return wal_release(&local_of(tail)->dir, position, recycle, error);
}

static void close_tail(struct tail *tail)
{
    wal_reader_close(local_of(tail)->reader);
    free(local_of(tail));
}

struct tail *wal_tail_open(const struct wal_dir *dir)
{
    struct local_tail *local = alloc_bytes(sizeof *local);
    *local = (struct local_tail){{{0}, next_frame, next_entry, release, close_tail}, *dir, NULL};
    return &local->tail;
}
