#include "codec/charset.h"

#include "util/text.h"

/* Never part of UTF-8. */
#define INVALID_BYTE 0xff
#define CHARACTER_MAX_BYTES 4
#define UTF8_MARK "\xef\xbb\xbf"

/* Where Windows-1252 differs from Unicode: from 0x80 on. It leaves five bytes undefined. */
static const uint16_t windows_1252[32] = {
    0x20ac, 0,      0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
    0x2039, 0x0152, 0,      0x017d, 0,      0,      0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
    0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0,      0x017e, 0x0178,
};

static bool starts_with(struct slice text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static enum charset read_mark(struct slice start)
{
    return starts_with(start, UTF8_MARK)    ? CHARSET_UTF8
           : starts_with(start, "\xff\xfe") ? CHARSET_UTF16LE
           : starts_with(start, "\xfe\xff") ? CHARSET_UTF16BE
                                            : CHARSET_AUTO;
}

/* Separators, digits and line ends have a zero byte in UTF-16, whatever the language. */
static enum charset guess_from_zeros(struct slice start)
{
    size_t size = MIN(start.size, CHARSET_SNIFF_BYTES) & ~(size_t)1;
    size_t zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += start.data[i] == 0 && start.data[i ^ 1] != 0;
    if (MAX(zeros[0], zeros[1]) < MAX(size / 16, 2))
        return CHARSET_AUTO;
    return zeros[1] > zeros[0] ? CHARSET_UTF16LE : CHARSET_UTF16BE;
}

/* Returns the size of the mark. */
static size_t begin(struct charset_reader *reader, struct slice start)
{
    reader->has_begun = true;
    enum charset marked = read_mark(start);
    if (marked != CHARSET_AUTO) {
        reader->charset = marked;
        return marked == CHARSET_UTF8 ? 3 : 2;
    }
    if (reader->charset == CHARSET_AUTO)
        reader->charset = guess_from_zeros(start);
    if (reader->charset == CHARSET_AUTO && !reader->may_be_windows_1252)
        reader->charset = CHARSET_UTF8;
    reader->is_guess = reader->charset == CHARSET_AUTO;
    return 0;
}

static void add_character(struct buffer *to, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t *at = buffer_reserve(to, CHARACTER_MAX_BYTES);
    *at++ = (uint8_t)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *at++ = 0x80 | (code >> 6 * more & 0x3f);
    buffer_commit(to, at);
}

/* Each of these converts the start of `text`, and returns how many bytes it took. */

static size_t take_invalid(size_t size, struct buffer *to)
{
    buffer_add_byte(to, INVALID_BYTE);
    return size;
}

static size_t take_as_it_is(struct slice text, struct buffer *to)
{
    buffer_add_slice(to, text);
    return text.size;
}

static uint32_t unit_at(const uint8_t *at, enum charset charset)
{
    return charset == CHARSET_UTF16LE ? (uint32_t)at[1] << 8 | at[0] : (uint32_t)at[0] << 8 | at[1];
}

static size_t take_utf16(enum charset charset, struct slice text, struct buffer *to)
{
    if (text.size < 2)
        return take_invalid(1, to);
    uint32_t first = unit_at(text.data, charset);
    if (first < 0xd800 || first > 0xdfff) {
        add_character(to, first);
        return 2;
    }
    uint32_t second = text.size >= 4 ? unit_at(text.data + 2, charset) : 0;
    if (first >= 0xdc00 || second < 0xdc00 || second > 0xdfff)
        return take_invalid(2, to);
    add_character(to, 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00));
    return 4;
}

/* Western languages have their accents among ASCII letters. Cyrillic, Greek or Chinese do not. */
static bool is_other_script(struct slice text)
{
    return text.size >= CHARACTER_MAX_BYTES &&
           (text.data[0] & text.data[1] & text.data[2] & text.data[3]) >= 0x80;
}

static size_t take_windows_1252(const struct charset_reader *reader, struct slice text,
                                struct buffer *to)
{
    uint8_t byte = text.data[0];
    uint32_t code = byte < 0xa0 ? windows_1252[byte - 0x80] : byte;
    if (code == 0 || (reader->is_guess && (text_character_size(text) > 0 || is_other_script(text))))
        return take_invalid(1, to);
    add_character(to, code);
    return 1;
}

static size_t take_some(struct charset_reader *reader, struct slice text, struct buffer *to)
{
    if (reader->charset == CHARSET_UTF8)
        return take_as_it_is(text, to);
    if (reader->charset == CHARSET_UTF16LE || reader->charset == CHARSET_UTF16BE)
        return take_utf16(reader->charset, text, to);
    size_t ascii = 0;
    while (ascii < text.size && text.data[ascii] < 0x80)
        ascii++;
    if (ascii > 0)
        return take_as_it_is(slice_of(text.data, ascii), to);
    if (reader->charset == CHARSET_WINDOWS_1252)
        return take_windows_1252(reader, text, to);
    reader->charset = text_character_size(text) > 0 ? CHARSET_UTF8 : CHARSET_WINDOWS_1252;
    return 0;
}

/* Returns the rest, which is too short to be sure of. */
static struct slice convert(struct charset_reader *reader, struct slice text, bool is_last,
                            struct buffer *to)
{
    if (!reader->has_begun && !is_last && text.size < CHARSET_SNIFF_BYTES)
        return text;
    size_t done = reader->has_begun ? 0 : begin(reader, text);
    while (text.size - done >= (is_last ? 1 : CHARACTER_MAX_BYTES))
        done += take_some(reader, slice_of(text.data + done, text.size - done), to);
    return slice_of(text.data + done, text.size - done);
}

static void hold(struct charset_reader *reader, struct slice rest)
{
    memmove(reader->held, rest.data, rest.size);
    reader->held_size = rest.size;
}

void charset_convert(struct charset_reader *reader, struct slice piece, bool is_last,
                     struct buffer *to)
{
    if (reader->held_size > 0) {
        size_t added = MIN(piece.size, sizeof reader->held - reader->held_size);
        slice_put(reader->held + reader->held_size, slice_of(piece.data, added));
        struct slice joined = slice_of(reader->held, reader->held_size + added);
        struct slice rest = convert(reader, joined, is_last && added == piece.size, to);
        hold(reader, rest);
        if (added == piece.size)
            return;
        piece = slice_of(piece.data + added, piece.size - added);
        if (rest.size > added) { /* only at the start, when little room was left */
            charset_convert(reader, piece, is_last, to);
            return;
        }
        piece = slice_of(piece.data - rest.size, piece.size + rest.size);
        reader->held_size = 0;
    }
    if (piece.size > 0)
        hold(reader, convert(reader, piece, is_last, to));
}
