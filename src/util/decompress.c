#include "util/decompress.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "util/alloc.h"
#include "util/wire.h"

/* The parts of a gzip member, in order; a zlib stream has only the first and the last two. Headers
 * are read here, a byte at a time, because ISA-L 2.30 keeps a header's flags on its stack and so
 * loses them when the header spans two calls. */
enum gzip_part {
    PART_FIXED,
    PART_EXTRA_SIZE,
    PART_EXTRA,
    PART_NAME,
    PART_COMMENT,
    PART_HEADER_CRC,
    PART_BODY, /* and the trailer, which ISA-L checks */
    PART_DONE,
};

#define GZIP_FIXED_SIZE 10
#define GZIP_FLAGS_AT 3
#define GZIP_FLAGS_RESERVED 0xe0
#define ZLIB_HEADER_SIZE 2

struct gzip_header {
    enum gzip_part part;
    size_t taken;  /* bytes of this part */
    uint16_t word; /* the last two bytes taken, little-endian */
    uint16_t extra_size;
    uint8_t flags;
    uint32_t crc;
};

struct decompressor {
    enum compression_format compression_format;
    bool is_whole;   /* the input so far ends with a whole member or frame */
    bool has_member; /* at least one was whole */
    uint64_t gzip_members;
    struct gzip_header header;
    struct inflate_state *inflate;
    ZSTD_DCtx *zstd;
    int window_log;
};

/* Where the output goes. */
struct output_space {
    uint8_t *at;
    size_t left;
};

static bool is_zlib_header(uint8_t method, uint8_t flags)
{
    bool needs_dictionary = flags & 0x20;
    return (method & 0x8f) == 0x08 && (method * 256 + flags) % 31 == 0 && !needs_dictionary;
}

enum compression_format decompressor_detect_format(struct slice start)
{
    if (start.size >= 4) {
        uint32_t magic = u32_get(start.data);
        if (magic == ZSTD_MAGICNUMBER ||
            (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
            return COMPRESSED_ZSTD;
    }
    if (start.size < 2)
        return COMPRESSED_NONE;
    if (start.data[0] == 0x1f && start.data[1] == 0x8b)
        return COMPRESSED_GZIP;
    return is_zlib_header(start.data[0], start.data[1]) ? COMPRESSED_ZLIB : COMPRESSED_NONE;
}

static void start_zstd(struct decompressor *decompressor, size_t window_max_bytes)
{
    ZSTD_bounds bounds = ZSTD_dParam_getBounds(ZSTD_d_windowLogMax);
    int log = 63 - __builtin_clzll(window_max_bytes | 1);
    decompressor->window_log = MIN(MAX(log, bounds.lowerBound), bounds.upperBound);
    decompressor->zstd = ZSTD_createDCtx();
    assert(decompressor->zstd);
    ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, decompressor->window_log);
}

static void start_body(struct decompressor *decompressor, uint32_t trailer)
{
    decompressor->header.part = PART_BODY;
    isal_inflate_init(decompressor->inflate);
    decompressor->inflate->crc_flag = trailer;
}

struct decompressor *decompressor_new(enum compression_format compression_format,
                                      size_t window_max_bytes)
{
    assert(compression_format != COMPRESSED_NONE);
    struct decompressor *decompressor = alloc_zeroed(1, sizeof *decompressor);
    decompressor->compression_format = compression_format;
    if (compression_format == COMPRESSED_ZSTD)
        start_zstd(decompressor, window_max_bytes);
    else
        decompressor->inflate = alloc_bytes(sizeof *decompressor->inflate);
    if (compression_format == COMPRESSED_DEFLATE)
        start_body(decompressor, ISAL_DEFLATE);
    return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    ZSTD_freeDCtx(decompressor->zstd);
    free(decompressor->inflate);
    free(decompressor);
}

static const char *name_of(const struct decompressor *decompressor)
{
    static const char *const names[] = {[COMPRESSED_GZIP] = "gzip",
                                        [COMPRESSED_ZLIB] = "zlib",
                                        [COMPRESSED_ZSTD] = "zstd",
                                        [COMPRESSED_DEFLATE] = "deflate"};
    return names[decompressor->compression_format];
}

static bool fail_wrong_format(const struct decompressor *decompressor, struct error *error)
{
    if (decompressor->has_member)
        return error_set(error, "other bytes follow the %s data", name_of(decompressor));
    return error_set(error, "the data is not %s", name_of(decompressor));
}

static bool fail_damaged(const struct decompressor *decompressor, const char *cause,
                         struct error *error)
{
    return error_set(error, "the %s data is damaged: %s", name_of(decompressor), cause);
}

static void advance(struct slice *input, size_t taken, struct output_space *room, size_t made)
{
    *input = slice_of(input->data + taken, input->size - taken);
    *room = (struct output_space){room->at + made, room->left - made};
}

static bool header_has(const struct gzip_header *header, enum gzip_part part)
{
    static const uint8_t flags[PART_BODY] = {[PART_EXTRA_SIZE] = 0x04,
                                             [PART_NAME] = 0x08,
                                             [PART_COMMENT] = 0x10,
                                             [PART_HEADER_CRC] = 0x02};
    if (part == PART_EXTRA)
        return header->extra_size > 0;
    return part == PART_BODY || (header->flags & flags[part]);
}

static bool header_part_is_over(const struct gzip_header *header, uint8_t last_byte)
{
    switch (header->part) {
    case PART_FIXED:
        return header->taken == GZIP_FIXED_SIZE;
    case PART_EXTRA:
        return header->taken == header->extra_size;
    case PART_NAME:
    case PART_COMMENT:
        return last_byte == 0;
    default:
        return header->taken == sizeof header->word;
    }
}

static bool take_gzip_byte(struct decompressor *decompressor, uint8_t byte, struct error *error)
{
    static const uint8_t magic[GZIP_FLAGS_AT] = {0x1f, 0x8b, 0x08};
    struct gzip_header *header = &decompressor->header;
    size_t at = header->taken - 1;
    if (header->part == PART_FIXED && at == GZIP_FLAGS_AT)
        header->flags = byte;
    if ((header->part == PART_FIXED && at < sizeof magic && byte != magic[at]) ||
        (header->flags & GZIP_FLAGS_RESERVED))
        return fail_wrong_format(decompressor, error);
    if (header->part != PART_HEADER_CRC)
        header->crc = crc32_gzip_refl(header->crc, &byte, 1);
    if (!header_part_is_over(header, byte))
        return true;

    if (header->part == PART_EXTRA_SIZE)
        header->extra_size = header->word;
    if (header->part == PART_HEADER_CRC && header->word != (uint16_t)header->crc)
        return fail_damaged(decompressor, "its header's checksum is wrong", error);
    header->taken = 0;
    do
        header->part++;
    while (!header_has(header, header->part));
    return true;
}

static bool take_zlib_byte(struct decompressor *decompressor, uint8_t byte, struct error *error)
{
    struct gzip_header *header = &decompressor->header;
    if (header->taken < ZLIB_HEADER_SIZE)
        return true;
    header->part = PART_BODY;
    return is_zlib_header((uint8_t)header->word, byte) || fail_wrong_format(decompressor, error);
}

static bool take_header_byte(struct decompressor *decompressor, uint8_t byte, struct error *error)
{
    struct gzip_header *header = &decompressor->header;
    bool is_gzip = decompressor->compression_format == COMPRESSED_GZIP;
    decompressor->is_whole = false;
    if (header->part == PART_DONE) {
        if (!is_gzip)
            return fail_wrong_format(decompressor, error);
        *header = (struct gzip_header){0};
    }
    header->taken++;
    header->word = (uint16_t)(header->word >> 8 | byte << 8);
    if (!(is_gzip ? take_gzip_byte : take_zlib_byte)(decompressor, byte, error))
        return false;
    if (header->part == PART_BODY)
        start_body(decompressor, is_gzip ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB_NO_HDR_VER);
    return true;
}

static bool inflate_body(struct decompressor *decompressor, struct slice *input,
                         struct output_space *room, struct error *error)
{
    struct inflate_state *state = decompressor->inflate;
    uint32_t offered = (uint32_t)MIN(input->size, GIB);
    state->next_in = (uint8_t *)input->data;
    state->avail_in = offered;
    state->next_out = room->at;
    state->avail_out = (uint32_t)MIN(room->left, GIB);
    int result = isal_inflate(state);
    advance(input, offered - state->avail_in, room, (size_t)(state->next_out - room->at));
    if (result == ISAL_INCORRECT_CHECKSUM)
        return fail_damaged(decompressor, "its checksum is wrong", error);
    if (result != ISAL_DECOMP_OK)
        return fail_damaged(decompressor, "a block cannot be decoded", error);
    if (state->block_state != ISAL_BLOCK_FINISH)
        return true;
    decompressor->header.part = PART_DONE;
    decompressor->is_whole = decompressor->has_member = true;
    decompressor->gzip_members += decompressor->compression_format == COMPRESSED_GZIP;
    /* ISA-L reads up to 8 bytes ahead: all of a gzip trailer, but more than a zlib one. */
    return state->read_in_length < 8 || fail_wrong_format(decompressor, error);
}

static bool step_inflate(struct decompressor *decompressor, struct slice *input,
                         struct output_space *room, struct error *error)
{
    if (decompressor->header.part == PART_BODY)
        return inflate_body(decompressor, input, room, error);
    if (input->size == 0)
        return true;
    uint8_t byte = input->data[0];
    advance(input, 1, room, 0);
    return take_header_byte(decompressor, byte, error);
}

static bool fail_zstd(const struct decompressor *decompressor, size_t result, struct error *error)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_prefix_unknown:
        return fail_wrong_format(decompressor, error);
    case ZSTD_error_checksum_wrong:
        return fail_damaged(decompressor, "its checksum is wrong", error);
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(error,
                         "the zstd data needs a window of more than %zu KiB; compress it at a "
                         "lower level, or without --long",
                         ((size_t)1 << decompressor->window_log) / KIB);
    default:
        return fail_damaged(decompressor, ZSTD_getErrorName(result), error);
    }
}

static bool step_zstd(struct decompressor *decompressor, struct slice *input,
                      struct output_space *room, struct error *error)
{
    if (decompressor->is_whole && input->size == 0)
        return true;
    ZSTD_inBuffer in = {input->data, input->size, 0};
    ZSTD_outBuffer out = {room->at, room->left, 0};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);
    advance(input, in.pos, room, out.pos);
    if (ZSTD_isError(result))
        return fail_zstd(decompressor, result, error);
    decompressor->is_whole = result == 0;
    decompressor->has_member |= decompressor->is_whole;
    return true;
}

bool decompressor_run(struct decompressor *decompressor, struct slice *input, struct buffer *to,
                      size_t room, struct error *error)
{
    /* The libraries do arithmetic on the pointer even when there is no input. */
    if (!input->data)
        *input = slice_of_text("");
    struct output_space output = {buffer_reserve(to, room), room};
    for (;;) {
        size_t left_before = input->size + output.left;
        bool ok =
            (decompressor->zstd ? step_zstd : step_inflate)(decompressor, input, &output, error);
        buffer_commit(to, output.at);
        if (!ok || input->size + output.left == left_before)
            return ok;
    }
}

bool decompressor_finish(const struct decompressor *decompressor, struct error *error)
{
    return decompressor->is_whole ||
           error_set(error, "the %s data is cut short", name_of(decompressor));
}

uint64_t decompressor_gzip_members(const struct decompressor *decompressor)
{
    return decompressor->gzip_members;
}
