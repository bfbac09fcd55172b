/* Cuts a WAV file of any size into small WAV files, each with some of its frames, so that it can be
 * decoded in bounded memory. A large file is first copied to a scratch file, because the input may
 * be a pipe or compressed, and is needed twice.
 *
 * A file that is small already, or whose chunks make no sense, is its own only piece, so that the
 * decoder is the one to say what is wrong with it. */
#pragma once

#include "codec/audio/wav_chunks.h"
#include "tools/input/input_file.h"
#include "tools/input/scratch_file.h"

struct wav_pieces {
    size_t count;

    struct buffer bytes;
    struct slice whole;
    struct file copy; /* of a large file; `whole` is then its mapping */
    struct wav_chunks chunks;
    size_t piece_bytes;
};

/* Reads the rest of a file, whose `start` has been read. Close `pieces` after a failure too. */
bool wav_pieces_open(struct wav_pieces *pieces, struct slice start, struct input_file *file,
                     const char *scratch_folder, struct error *error);
void wav_pieces_close(struct wav_pieces *pieces);

/* The piece is valid until the next call. */
bool wav_pieces_get(struct wav_pieces *pieces, size_t index, struct slice *piece,
                    struct error *error);
