/* A WAV file's chunks: where its format and its samples are.
 *
 * libsndfile cannot be asked this. It opens a file that was cut short without complaint, and finds
 * no samples in one whose writer left their length at 0. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

/* What the `fmt ` chunk says. */
struct wav_layout {
    unsigned encoding; /* the format tag; in an extensible header, that of its subformat */
    unsigned channels;
    uint32_t sample_rate;
    unsigned frame_bytes;
    unsigned bits;
};

struct wav_chunks {
    bool is_big_endian;
    struct wav_layout layout;
    struct slice format; /* the content of `fmt ` */
    struct slice data;
};

/* The file must start as a WAV file does. */
bool wav_find_chunks(struct slice file, struct wav_chunks *chunks, struct error *error);
