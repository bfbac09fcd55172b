/* Scanning: finds where JSON values end in raw bytes. This is the lower half of the splitter.
 *
 * It tokenizes nothing and checks no UTF-8, so it can step over a broken event to the next, and
 * over text that has not all arrived. A scan cuts one array or object into its items, by brackets
 * and quotes alone. It is resumable: its only state is the separator before the next item. If the
 * text ends too soon, keep the text from that separator on, and scan it again when there is more.
 *
 * Pure; nothing is allocated. */
#pragma once

#include "codec/json/grammar.h"
#include "util/slice.h"

struct json_scan {
    /* The last bracket or comma that has only whole items before it. */
    const uint8_t *separator;
    const uint8_t *at; /* after a fault, where that is */
    const uint8_t *end;
    uint8_t closing;
};

enum json_scan_status {
    JSON_SCAN_ITEM,
    JSON_SCAN_END, /* `separator` is the closing bracket */
    JSON_SCAN_NO_VALUE,
    JSON_SCAN_NO_SEPARATOR,
    JSON_SCAN_UNFINISHED, /* the text ends within the value that starts at `at` */
};

/* `text` starts with an opening bracket, or with a comma within an array. */
static inline struct json_scan json_scan_of(struct slice text)
{
    return (struct json_scan){text.data, text.data, text.data + text.size,
                              json_closing_for(text.data[0])};
}

/* An item counts only once the separator after it is seen. `key` is set only in an object, and has
 * its quotes. */
enum json_scan_status json_scan_next(struct json_scan *scan, struct slice *key,
                                     struct slice *value);
/* What a fault in an array of events lacks, for a message. */
const char *json_scan_expected(enum json_scan_status fault);

/* Finds the member `name`, which is empty if it is absent or null. Of two, the last wins. Returns
 * false unless the scan's whole text is one object. */
bool json_scan_find_member(struct json_scan *scan, struct slice name, struct slice *found);

/* The end of the value at `at`, by its brackets and quotes alone. NULL if it is cut short. */
const uint8_t *json_scan_value(const uint8_t *at, const uint8_t *end);
/* Moves `*from` past an object that obeys the grammar, or else to where it stops doing so. */
bool json_scan_object(const uint8_t **from, const uint8_t *end);

/* Skips what may stand between events: white space, and the byte order marks that files keep when
 * they are joined. */
static inline const uint8_t *json_scan_gap(const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        if (json_is_space(*at))
            at++;
        else if (*at == 0xef && end - at >= 3 && at[1] == 0xbb && at[2] == 0xbf)
            at += 3;
        else
            break;
    }
    return at;
}
