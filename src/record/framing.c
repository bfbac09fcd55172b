#include "record/framing.h"

#include "util/checksum.h"
#include "util/wire.h"

uint32_t framing_checksum(struct slice bytes)
{
    uint32_t crc = checksum_add(0, bytes);
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8U;
}

bool framing_header_is_valid(const uint8_t *header)
{
    return framing_checksum(slice_of(header, sizeof(uint64_t))) ==
           u32_get(header + sizeof(uint64_t));
}

size_t framing_begin(struct buffer *to)
{
    size_t start = to->size;
    buffer_commit(to, buffer_reserve(to, FRAMING_HEADER_SIZE) + FRAMING_HEADER_SIZE);
    return start;
}

void framing_end(struct buffer *to, size_t start)
{
    uint8_t *tail = buffer_reserve(to, FRAMING_FOOTER_SIZE);
    uint8_t *header = to->data + start;
    struct slice message = slice_between(header + FRAMING_HEADER_SIZE, tail);
    uint8_t *size_end = u64_put(header, message.size);
    u32_put(size_end, framing_checksum(slice_between(header, size_end)));
    buffer_commit(to, u32_put(tail, framing_checksum(message)));
}
