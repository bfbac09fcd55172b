/* Text: checks that it is UTF-8, quotes what users sent so that it stays text wherever it is shown,
 * and prints numbers. These functions keep no state and cannot fail. */
#pragma once

#include "util/buffer.h"

/* The size of the valid UTF-8 character that starts `text`, or 0. */
size_t text_character_size(struct slice text);
bool text_is_utf8(struct slice text);
/* How many bytes at its start are ASCII. */
size_t text_ascii_size(struct slice text);

size_t text_count_line_breaks(struct slice text);

enum quote_style {
    /* A JSON string. A byte that is not UTF-8 becomes U+FFFD. */
    QUOTE_JSON,
    /* The same, and also escapes whatever a terminal would act on or YAML would refuse. */
    QUOTE_TERMINAL,
    /* A YAML string for a config file: as safe as QUOTE_TERMINAL, and "${" is escaped so that no
     * variable is expanded. A byte that is not UTF-8 becomes "?". */
    QUOTE_CONFIG,
};

/* Adds `text` between double quotes. */
void text_add_quoted(struct buffer *to, struct slice text, enum quote_style style);
/* Short for QUOTE_JSON. */
void text_add_json(struct buffer *to, struct slice text);
/* No less than that adds between its quotes. `is_utf8` may be false if it is not known. */
size_t text_json_size_bound(struct slice text, bool is_utf8);
/* Adds `text` for one line of a terminal or log: control characters, Unicode's noncharacters and
 * bytes that are not UTF-8 become \xNN. */
void text_add_printable(struct buffer *to, struct slice text);
/* Whether the text starts with a URL's escape, such as %2f, and if so its byte. */
#define URL_ESCAPE_BYTES 3
bool text_read_url_escape(struct slice text, uint8_t *byte);

/* Writes up to 20 digits, far faster than printf, and returns their end. */
uint8_t *text_put_number(uint8_t *to, uint64_t number);

/* The ending of a regular noun after that count. */
static inline const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
/* Adds `before`, and then a count with its noun, such as "2 files". */
void text_add_count(struct buffer *to, const char *before, uint64_t count, const char *noun);

/* Every style gives text that reads back as the same float32. Values that are not finite become
 * NaN, Infinity or -Infinity, which are not JSON but which Python's json module reads. */
enum float_style {
    /* The fewest digits, always with a point or an exponent: 100.0. */
    FLOAT_SHORTEST,
    /* Also drops the zeros before the point: 1e+02. Generated Python has this. */
    FLOAT_COMPACT,
    /* Seven digits if they are enough, else nine: 100. A float in a Chunk becomes this text, from
     * which stored values may be derived, so it must not change. */
    FLOAT_7_OR_9,
};

struct number_text {
    char text[32];
};
struct number_text text_of_integer(int64_t value);
struct number_text text_of_float(float value, enum float_style style);
/* Adds the value as FLOAT_SHORTEST. */
void text_add_float(struct buffer *to, float value);

/* Text as a message quotes it: cut after whole characters, with "..." if there was more. */
struct excerpt {
    char text[64];
};
struct excerpt text_excerpt(struct slice text);
