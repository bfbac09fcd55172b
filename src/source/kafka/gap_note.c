#include "source/kafka/gap_note.h"

#include "util/block_file.h"

#define ADVICE "; `seqd salvage` accepts this loss (see \"Gaps\" in docs/kafka-source.md)"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 's', 'r', 'c'}, 1};

static struct path folder_of(struct gap_place place)
{
    return path_format("%s/gaps", place.data_dir);
}

static struct path path_of(struct gap_place place, bool is_accepted)
{
    return path_format("%s/%s%s", folder_of(place).text, place.stream,
                       is_accepted ? ".accepted" : "");
}

void gap_note_release(struct gap_note *note)
{
    buffer_free(&note->cause);
    buffer_free(&note->account);
    offsets_resize(&note->resume, 0);
}

static bool save(struct gap_place place, const struct gap_note *note, struct error *error)
{
    if (!folder_make(folder_of(place).text, error))
        return false;
    struct block_writer writer;
    block_writer_start(&writer, path_of(place, false).text, &format, error);
    struct buffer *to = block_writer_next(&writer);
    buffer_add_sized(to, slice_of_text(place.source->brokers));
    buffer_add_sized(to, buffer_slice(&note->cause));
    buffer_add_sized(to, buffer_slice(&note->account));
    offsets_add(to, place.stream, place.source->topic, &note->resume, NULL);
    return block_writer_finish(&writer);
}

/* The note stays empty if there is none, or if it is about another source. */
static bool load(struct gap_place place, bool is_accepted, struct gap_note *note,
                 struct error *error)
{
    struct path path = path_of(place, is_accepted);
    struct offset_table table = {0};
    struct block_reader reader;
    block_reader_start(&reader, path.text, &format, error);
    block_reader_next(&reader);
    bool has_same_brokers = slice_is(cursor_sized(&reader.item), place.source->brokers);
    struct slice cause = cursor_sized(&reader.item);
    struct slice account = cursor_sized(&reader.item);
    offset_table_take(&table, &reader.item);
    const struct topic_offsets *resume =
        offset_table_find(&table, place.stream, place.source->topic);
    if (resume && has_same_brokers) {
        buffer_add_slice(&note->cause, cause);
        buffer_add_slice(&note->account, account);
        offsets_copy(&note->resume, resume);
    }
    offset_table_release(&table);
    if (!block_reader_finish(&reader))
        return error_is_missing_file(error);
    return note->cause.size > 0 || gap_note_remove(place, error);
}

static bool fail_for(const struct gap_note *note, struct error *error)
{
    return error_of_kind(error, ERROR_DAMAGE, "%.*s", SLICE_PRINTF(buffer_slice(&note->cause)));
}

bool gap_note_raise(struct gap_place place, const struct gap_note *note, struct error *error)
{
    struct error failure;
    fail_for(note, error);
    return save(place, note, &failure) ? error_append(error, ADVICE)
                                       : error_append(error, "; %s", failure.message);
}

bool gap_note_check(struct gap_place place, bool *is_accepted, struct topic_offsets *resume,
                    struct error *error)
{
    /* In this order, a salvage that renames the note meanwhile cannot hide it. */
    struct gap_note note = {0};
    bool may_go_on = load(place, false, &note, error) &&
                     (note.cause.size == 0 || fail_for(&note, error)) &&
                     load(place, true, &note, error);
    *is_accepted = may_go_on && note.cause.size > 0;
    if (*is_accepted)
        offsets_copy(resume, &note.resume);
    gap_note_release(&note);
    return may_go_on || (error->kind == ERROR_DAMAGE && error_append(error, ADVICE));
}

bool gap_note_remove(struct gap_place place, struct error *error)
{
    return file_remove(path_of(place, false).text, error) &&
           file_remove(path_of(place, true).text, error) &&
           folder_sync(folder_of(place).text, error);
}

static bool accept_note(struct gap_place place, struct buffer *account, struct error *error)
{
    struct gap_note note = {0};
    struct gap_note earlier = {0};
    bool done = load(place, false, &note, error) && load(place, true, &earlier, error);
    if (!done && error->kind == ERROR_DAMAGE) {
        buffer_format(account, "found: %s\nnote: stream %s will look for its gap again\n",
                      error->message, place.stream);
        done = gap_note_remove(place, error);
    } else if (done && note.cause.size > 0) {
        buffer_format(account, "lost: messages of the topic %s, for stream %s: %s\n%s",
                      place.source->topic, place.stream, buffer_text(&note.cause),
                      buffer_text(&note.account));
        done = file_rename(path_of(place, false).text, path_of(place, true).text, true, error) &&
               folder_sync(folder_of(place).text, error);
    }
    gap_note_release(&note);
    gap_note_release(&earlier);
    return done;
}

bool gap_note_accept_all(const struct config *config, struct buffer *account, struct error *error)
{
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        struct gap_place place = {config->data_dir, stream->name, &stream->access.source};
        if (place.source->topic && !accept_note(place, account, error))
            return false;
    }
    return true;
}
