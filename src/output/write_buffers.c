#include "output/write_buffers.h"

#include "record/framing.h"
#include "session/order.h"

#define WRITE_BYTES (512 * KIB)
#define INDEX_LINE_BYTES 20

static uint64_t owed_bytes(const struct temp_file *temp)
{
    bool has_index = temp->compressed.compression == COMPRESSION_NONE;
    return temp->unwritten.size + temp->packed.size +
           (has_index ? temp->records * INDEX_LINE_BYTES : 0);
}

void write_buffers_count(struct write_buffers *buffers, const struct temp_file *temp)
{
    buffers->unwritten_bytes += temp_file_buffer_bytes(temp);
    buffers->owed_bytes += owed_bytes(temp);
}

void write_buffers_uncount(struct write_buffers *buffers, const struct temp_file *temp)
{
    buffers->unwritten_bytes -= temp_file_buffer_bytes(temp);
    buffers->owed_bytes -= owed_bytes(temp);
}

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
        uint64_t before = owed_bytes(temp);
        if (!temp_file_write(temp, buffers->file_writer, error))
            return false;
        buffers->owed_bytes -= before - owed_bytes(temp);
        buffer_free(&temp->unwritten);
    }
    buffers->unwritten_bytes = 0;
    return true;
}

/* The temp file must be uncounted when this is called. */
static bool finish_adding(struct write_buffers *buffers, struct temp_file *temp, size_t start,
                          struct error *error)
{
    buffers->added_bytes += temp->unwritten.size - start;
    temp->records++;
    bool done =
        temp->unwritten.size < WRITE_BYTES || temp_file_pack(temp, buffers->file_writer, error);
    write_buffers_count(buffers, temp);
    return done &&
           (buffers->unwritten_bytes <= buffers->max_bytes || write_buffers_drain(buffers, error));
}

/* The steps are sorted, so the first and the last have the extremes. */
static void note_times(struct temp_file *temp, const struct sequence *sequence)
{
    if (!temp->has_times || sequence->step_count == 0)
        return;
    const uint8_t *first = sequence->steps[0], *last = sequence->steps[sequence->step_count - 1];
    temp->first_time_us = MIN(temp->first_time_us, order_key_of_step(sequence->stream, first));
    temp->last_time_us = MAX(temp->last_time_us, order_key_of_step(sequence->stream, last));
}

bool write_buffers_add(struct write_buffers *buffers, struct temp_file *temp,
                       struct encoder *encoder, const struct sequence *sequence,
                       struct error *error)
{
    write_buffers_uncount(buffers, temp);
    size_t start = framing_begin(&temp->unwritten);
    encoder_add(encoder, sequence, &temp->unwritten);
    framing_end(&temp->unwritten, start);
    note_size(buffers, temp, temp->unwritten.size - start);
    note_times(temp, sequence);
    temp->steps += sequence->step_count;
    temp->overlap_steps += sequence->overlap;
    return finish_adding(buffers, temp, start, error);
}

bool write_buffers_add_served(struct write_buffers *buffers, struct temp_file *temp,
                              const struct served_record *record, struct error *error)
{
    write_buffers_uncount(buffers, temp);
    size_t start = framing_begin(&temp->unwritten);
    buffer_add_slice(&temp->unwritten, record->bytes);
    framing_end(&temp->unwritten, start);
    note_size(buffers, temp, temp->unwritten.size - start);
    temp->steps += record->step_count;
    return finish_adding(buffers, temp, start, error);
}

bool write_buffers_add_raw(struct write_buffers *buffers, struct temp_file *temp,
                           const struct raw_event *event, struct error *error)
{
    write_buffers_uncount(buffers, temp);
    size_t start = temp->unwritten.size;
    line_begin(&buffers->line_writer, &temp->unwritten, event);
    line_end(&temp->unwritten);
    return finish_adding(buffers, temp, start, error);
}

bool write_buffers_add_line(struct write_buffers *buffers, struct temp_file *temp,
                            struct slice line, struct error *error)
{
    write_buffers_uncount(buffers, temp);
    size_t start = temp->unwritten.size;
    buffer_add_slice(&temp->unwritten, line);
    return finish_adding(buffers, temp, start, error);
}
