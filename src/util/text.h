/* Text from users: checking it, and writing it so that it stays text. */
#pragma once

#include "util/buffer.h"

/* The size of the valid UTF-8 character that starts `text`, or 0. */
size_t text_character_size(struct slice text);
bool text_is_utf8(struct slice text);

/* Adds `text` as a JSON string, quotes included. A byte that is not UTF-8 becomes U+FFFD. */
void text_add_json(struct buffer *to, struct slice text);
/* Adds `text` for one line of a terminal or log: control characters and bytes that are not UTF-8
 * become \xNN. */
void text_add_printable(struct buffer *to, struct slice text);
/* Writes up to 20 digits, far faster than printf, and returns their end. */
uint8_t *text_put_number(uint8_t *to, uint64_t number);
void text_add_base64(struct buffer *to, struct slice bytes);

/* Text as a message quotes it: cut after whole characters, with "..." if there was more. */
struct excerpt {
    char text[64];
};
struct excerpt text_excerpt(struct slice text);
