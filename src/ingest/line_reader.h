/* The line reader: finds the members of a line (entry/line.h), and reads their values.
 *
 * A line may have been edited or cut short, so nothing in it is trusted. Its members may stand in
 * any order, and others than these are ignored. */
#pragma once

#include "entry/line.h"
#include "util/error.h"

#define LINE_MEMBERS(X)                                                                            \
    X(order)                                                                                       \
    X(version)                                                                                     \
    X(time)                                                                                        \
    X(received_us)                                                                                 \
    X(index)                                                                                       \
    X(id)                                                                                          \
    X(key)                                                                                         \
    X(event)                                                                                       \
    X(url_key)                                                                                     \
    X(fields)                                                                                      \
    X(unmatched)                                                                                   \
    X(closes)                                                                                      \
    X(format)                                                                                      \
    X(csv)                                                                                         \
    X(marks_seen)                                                                                  \
    X(chunk)                                                                                       \
    X(content_type)                                                                                \
    X(end)                                                                                         \
    X(query)                                                                                       \
    X(audio)                                                                                       \
    X(omitted)                                                                                     \
    X(line)                                                                                        \
    X(raw)                                                                                         \
    X(raw_base64)

/* Each member's value as JSON, within the line. It is empty if the member is absent or null. */
struct line_values {
#define X(name) struct slice name;
    LINE_MEMBERS(X)
#undef X
};

/* The head's id and key are in `scratch`, which is emptied first and stays small. */
bool line_read(struct slice line, struct line_values *values, struct buffer *scratch,
               struct line_head *head, struct error *error);

/* These read the value of the member `name`. An absent one gives 0, or nothing. */

bool line_read_number(struct slice value, const char *name, uint64_t *number, struct error *error);
/* They add at most the value's size to `to`, and `*bytes` points there. */
bool line_read_text(struct slice value, const char *name, struct buffer *to, struct slice *bytes,
                    struct error *error);
bool line_read_base64(struct slice value, const char *name, struct buffer *to, struct slice *bytes,
                      struct error *error);
