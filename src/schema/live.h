/* Live sessions: what a reader asks of an open session, and what it is given. */
#pragma once

#include "util/slice.h"

#define LIVE_ID_MAX 256

struct live_query {
    struct slice stream;
    struct slice key; /* as in struct sequence */
    size_t last;      /* the most steps to give */
    struct slice id;  /* of a snapshot, for `seqd_request`; else `data` is NULL */
};

/* A snapshot: a record that was served, and is to be kept as it is. */
struct served_record {
    struct slice stream;
    struct slice key;
    uint64_t step_count;
    struct slice bytes; /* without TFRecord framing */
};
