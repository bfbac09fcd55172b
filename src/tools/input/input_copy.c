#include "tools/input/input_copy.h"

#include "util/alloc.h"

/* The text moves as it grows, so a piece keeps an offset in place of its `data`. */
struct kept_piece {
    struct input_piece piece;
    size_t offset;
};

void input_copy_add(struct input_copy *copy, const struct input_reader *reader,
                    const struct input_piece *piece)
{
    if (!copy->name)
        copy->name = alloc_text(reader->name);
    copy->format = reader->format;
    struct kept_piece kept = {*piece, copy->text.size};
    buffer_add(&copy->pieces, &kept, sizeof kept);
    buffer_add_slice(&copy->text, piece->text);
}

void input_copy_release(struct input_copy *copy)
{
    free(copy->name);
    buffer_free(&copy->text);
    buffer_free(&copy->pieces);
}

size_t input_copy_count(const struct input_copy *copy)
{
    return copy->pieces.size / sizeof(struct kept_piece);
}

struct input_piece input_copy_piece(const struct input_copy *copy, size_t number)
{
    struct kept_piece kept = ((const struct kept_piece *)copy->pieces.data)[number];
    kept.piece.text.data = copy->text.data + kept.offset;
    return kept.piece;
}
