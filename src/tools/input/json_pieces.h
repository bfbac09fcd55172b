/* Cuts a JSON file of any size into bodies that the decoder reads as it would the whole file.
 *
 * The caller appends text as it reads, and takes bodies until more text is needed. A file that
 * starts with `[` is an array, or several, and each body is an array of some of its elements. Any
 * other is cut between objects. The splitter (codec/json/split.h) finds the places; this module
 * keeps the unfinished rest, counts lines and bounds the size of an event. It does no I/O. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

enum json_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_OBJECTS,
    LAYOUT_BEFORE_ARRAY,
    LAYOUT_WITHIN_ARRAY,
};

/* Starts zeroed but for `event_max_bytes`. */
struct json_pieces {
    size_t event_max_bytes;
    struct buffer text; /* the caller adds UTF-8 here, and frees it */
    uint64_t line;      /* where the last body starts, or where the fault is */

    enum json_layout layout;
    size_t used;           /* by the last body */
    size_t tried_size;     /* of the text when it last held no whole event */
    size_t converted_size; /* how much of the text has had its line ends converted */
};

enum pieces_status {
    PIECES_BODY,
    PIECES_USED_UP, /* more text is needed; if there is none, that was all */
    PIECES_BROKEN,  /* events cannot be told apart, or one is too large */
};

/* The body is valid until the text changes or this is called again. */
enum pieces_status json_pieces_next(struct json_pieces *pieces, bool is_last, struct slice *body,
                                    struct error *error);
