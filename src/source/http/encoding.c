#include "source/http/encoding.h"

#include "source/http/unpack.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* As the header spells them. */
static const char *const names[] = {
    [COMPRESSED_NONE] = "identity",
    [COMPRESSED_GZIP] = "gzip",
    [COMPRESSED_ZLIB] = "deflate",
    [COMPRESSED_ZSTD] = "zstd",
};

bool encoding_parse(struct slice header, enum compression_format *declared)
{
    *declared = header.size == 0 ? COMPRESSED_NONE : COMPRESSED_GZIP;
    if (header.size == 0 || slice_is_caseless(header, "x-gzip"))
        return true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (slice_is_caseless(header, names[i])) {
            *declared = (enum compression_format)i;
            return true;
        }
    }
    return false;
}

enum compression_format encoding_resolve(enum compression_format declared, struct slice body)
{
    bool is_raw = declared == COMPRESSED_ZLIB && decompressor_detect_format(body) != declared;
    return is_raw ? COMPRESSED_DEFLATE : declared;
}

void encoding_explain(enum compression_format declared, struct slice body, struct error *error)
{
    enum compression_format found = decompressor_detect_format(body);
    if (found == declared)
        return;
    if (text_is_utf8(body))
        error_set(error, "it is plain text, not %s; compress it, or remove Content-Encoding",
                  names[declared]);
    else if (found != COMPRESSED_NONE)
        error_set(error, "it is %s, not %s; send it with Content-Encoding: %s", names[found],
                  names[declared], names[found]);
    else
        error_prefix(error, "Content-Encoding %s", names[declared]);
}

static enum encoding_verdict try_to_unpack(enum compression_format format, struct slice body,
                                           size_t max_bytes, struct reservation *reservation)
{
    struct buffer plain = {0};
    struct error ignored;
    enum unpack_status status = unpack(format, body, max_bytes, reservation, &plain, &ignored);
    budget_buffer_free(reservation, &plain);
    if (status == UNPACK_NO_MEMORY)
        return ENCODING_NO_MEMORY;
    return status == UNPACK_UNREADABLE ? ENCODING_PLAIN : ENCODING_UNDECLARED;
}

enum encoding_verdict encoding_check_plain(struct slice body, bool may_be_binary, size_t max_bytes,
                                           struct reservation *reservation, struct error *error)
{
    enum compression_format found = decompressor_detect_format(body);
    if (found == COMPRESSED_NONE)
        return ENCODING_PLAIN;
    error_set(error, "the body is compressed with %s; send it with Content-Encoding: %s",
              names[found], names[found]);
    /* Text can start as zlib does: a column may be named x^2. */
    bool may_be_chance = may_be_binary || found == COMPRESSED_ZLIB;
    return may_be_chance ? try_to_unpack(found, body, max_bytes, reservation) : ENCODING_UNDECLARED;
}
