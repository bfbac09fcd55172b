/* Splitting: a JSON body to the text of each of its events, in time linear in the body's size.
 *
 * A body that starts with `[` is an array, and its elements are the events. Any other is read by
 * lines. A line that starts with `{` and ends with `}` is nearly always one object, so it is handed
 * out unread, as a guess. Where that was wrong, or the line looks otherwise, a scanner looks for a
 * well-formed object from the line's start, which may span lines or share one with the next. If
 * there is none, that line alone is handed out, to be rejected. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

struct splitter {
    const uint8_t *start;
    const uint8_t *at;
    const uint8_t *end;
    const uint8_t *line_end; /* of the last line that was looked at */
    bool is_array;
    size_t elements;
    size_t scan_allowance; /* how many more bytes fruitless scans may cover beyond their line */
};

/* Never empty, and with no white space at either end. */
struct piece {
    struct slice text;
    bool is_guess;
};

enum split_status {
    SPLIT_PIECE,
    SPLIT_END,
    SPLIT_BROKEN, /* an array whose elements cannot be told apart */
};

/* The body without a byte order mark, and without white space at either end. */
struct slice split_trim(struct slice body);

/* Whether a body starts as JSON events do, in UTF-8 or UTF-16. A title or a column's name may start
 * with a bracket too, but not like this. */
bool split_looks_like_json(struct slice body);

/* The first value in `text`, by its brackets and quotes alone. Empty if there is no whole one. */
struct slice split_first_value(struct slice text);

void split_begin(struct splitter *splitter, struct slice body);
enum split_status split_next(struct splitter *splitter, struct piece *piece, struct error *error);
/* Takes back the last piece, a guess that was not one object. It will not be guessed again. */
void split_take_back(struct splitter *splitter, const struct piece *piece);
