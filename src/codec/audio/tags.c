#include "codec/audio/tags.h"

#include "util/wire.h"

#define ID3V2_HEAD_BYTES 10
#define ID3V2_HAS_FOOTER 0x10
#define ID3V1_BYTES 128
#define ID3V1_YEAR_AT 93
#define APE_FOOTER_BYTES 32
#define APE_HAS_HEADER 0x80000000
#define LYRICS_DIGITS 6
#define LYRICS_MARK "LYRICS200"

static bool starts_with(const uint8_t *at, const char *mark)
{
    return memcmp(at, mark, strlen(mark)) == 0;
}

static void skip_zeros(struct cursor *from)
{
    while (cursor_left(from) > 0 && *from->at == 0)
        from->at++;
}

bool tags_start(struct slice bytes)
{
    return bytes.size >= 5 && starts_with(bytes.data, "ID3") && bytes.data[3] >= 2 &&
           bytes.data[3] <= 4 && bytes.data[4] == 0;
}

/* The size has seven bits in each byte. */
static size_t id3v2_size(struct slice tag)
{
    if (tag.size < ID3V2_HEAD_BYTES)
        return tag.size;
    size_t size = 0;
    for (size_t i = 6; i < ID3V2_HEAD_BYTES; i++)
        size = size << 7 | (tag.data[i] & 0x7f);
    return size + (tag.data[5] & ID3V2_HAS_FOOTER ? 2 : 1) * ID3V2_HEAD_BYTES;
}

struct slice tags_skip_leading(struct slice file)
{
    while (tags_start(file)) {
        struct cursor rest = cursor_of(file);
        cursor_bytes(&rest, MIN(id3v2_size(file), file.size));
        skip_zeros(&rest);
        file = cursor_bytes(&rest, cursor_left(&rest));
    }
    return file;
}

/* Each of these gives the size of such a tag at the end of the bytes, or 0. */

/* Compressed samples may spell TAG by chance, so the year must be text too. */
static size_t id3v1_size(struct slice bytes)
{
    if (bytes.size < ID3V1_BYTES)
        return 0;
    const uint8_t *tag = bytes.data + bytes.size - ID3V1_BYTES;
    for (size_t i = ID3V1_YEAR_AT; i < ID3V1_YEAR_AT + 4; i++)
        if (tag[i] > '~')
            return 0;
    return starts_with(tag, "TAG") ? ID3V1_BYTES : 0;
}

static size_t ape_size(struct slice bytes)
{
    if (bytes.size < APE_FOOTER_BYTES)
        return 0;
    const uint8_t *footer = bytes.data + bytes.size - APE_FOOTER_BYTES;
    if (!starts_with(footer, "APETAGEX"))
        return 0;
    size_t size = u32_get(footer + 12);
    return size + (u32_get(footer + 20) & APE_HAS_HEADER ? APE_FOOTER_BYTES : 0);
}

static size_t lyrics_size(struct slice bytes)
{
    size_t footer_bytes = LYRICS_DIGITS + strlen(LYRICS_MARK);
    if (bytes.size < footer_bytes)
        return 0;
    const uint8_t *footer = bytes.data + bytes.size - footer_bytes;
    if (!starts_with(footer + LYRICS_DIGITS, LYRICS_MARK))
        return 0;
    size_t size = 0;
    for (size_t i = 0; i < LYRICS_DIGITS; i++)
        size = 10 * size + (footer[i] & 0x0f);
    return size + footer_bytes;
}

struct slice tags_drop_trailing(struct slice file)
{
    for (;;) {
        size_t size = ape_size(file);
        size = size > 0 ? size : lyrics_size(file);
        size = size > 0 ? size : id3v1_size(file);
        if (size == 0 || size > file.size)
            return file;
        file.size -= size;
    }
}

bool tags_are_all(struct slice bytes)
{
    struct cursor rest = cursor_of(tags_drop_trailing(bytes));
    skip_zeros(&rest);
    return tags_skip_leading(cursor_bytes(&rest, cursor_left(&rest))).size == 0;
}
