/* The splitter: cuts a JSON body into the text of each event, in time linear in the body's size.
 *
 * A body that starts with `[` is an array, and its elements are the events. Any other is read by
 * lines. A line that starts with `{` and ends with `}` is nearly always one object, so it is handed
 * out unread, as a guess: for NDJSON, splitting costs one memchr() a line. If the reader then finds
 * that the guess is not one object, the caller takes it back.
 *
 * After a wrong guess, or for any other line, the splitter scans (scan.h) for a well-formed object
 * from the line's start. That object may span lines, or share one with the next. If there is none,
 * the line alone is handed out, to be rejected, so a broken line costs no other.
 *
 * A file that is read bit by bit is first cut into bodies: with split_find_cut() if it has lines,
 * and with a scan, which can resume, if it is an array. Pure; nothing is allocated. */
#pragma once

#include "codec/json/scan.h"
#include "util/error.h"
#include "util/slice.h"

struct splitter {
    const uint8_t *start;
    const uint8_t *at;
    const uint8_t *end;
    const uint8_t *line_end; /* of the last line that was looked at */
    bool is_array;
    struct json_scan elements; /* of an array */
    size_t scan_allowance;     /* how many more bytes failed scans may cover */
};

/* One event's text. It is never empty, and has no white space at either end. */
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

/* Whether a body starts as JSON events do, in UTF-8 or UTF-16. A CSV file's title or first column
 * may start with `[` too, so that must be followed by `{` or `]`. */
bool split_looks_like_json(struct slice body);

void split_begin(struct splitter *splitter, struct slice body);
enum split_status split_next(struct splitter *splitter, struct piece *piece, struct error *error);
/* Takes back the last piece, a guess that was not one object. It will not be guessed again. */
void split_take_back(struct splitter *splitter, const struct piece *piece);

/* For `text` that is the start of a longer file, and no array: how much of it can be split now as
 * the whole file would be. Returns 0 if more text is needed. */
size_t split_find_cut(struct slice text, size_t event_max_bytes);
