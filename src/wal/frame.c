#include "wal/frame.h"

#include "util/checksum.h"
#include "util/wire.h"

static const uint8_t magic[3] = {'s', 'q', 'l'};

static uint32_t head_checksum(const uint8_t *head, uint64_t log_id)
{
    uint32_t salt = checksum_add(0, slice_of(&log_id, sizeof log_id));
    return checksum_add(salt, slice_of(head, FRAME_HEAD_SIZE - 4));
}

uint64_t frame_add_start(struct buffer *to, uint64_t log_id, uint64_t position, uint8_t version,
                         const struct slice *entries, size_t count)
{
    uint8_t *head = buffer_reserve(to, FRAME_HEAD_SIZE + 4 * count);
    uint8_t *sizes = head + FRAME_HEAD_SIZE;
    uint64_t body_size = 4 * count;
    for (size_t i = 0; i < count; i++) {
        u32_put(sizes + 4 * i, (uint32_t)entries[i].size);
        body_size += entries[i].size;
    }
    assert(body_size <= UINT32_MAX);
    uint32_t crc = checksum_add(0, slice_of(sizes, 4 * count));
    for (size_t i = 0; i < count; i++)
        crc = checksum_add(crc, entries[i]);

    uint8_t *at = slice_put(head, slice_of(magic, sizeof magic));
    *at++ = version;
    at = u64_put(at, position);
    at = u32_put(at, (uint32_t)count);
    at = u32_put(at, (uint32_t)body_size);
    at = u32_put(at, crc);
    u32_put(at, head_checksum(head, log_id));
    buffer_commit(to, sizes + 4 * count);
    return FRAME_HEAD_SIZE + body_size;
}

bool frame_parse_head(const uint8_t *bytes, uint64_t log_id, uint64_t position,
                      struct frame_head *head)
{
    if (u64_get(bytes + 4) != position || memcmp(bytes, magic, sizeof magic) != 0 ||
        u32_get(bytes + 24) != head_checksum(bytes, log_id))
        return false;
    *head = (struct frame_head){
        .version = bytes[3],
        .entry_count = u32_get(bytes + 12),
        .body_size = u32_get(bytes + 16),
        .body_crc = u32_get(bytes + 20),
    };
    return true;
}

bool frame_body_is_whole(const struct frame_head *head, const uint8_t *body)
{
    uint64_t size = 4 * (uint64_t)head->entry_count;
    if (size > head->body_size ||
        checksum_add(0, slice_of(body, head->body_size)) != head->body_crc)
        return false;
    for (size_t i = 0; i < head->entry_count; i++)
        size += u32_get(body + 4 * i);
    return size == head->body_size;
}
