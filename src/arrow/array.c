#include "arrow/array.h"

#include "util/alloc.h"

#define BUFFERS_MAX 3

/* A consumer may move an array's struct, so everything that it points to lies apart from it. */
struct array_storage {
    const void *buffers[BUFFERS_MAX];
    struct ArrowArray children[];
};

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) /* NULL if the consumer has moved the child out */
            array->children[i]->release(array->children[i]);
    for (int64_t i = 0; i < array->n_buffers; i++)
        free((void *)array->buffers[i]);
    free(array->children);
    free(array->private_data);
    array->release = NULL;
}

void arrow_array_init(struct ArrowArray *array, size_t length, size_t child_count)
{
    struct array_storage *storage =
        alloc_zeroed(1, sizeof *storage + child_count * sizeof *storage->children);
    *array = (struct ArrowArray){
        .length = (int64_t)length,
        .n_buffers = 1,
        .n_children = (int64_t)child_count,
        .buffers = storage->buffers,
        .children = alloc_zeroed(child_count, sizeof *array->children),
        .release = release_array,
        .private_data = storage,
    };
    for (size_t i = 0; i < child_count; i++)
        array->children[i] = &storage->children[i];
}

static const void *take(struct buffer *buffer)
{
    buffer_set_capacity(buffer, buffer->size);
    const void *data = buffer->data;
    *buffer = (struct buffer){0};
    return data;
}

void arrow_array_add_buffer(struct ArrowArray *array, struct buffer *buffer)
{
    assert(array->n_buffers < BUFFERS_MAX);
    array->buffers[array->n_buffers++] = take(buffer);
}

void arrow_array_set_validity(struct ArrowArray *array, struct buffer *bitmap, size_t null_count)
{
    array->buffers[0] = take(bitmap);
    array->null_count = (int64_t)null_count;
}
