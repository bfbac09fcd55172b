#include "output/write_buffers.h"

#include "record/framing.h"

#define WRITE_BYTES (512 * KIB)

void write_buffers_forget_sizes(struct write_buffers *buffers, struct temp_file *temp)
{
    buffers->sizes_bytes -= temp->sizes.capacity;
    buffer_free(&temp->sizes);
    temp->knows_sizes = false;
}

static void note_size(struct write_buffers *buffers, struct temp_file *temp, size_t size)
{
    if (!temp->knows_sizes)
        return;
    buffers->sizes_bytes -= temp->sizes.capacity;
    buffer_add_varint(&temp->sizes, size);
    buffers->sizes_bytes += temp->sizes.capacity;
    if (buffers->sizes_bytes > buffers->max_bytes / 4)
        write_buffers_forget_sizes(buffers, temp);
}

bool write_buffers_drain(struct write_buffers *buffers, struct error *error)
{
    LEDGER_EACH (temp, buffers->ledger) {
        if (!temp_file_write(temp, buffers->file_writer, error))
            return false;
        buffer_free(&temp->unwritten);
    }
    buffers->unwritten_bytes = 0;
    return true;
}

bool write_buffers_add(struct write_buffers *buffers, struct temp_file *temp,
                       struct encoder *encoder, const struct sequence *sequence,
                       struct error *error)
{
    buffers->unwritten_bytes -= temp->unwritten.capacity;
    size_t start = framing_begin(&temp->unwritten);
    encoder_add(encoder, sequence, &temp->unwritten);
    framing_end(&temp->unwritten, start);
    note_size(buffers, temp, temp->unwritten.size - start);
    buffers->added_bytes += temp->unwritten.size - start;
    temp->records++;
    temp->steps += sequence->step_count;
    temp->overlap_steps += sequence->overlap;
    bool done =
        temp->unwritten.size < WRITE_BYTES || temp_file_write(temp, buffers->file_writer, error);
    buffers->unwritten_bytes += temp->unwritten.capacity;
    return done &&
           (buffers->unwritten_bytes <= buffers->max_bytes || write_buffers_drain(buffers, error));
}
