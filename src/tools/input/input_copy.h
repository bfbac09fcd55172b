/* A copy of the pieces that were read from one file, so that they can be decoded again even if the
 * file was a pipe. */
#pragma once

#include "tools/input/input_reader.h"

/* A zeroed struct is an empty copy. */
struct input_copy {
    char *name; /* what messages call the file */
    enum input_format format;
    struct buffer text;
    struct buffer pieces;
};

void input_copy_add(struct input_copy *copy, const struct input_reader *reader,
                    const struct input_piece *piece);
void input_copy_release(struct input_copy *copy);

size_t input_copy_count(const struct input_copy *copy);
/* The piece is valid until the next one is added. */
struct input_piece input_copy_piece(const struct input_copy *copy, size_t number);
