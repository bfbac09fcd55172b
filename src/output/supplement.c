#include "output/supplement.h"

#include "util/block_file.h"
#include "util/log.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 's', 'u', 'p'}, 1};

struct path supplement_path(const char *ledger_path)
{
    return path_format("%s-supplement", ledger_path);
}

void supplement_release(struct supplement *supplement)
{
    days_release(&supplement->days);
    buffer_free(&supplement->saved);
}

static void add_state(struct buffer *to, const struct supplement *supplement,
                      const struct ledger *ledger)
{
    buffer_add_varint(to, ledger->sequences);
    buffer_add_varint(to, (uint64_t)ledger->serial_us);
    buffer_add_varint(to, (uint64_t)supplement->archive_order);
    days_save(&supplement->days, to);
    LEDGER_EACH (temp, ledger) {
        if (temp->name || !temp->has_times)
            continue;
        buffer_add_varint(to, temp->number);
        buffer_add_varint(to, (uint64_t)temp->first_time_us);
        buffer_add_varint(to, (uint64_t)temp->last_time_us);
    }
}

static bool is_for(struct slice state, const struct ledger *ledger)
{
    struct cursor from = cursor_of(state);
    return cursor_varint(&from) == ledger->sequences &&
           (int64_t)cursor_varint(&from) == ledger->serial_us && !from.failed;
}

/* Both the ledger and the state list the files in the order of their numbers. */
static void take_times(struct cursor *from, struct ledger *ledger)
{
    LEDGER_EACH (temp, ledger) {
        struct cursor next = *from;
        if (cursor_varint(&next) != temp->number || next.failed)
            continue;
        temp->first_time_us = (int64_t)cursor_varint(&next);
        temp->last_time_us = (int64_t)cursor_varint(&next);
        temp->has_times = !next.failed;
        *from = next;
    }
}

/* Keeps the state that is for this ledger, or else the first, whose ledger was surely saved. */
static bool read_state(struct buffer *state, const struct ledger *ledger, const char *path,
                       struct error *error)
{
    struct block_reader reader;
    block_reader_start(&reader, path, &format, error);
    while (block_reader_next(&reader)) {
        struct slice item = cursor_bytes(&reader.item, cursor_left(&reader.item));
        if (state->size == 0 || is_for(item, ledger)) {
            state->size = 0;
            buffer_add_slice(state, item);
        }
    }
    if (block_reader_finish(&reader))
        return true;
    state->size = 0;
    if (error->kind == ERROR_DAMAGE)
        log_message(LEVEL_WARNING, "%s; the open days are counted again", error->message);
    return error->kind == ERROR_DAMAGE || error_is_missing_file(error);
}

bool supplement_load(struct supplement *supplement, struct ledger *ledger, const char *ledger_path,
                     bool *is_current, struct error *error)
{
    struct buffer *state = &supplement->saved;
    if (!read_state(state, ledger, supplement_path(ledger_path).text, error))
        return false;
    struct cursor from = cursor_of(buffer_slice(state));
    cursor_varint(&from);
    cursor_varint(&from);
    supplement->archive_order = (int64_t)cursor_varint(&from);
    days_load(&supplement->days, &from);
    if (from.failed)
        days_release(&supplement->days);
    *is_current = !from.failed && is_for(buffer_slice(state), ledger);
    if (*is_current)
        take_times(&from, ledger);
    /* A new ledger has no supplement, and needs none. */
    if (state->size == 0 && ledger->next_number == 0 && ledger->sequences == 0) {
        add_state(state, supplement, ledger);
        *is_current = true;
    }
    return true;
}

bool supplement_save(struct supplement *supplement, const struct ledger *ledger,
                     const char *ledger_path, struct error *error)
{
    struct buffer next = {0};
    add_state(&next, supplement, ledger);
    bool done = true;
    if (!slice_equal(buffer_slice(&next), buffer_slice(&supplement->saved))) {
        struct block_writer writer;
        block_writer_start(&writer, supplement_path(ledger_path).text, &format, error);
        if (supplement->saved.size > 0)
            buffer_add_slice(block_writer_next(&writer), buffer_slice(&supplement->saved));
        buffer_add_slice(block_writer_next(&writer), buffer_slice(&next));
        done = block_writer_finish(&writer);
    }
    buffer_free(&supplement->saved);
    supplement->saved = next;
    return done;
}
