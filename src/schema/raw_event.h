/* A raw event: an event as it came, on its way to become a line (entry/line.h) of the archive or of
 * the rejected folder. It borrows everything that it points to. */
#pragma once

#include "schema/stream.h"

struct raw_event {
    const struct stream *stream;
    int64_t received_us;
    /* Its request's place among all requests: the time of arrival, raised where that is needed to
     * keep the order of the log. */
    int64_t order;
    uint64_t index; /* within that request, from 0 */

    struct slice request_id; /* empty if the request had none */
    uint64_t serial;         /* a TCP producer's, which is part of that id; else 0 */
    struct slice id;         /* in place of those two: the whole id, from an earlier line */
    struct slice key;        /* empty if it could not be read */

    /* Both are members of a JSON object, each after a comma, with no line break. `own` may instead
     * be an object, which then becomes the member "event". */
    struct slice shared; /* what all events of the request need, such as a CSV header */
    struct slice own;

    int64_t stored_wall_ms; /* which decides the day of its file */
};
