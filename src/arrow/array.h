/* Arrays of Arrow's C data interface, which own their buffers and children.
 *
 * Whoever takes one calls its `release` once, on any thread. Its type travels apart from it. */
#pragma once

#include "util/buffer.h"

/* The interface fixes this layout and these names. */
struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *array);
    void *private_data;
};

/* An array with no nulls, and so far no buffer but the place for its validity bitmap. Each of its
 * children must be initialised in turn. */
void arrow_array_init(struct ArrowArray *array, size_t length, size_t child_count);

/* These take the buffer's memory, and leave it empty. An array has two buffers at most. */
void arrow_array_add_buffer(struct ArrowArray *array, struct buffer *buffer);
void arrow_array_set_validity(struct ArrowArray *array, struct buffer *bitmap, size_t null_count);
