/* TFRecord framing: the size (8 bytes), its checksum (4), the message, and its checksum (4). */
#pragma once

#include "util/buffer.h"

#define FRAMING_HEADER_SIZE 12
#define FRAMING_FOOTER_SIZE 4

/* Leaves space for the header, and returns where the record starts. Add the message, then call
 * framing_end(), which fills in the size and the checksums. */
size_t framing_begin(struct buffer *to);
void framing_end(struct buffer *to, size_t start);

/* The masked CRC32C that the framing stores. */
uint32_t framing_checksum(struct slice bytes);
/* Whether the checksum in these FRAMING_HEADER_SIZE bytes is right. */
bool framing_header_is_valid(const uint8_t *header);
