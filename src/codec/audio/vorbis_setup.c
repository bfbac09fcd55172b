/* The fields are those of the Vorbis I specification: "Codebook decode" and "Setup header". Only
 * the counts matter here. libvorbis checks the rest. */
#include "codec/audio/vorbis_setup.h"

#include <math.h>

#include "util/macros.h"

#define MARK "\5vorbis"
#define BOOK_SYNC 0x564342
#define CODE_BITS_MAX 32
#define FLOOR_CLASSES_MAX 16
/* For each entry of a book, beside its vector. */
#define ENTRY_BYTES 32

/* Bits, from the lowest of each byte. Past the end they are zeros. */
struct bit_cursor {
    struct slice bytes;
    uint64_t at;
};

static bool is_overrun(const struct bit_cursor *from)
{
    return from->at > 8 * from->bytes.size;
}

static uint32_t take(struct bit_cursor *from, unsigned count)
{
    uint32_t number = 0;
    for (unsigned i = 0; i < count; i++, from->at++)
        if (from->at / 8 < from->bytes.size)
            number |= (uint32_t)(from->bytes.data[from->at / 8] >> from->at % 8 & 1) << i;
    return number;
}

static bool skip_code_lengths(struct bit_cursor *from, uint32_t entries)
{
    bool is_ordered = take(from, 1);
    if (!is_ordered) {
        bool is_sparse = take(from, 1);
        for (uint32_t i = 0; i < entries && !is_overrun(from); i++)
            if (!is_sparse || take(from, 1))
                from->at += 5;
        return true;
    }
    /* For each length in turn, how many codes have it. */
    uint32_t done = 0;
    for (uint32_t length = take(from, 5) + 1; done < entries && length <= CODE_BITS_MAX; length++)
        done += take(from, 32 - (unsigned)__builtin_clz(entries - done));
    return done == entries;
}

/* The largest number whose power `dimensions` is at most `entries`. */
static uint64_t lattice_side(uint32_t entries, uint32_t dimensions)
{
    double side = round(pow(entries, 1.0 / dimensions));
    return (uint64_t)side - (pow(side, dimensions) > entries);
}

static bool take_book(struct bit_cursor *from, size_t *bytes)
{
    if (take(from, 24) != BOOK_SYNC)
        return false;
    uint32_t dimensions = take(from, 16);
    uint32_t entries = take(from, 24);
    *bytes = entries * (ENTRY_BYTES + dimensions * sizeof(float));
    if (!skip_code_lengths(from, entries))
        return false;
    uint32_t lookup = take(from, 4);
    if (lookup == 0)
        return true;
    if (lookup > 2 || dimensions == 0)
        return false;
    from->at += 32 + 32; /* the least value, and the step */
    uint64_t value_bits = take(from, 4) + 1;
    uint64_t values =
        lookup == 1 ? lattice_side(entries, dimensions) : (uint64_t)entries * dimensions;
    from->at += 1 + values * value_bits;
    return true;
}

static void skip_floor(struct bit_cursor *from)
{
    if (take(from, 16) == 0) {
        from->at += 8 + 16 + 16 + 6 + 8;
        uint32_t books = take(from, 4) + 1;
        from->at += 8 * books;
        return;
    }
    uint32_t uses[FLOOR_CLASSES_MAX] = {0}; /* how many partitions have each class */
    uint32_t classes = 0;
    for (uint32_t partitions = take(from, 5); partitions > 0; partitions--) {
        uint32_t index = take(from, 4);
        uses[index]++;
        classes = MAX(classes, index + 1);
    }
    uint32_t points = 0;
    for (uint32_t i = 0; i < classes; i++) {
        points += uses[i] * (take(from, 3) + 1);
        uint32_t subclass_bits = take(from, 2);
        from->at += (subclass_bits > 0 ? 8 : 0) + (8U << subclass_bits);
    }
    from->at += 2;
    uint32_t point_bits = take(from, 4);
    from->at += points * point_bits;
}

bool vorbis_setup_measure(struct slice packet, size_t *table_bytes)
{
    if (!slice_starts_with(packet, MARK))
        return false;
    struct bit_cursor from = {packet, 8 * strlen(MARK)};
    size_t all_bytes = 0, largest_bytes = 0;
    for (uint32_t books = take(&from, 8) + 1; books > 0; books--) {
        size_t bytes;
        if (!take_book(&from, &bytes))
            return false;
        all_bytes += bytes;
        largest_bytes = MAX(largest_bytes, bytes);
    }
    uint32_t transforms = take(&from, 6) + 1;
    from.at += 16 * transforms;
    for (uint32_t floors = take(&from, 6) + 1; floors > 0; floors--)
        skip_floor(&from);
    /* Each residue builds one more table, as large as the book that it names. */
    size_t residues = take(&from, 6) + 1;
    *table_bytes = all_bytes + residues * largest_bytes;
    return !is_overrun(&from);
}
