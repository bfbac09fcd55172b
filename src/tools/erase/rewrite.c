#include "tools/erase/rewrite.h"

#include <inttypes.h>

#include "output/compressor.h"
#include "tools/erase/change.h"
#include "util/checksum.h"

#define PIECE_BYTES MIB

/* A file that is written in pieces. */
struct copy {
    struct file file;
    struct compressor *compressor;
    struct compression_state state;
    struct buffer unwritten;
    uint64_t bytes;
    uint32_t crc;
};

static bool copy_open(struct copy *copy, const char *path, const char *original,
                      enum compression_format format, struct error *error)
{
    copy->compressor = compressor_new();
    copy->state.compression = format == COMPRESSED_GZIP   ? COMPRESSION_GZIP
                              : format == COMPRESSED_ZSTD ? COMPRESSION_ZSTD
                                                          : COMPRESSION_NONE;
    return change_create_like(&copy->file, path, original, error);
}

static bool copy_write(struct copy *copy, struct slice bytes, struct error *error)
{
    copy->crc = checksum_add(copy->crc, bytes);
    copy->bytes += bytes.size;
    return file_write(&copy->file, copy->bytes - bytes.size, bytes, error);
}

/* Writes what was added, if that is at least `bytes_min`. */
static bool copy_drain(struct copy *copy, size_t bytes_min, struct error *error)
{
    struct slice all = buffer_slice(&copy->unwritten);
    if (all.size < bytes_min)
        return true;
    copy->unwritten.size = 0;
    for (size_t at = 0; at < all.size; at += 2 * PIECE_BYTES) {
        struct slice piece = slice_of(all.data + at, MIN(all.size - at, 2 * PIECE_BYTES));
        if (!copy_write(copy, compressor_add(copy->compressor, &copy->state, piece), error))
            return false;
    }
    return true;
}

static bool copy_finish(struct copy *copy, struct error *error)
{
    return copy_drain(copy, 0, error) &&
           copy_write(copy, compressor_finish(copy->compressor, &copy->state), error) &&
           file_sync(&copy->file, error);
}

static void copy_close(struct copy *copy)
{
    file_close(&copy->file);
    buffer_free(&copy->unwritten);
    if (copy->compressor)
        compressor_free(copy->compressor);
}

/* Times. A config can change `order_by` within one schema version, so nothing says which feature a
 * manifest's range is of. It is the one whose values in the whole file have just that range. */

struct feature_times {
    bool is_set;
    struct time_range all;
    struct time_range kept;
};

static void widen(struct time_range *range, struct time_range by)
{
    *range =
        (struct time_range){MIN(range->first_us, by.first_us), MAX(range->last_us, by.last_us)};
}

static void note_times(struct intern_table *features, const struct sieve *sieve)
{
    static const struct time_range empty = {INT64_MAX, INT64_MIN};
    const struct example *example = &sieve->example;
    const struct columns *columns = example->is_sequence ? &example->lists : &example->context;
    for (const struct column *column = columns->items; column < columns->items + columns->count;
         column++) {
        struct time_range range = empty;
        for (const struct values *each = column->features; each < column->features + column->count;
             each++)
            for (size_t i = 0; each->kind == LIST_OF_INT64 && i < each->count; i++)
                widen(&range, (struct time_range){each->integers[i], each->integers[i]});
        if (range.first_us > range.last_us)
            continue;
        struct feature_times *times = intern_table_add(features, column->name);
        if (!times->is_set)
            *times = (struct feature_times){true, empty, empty};
        widen(&times->all, range);
        if (!sieve->is_erased)
            widen(&times->kept, range);
    }
}

/* If no feature fits, the old range stays, which still holds every step. */
static struct time_range choose_times(const struct intern_table *features,
                                      const struct rewrite *rewrite)
{
    struct time_range chosen = rewrite->times;
    for (size_t i = 0; i < features->count; i++) {
        const struct feature_times *times = intern_table_item(features, i);
        if (times->all.first_us != rewrite->times.first_us ||
            times->all.last_us != rewrite->times.last_us)
            continue;
        chosen = times->kept;
        if (rewrite->order_by && slice_is(intern_table_key(features, i), rewrite->order_by))
            break;
    }
    return chosen;
}

static bool keep(struct copy *copy, struct copy *index, struct slice bytes, struct error *error)
{
    if (index->file.path)
        buffer_format(&index->unwritten, "%" PRIu64 " %zu\n",
                      copy->state.raw_bytes + copy->unwritten.size, bytes.size);
    buffer_add_slice(&copy->unwritten, bytes);
    return copy_drain(copy, PIECE_BYTES, error) && copy_drain(index, PIECE_BYTES, error);
}

bool rewrite_file(struct rewrite *rewrite, const struct rewrite_paths *paths,
                  struct erase_keys *keys, struct error *error)
{
    struct copy copy = {0}, index = {0};
    struct intern_table features = {.item_size = sizeof(struct feature_times)};
    struct sieve sieve;
    sieve_open(&sieve, paths->from, rewrite->content, keys, error);
    bool done = !sieve.has_failed &&
                copy_open(&copy, paths->to, paths->from, sieve.format, error) &&
                (!paths->index_to ||
                 copy_open(&index, paths->index_to, paths->index_from, COMPRESSED_NONE, error));
    while (done && sieve_next(&sieve, error)) {
        if (rewrite->has_times)
            note_times(&features, &sieve);
        done = sieve.is_erased || keep(&copy, &index, sieve.bytes, error);
    }
    done = sieve_close(&sieve) && done && copy_finish(&copy, error) &&
           (!paths->index_to || copy_finish(&index, error));
    rewrite->counts = sieve.counts;
    rewrite->bytes = copy.bytes;
    rewrite->crc = copy.crc;
    rewrite->times = choose_times(&features, rewrite);
    intern_table_release(&features);
    copy_close(&copy);
    copy_close(&index);
    return done;
}
