#include "codec/charset.h"

#include <errno.h>
#include <strings.h>

#include "util/text.h"

/* Never part of UTF-8. */
#define INVALID_BYTE 0xff
#define CHARACTER_MAX_BYTES 4
#define NEXT_LINE "\xc2\x85"
#define SNIFF_BYTES 64
/* Input for one call of iconv(), which bounds the room that is reserved for its output. */
#define STEP_BYTES (4 * KIB)

/* Choosing the encoding */

static const struct byte_order_mark {
    const char *bytes;
    size_t size;
    const char *name;
} marks[] = {
    {"\xef\xbb\xbf", 3, CHARSET_NAME_UTF8},
    {"\xff\xfe\0\0", 4, "utf-32le"}, /* before UTF-16's, with which it starts */
    {"\0\0\xfe\xff", 4, "utf-32be"},
    {"\xff\xfe", 2, CHARSET_NAME_UTF16LE},
    {"\xfe\xff", 2, CHARSET_NAME_UTF16BE},
};

/* Separators, digits and line ends have a zero byte in UTF-16, whatever the language. */
static const char *detect_utf16(struct slice start)
{
    size_t size = MIN(start.size, SNIFF_BYTES) & ~(size_t)1;
    size_t zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += start.data[i] == 0 && start.data[i ^ 1] != 0;
    if (MAX(zeros[0], zeros[1]) < MAX(size / 16, 2))
        return NULL;
    return zeros[1] > zeros[0] ? CHARSET_NAME_UTF16LE : CHARSET_NAME_UTF16BE;
}

/* Returns the size of the byte order mark. */
static size_t choose_encoding(struct charset_reader *reader, struct slice start)
{
    reader->has_begun = true;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t size = marks[i].size;
        if (start.size >= size && memcmp(start.data, marks[i].bytes, size) == 0) {
            reader->name = marks[i].name;
            return size;
        }
    }
    if (!reader->name)
        reader->name = detect_utf16(start);
    reader->is_guess = !reader->name && reader->may_be_windows_1252;
    return 0;
}

/* Western languages have their accents among ASCII letters. Cyrillic, Greek or Chinese do not. */
static bool is_other_script(struct slice text)
{
    return text.size >= CHARACTER_MAX_BYTES &&
           (text.data[0] & text.data[1] & text.data[2] & text.data[3]) >= 0x80;
}

/* Each take_ function converts the start of `text` and returns how many bytes it took. That is 0 if
 * it needs more text, and -1 if iconv lacks the encoding. */

static ssize_t take_unchanged(struct slice text, struct buffer *to)
{
    buffer_add_slice(to, text);
    return (ssize_t)text.size;
}

/* Skips a whole code unit, so that the text after it is still read rightly. */
static ssize_t take_invalid(const struct charset_reader *reader, struct slice text,
                            struct buffer *to)
{
    buffer_add_byte(to, INVALID_BYTE);
    return (ssize_t)MIN(MAX(reader->unit_bytes, 1), text.size);
}

/* With no input, this writes the character that some converters hold back for a combining mark. */
static void run_iconv(iconv_t converter, char **from, size_t *left, struct buffer *to)
{
    size_t room = CHARACTER_MAX_BYTES * (*left + CHARACTER_MAX_BYTES);
    char *end = (char *)buffer_reserve(to, room);
    iconv(converter, from, left, &end, &room);
    buffer_commit(to, (uint8_t *)end);
}

/* Converts a few bytes, and leaves the converter in its first state. */
static bool converts_to(iconv_t converter, struct slice bytes, struct slice wanted)
{
    char text[4 * CHARACTER_MAX_BYTES], *from = (char *)bytes.data, *end = text;
    iconv(converter, &from, &bytes.size, &end, &(size_t){sizeof text});
    iconv(converter, NULL, NULL, NULL, NULL);
    return slice_equal(slice_of(text, (size_t)(end - text)), wanted);
}

/* An encoding has many names, so the converter is asked what kind it is. */
static bool open_converter(struct charset_reader *reader)
{
    iconv_t converter = iconv_open(CHARSET_NAME_UTF8, reader->name);
    if ((intptr_t)converter == -1)
        return false;
    reader->converter = converter;
    reader->is_ebcdic = converts_to(converter, slice_of_text("\x15"), slice_of_text(NEXT_LINE));
    for (size_t size = 2; size <= CHARACTER_MAX_BYTES; size *= 2)
        if (converts_to(converter, slice_of("\0\0\0", size), slice_of("", 1)))
            reader->unit_bytes = size;
    return true;
}

/* EBCDIC's line end becomes CRLF, which has the same size. */
static void replace_next_lines(uint8_t *at, const uint8_t *end)
{
    while ((at = memmem(at, (size_t)(end - at), NEXT_LINE, 2)))
        at = slice_put(at, slice_of_text("\r\n"));
}

static ssize_t take_converted(struct charset_reader *reader, struct slice text, bool is_last,
                              struct buffer *to)
{
    if (!reader->converter && !open_converter(reader))
        return -1;
    char *from = (char *)text.data;
    size_t start = to->size;
    run_iconv(reader->converter, &from, &(size_t){MIN(text.size, STEP_BYTES)}, to);
    ssize_t taken = from - (const char *)text.data;
    bool is_invalid = taken == 0 && (is_last || errno == EILSEQ);
    if (reader->is_ebcdic)
        replace_next_lines(to->data + start, to->data + to->size);
    return is_invalid ? take_invalid(reader, text, to) : taken;
}

static ssize_t take_guessed(struct charset_reader *reader, struct slice text, bool is_last,
                            struct buffer *to)
{
    size_t ascii = text_ascii_size(text);
    if (ascii > 0 || (text.size < CHARACTER_MAX_BYTES && !is_last))
        return take_unchanged(slice_of(text.data, ascii), to);
    bool is_utf8 = text_character_size(text) > 0;
    if (is_utf8 && !reader->name) {
        reader->is_guess = false;
        return take_unchanged(text, to);
    }
    reader->name = CHARSET_NAME_WINDOWS_1252;
    if (is_utf8 || is_other_script(text))
        return take_invalid(reader, text, to);
    return take_converted(reader, slice_of(text.data, 1), true, to);
}

/* UTF-8 is only copied, since the caller checks each event's text. */
static ssize_t take_some(struct charset_reader *reader, struct slice text, bool is_last,
                         struct buffer *to)
{
    if (reader->is_guess)
        return take_guessed(reader, text, is_last, to);
    if (!reader->name || strcasecmp(reader->name, CHARSET_NAME_UTF8) == 0)
        return take_unchanged(text, to);
    return take_converted(reader, text, is_last, to);
}

bool charset_convert(struct charset_reader *reader, struct slice piece, bool is_last,
                     struct buffer *to, struct error *error)
{
    struct buffer joined = reader->pending;
    reader->pending = (struct buffer){0};
    if (joined.size > 0) {
        buffer_add_slice(&joined, piece);
        piece = buffer_slice(&joined);
    }
    size_t done = 0;
    if (!reader->has_begun && (is_last || piece.size >= SNIFF_BYTES))
        done = choose_encoding(reader, piece);
    ssize_t taken = 1;
    while (reader->has_begun && done < piece.size && taken > 0) {
        taken = take_some(reader, slice_of(piece.data + done, piece.size - done), is_last, to);
        done += (size_t)MAX(taken, 0);
    }
    if (taken < 0)
        error_system(error, errno, "iconv cannot convert from %s", reader->name);
    else if (done < piece.size)
        buffer_add(&reader->pending, piece.data + done, piece.size - done);
    else if (is_last && reader->converter)
        run_iconv(reader->converter, NULL, &(size_t){0}, to);
    buffer_free(&joined);
    return taken >= 0;
}

void charset_release(struct charset_reader *reader)
{
    if (reader->converter)
        iconv_close(reader->converter);
    buffer_free(&reader->pending);
}
