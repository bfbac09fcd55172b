/* Finds the format and the samples in a WAV file's chunks. Pure.
 *
 * libsndfile cannot do this for us. It opens a file that was cut short without complaint, finds no
 * samples in one whose writer left their length at 0, and does not tell the layout of a file that
 * it refuses, which our message names. */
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
    bool is_vendor_format; /* the subformat is a private one, so `encoding` says nothing */
};

struct wav_chunks {
    bool is_big_endian;
    struct wav_layout layout;
    struct slice data;
};

/* The file must start as a WAV file does. */
bool wav_find_chunks(struct slice file, struct wav_chunks *chunks, struct error *error);
