/* Whether a request's Content-Type says that it is CSV, and in a charset that can be read. Pure. */
#pragma once

#include "util/slice.h"

enum csv_label {
    CSV_LABEL_NONE,
    CSV_LABEL_READABLE,
    CSV_LABEL_OTHER_CHARSET, /* one that codec/charset.h would take for another */
};

/* `encoding` is the stream's `csv.encoding`, or NULL. */
enum csv_label csv_label_of(struct slice content_type, const char *encoding);
