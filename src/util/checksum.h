/* CRC32C, the checksum of TFRecord framing and of everything that seqd stores. */
#pragma once

#include <isa-l/crc.h>

#include "util/macros.h"
#include "util/slice.h"

/* Continues `crc`, which is 0 at the start, over `bytes`. */
static inline uint32_t checksum_add(uint32_t crc, struct slice bytes)
{
    for (size_t done = 0; done < bytes.size; done += GIB)
        crc = ~crc32_iscsi((uint8_t *)bytes.data + done, (int)MIN(bytes.size - done, GIB), ~crc);
    return crc;
}
