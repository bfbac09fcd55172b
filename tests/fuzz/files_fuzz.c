/* The input is a choice of file, a damage, and items. They are written as a log segment or a block
 * file, which is then damaged: whatever can still be read is what was written.
 *
 * No fuzzer guesses a checksum, so one kind of damage comes with fresh ones, and the items of a
 * block file are also read as a checkpoint's and as a ledger's. */
#include "fuzz.h"
#include "output/ledger.h"
#include "partition/checkpoint.h"
#include "util/checksum.h"
#include "wal/frame.h"
#include "wal/reader.h"

#define LOG_ID 7

struct damage {
    enum {
        DAMAGE_NONE,
        DAMAGE_CUT,
        DAMAGE_FLIP,
        DAMAGE_ZEROS,
        DAMAGE_FORGE,
        DAMAGE_COUNT
    } kind;
    size_t offset;
    uint8_t value;
};

/* Renews the checksums of the first frame. */
static void reseal_frame(struct buffer *file)
{
    uint8_t *head = file->data;
    uint64_t id = LOG_ID;
    size_t body_size = MIN(u32_get(head + 16), file->size - FRAME_HEAD_SIZE);
    u32_put(head + 20, checksum_add(0, slice_of(head + FRAME_HEAD_SIZE, body_size)));
    u32_put(head + 24, checksum_add(checksum_add(0, slice_of(&id, sizeof id)), slice_of(head, 24)));
}

static void apply_damage(struct buffer *file, struct damage damage)
{
    size_t at = damage.offset % file->size;
    if (damage.kind == DAMAGE_CUT)
        file->size = at;
    else if (damage.kind == DAMAGE_ZEROS)
        memset(file->data + at, 0, MIN(damage.value, file->size - at));
    else if (damage.kind != DAMAGE_NONE)
        file->data[at] ^= damage.value;
}

/* Returns the entries, each after its size. */
static struct buffer write_log(const struct wal_dir *place, struct slice items,
                               struct damage damage)
{
    struct buffer file = {0}, written = {0};
    do {
        struct slice entries[2];
        size_t count = 0;
        do
            entries[count++] = take_part(&items);
        while (count < COUNT_OF(entries) && items.size > 0);
        frame_add_start(&file, place->id, file.size, FRAME_VERSION, entries, count);
        for (size_t i = 0; i < count; i++) {
            buffer_add_slice(&file, entries[i]);
            buffer_add_sized(&written, entries[i]);
        }
    } while (items.size > 0);
    apply_damage(&file, damage);
    if (damage.kind == DAMAGE_FORGE)
        reseal_frame(&file);
    scratch_write(segment_path(place, 0).text, buffer_slice(&file));
    buffer_free(&file);
    return written;
}

static void fuzz_log(struct slice items, struct damage damage)
{
    struct wal_dir place = {scratch_folder(), LOG_ID, MIB};
    struct buffer written = write_log(&place, items, damage), seen = {0};
    struct error error;
    struct wal_writer *writer = wal_writer_open(&place, 0, 0, &error);
    assert(writer || (damage.kind > DAMAGE_CUT &&
                      (error.kind == ERROR_DAMAGE || error.kind == ERROR_VERSION)));
    uint64_t end = writer ? wal_writer_end(writer) : 0;
    struct wal_reader reader = {.dir = place, .position = 0};
    while (reader.position < end) {
        bool is_read = wal_reader_next_frame(&reader, end, &error);
        assert(is_read);
        for (struct slice entry; wal_reader_next_entry(&reader, &entry);)
            buffer_add_sized(&seen, entry);
    }
    if (damage.kind != DAMAGE_NONE)
        written.size = MIN(written.size, seen.size);
    assert(damage.kind == DAMAGE_FORGE || slice_equal(buffer_slice(&seen), buffer_slice(&written)));
    wal_reader_close(&reader);
    wal_writer_close(writer);
    buffer_free(&written);
    buffer_free(&seen);
}

static void write_blocks(const char *path, const struct block_format *format, struct slice items,
                         struct damage damage)
{
    struct block_writer writer;
    struct error error;
    block_writer_start(&writer, path, format, &error);
    for (struct slice item; (item = take_part(&items)).size > 0;)
        buffer_add_slice(block_writer_next(&writer), item);
    struct buffer file = {0};
    bool is_written = block_writer_finish(&writer) && file_load(path, &file, &error);
    assert(is_written);
    apply_damage(&file, damage);
    scratch_write(path, buffer_slice(&file));
    buffer_free(&file);
}

/* Damage may cost items, but never changes one or their order, and never goes unnoticed. */
static void read_blocks(const char *path, const struct block_format *format, struct slice items,
                        struct damage damage)
{
    struct block_reader reader;
    struct error error;
    bool has_failed = false, has_lost = false;
    block_reader_start(&reader, path, format, &error);
    do {
        while (block_reader_next(&reader)) {
            struct slice item = cursor_bytes(&reader.item, cursor_left(&reader.item));
            for (; !slice_equal(item, take_part(&items)); has_lost = true)
                assert(items.size > 0);
        }
        has_failed |= reader.failed;
    } while (block_reader_skip_damage(&reader));
    block_reader_finish(&reader);
    has_lost |= take_part(&items).size > 0;
    assert(has_failed ? damage.kind != DAMAGE_NONE : !has_lost);
}

static void retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static void read_checkpoint(const char *path)
{
    struct checkpoint checkpoint;
    struct error error;
    struct sessions *sessions = sessions_new((struct sink){.retire = retire});
    checkpoint_load(path, &checkpoint, sessions, &error);
    sessions_free(sessions);
}

static void read_ledger(const char *path)
{
    struct ledger ledger;
    struct error error;
    ledger_init(&ledger);
    ledger_load(&ledger, path, &error);
    ledger_release(&ledger);
}

static const struct {
    struct block_format format;
    void (*read)(const char *path);
} block_files[] = {
    {{"seqd-ckp", 1}, read_checkpoint},
    {{"seqd-ldg", 1}, read_ledger},
};

void fuzz(struct slice input)
{
    size_t choice = take_choice(&input, COUNT_OF(block_files) + 1);
    struct damage damage = {.kind = take_choice(&input, DAMAGE_COUNT)};
    damage.offset = take_byte(&input);
    damage.value = take_byte(&input);
    if (choice == COUNT_OF(block_files)) {
        fuzz_log(input, damage);
        return;
    }
    struct path path = path_format("%s/blocks", scratch_folder());
    write_blocks(path.text, &block_files[choice].format, input, damage);
    read_blocks(path.text, &block_files[choice].format, input, damage);
    block_files[choice].read(path.text);
}
