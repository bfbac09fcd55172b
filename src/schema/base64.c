#include "schema/base64.h"

#include <openssl/evp.h>

#include "util/macros.h"

#define BLOCK_DIGITS 1024

static size_t count_digits(struct slice text)
{
    if (text.size == 0 || text.size % 4 != 0 || text.data[text.size - 1] != '=')
        return text.size;
    return text.size - (text.data[text.size - 2] == '=' ? 2 : 1);
}

size_t base64_decoded_size(struct slice text)
{
    return count_digits(text) * 3 / 4;
}

/* OpenSSL wants the standard alphabet in whole groups of four, and writes whole groups of three. It
 * skips white space at either end, which shows in the size that it returns. */
static bool decode_block(const uint8_t *from, size_t count, uint8_t *to)
{
    uint8_t digits[BLOCK_DIGITS], bytes[BLOCK_DIGITS / 4 * 3];
    size_t groups = (count + 3) / 4;
    for (size_t i = 0; i < count; i++)
        digits[i] = from[i] == '-' ? '+' : from[i] == '_' ? '/' : from[i];
    memset(digits + count, 'A', 4 * groups - count);
    if (EVP_DecodeBlock(bytes, digits, (int)(4 * groups)) != (int)(3 * groups))
        return false;
    memcpy(to, bytes, count * 3 / 4);
    return true;
}

bool base64_decode(struct slice text, uint8_t *to)
{
    size_t count = count_digits(text);
    for (size_t i = 0; i < count; i += BLOCK_DIGITS)
        if (!decode_block(text.data + i, MIN(count - i, BLOCK_DIGITS), to + i / 4 * 3))
            return false;
    /* OpenSSL reads `=` as a digit wherever it stands. */
    return count % 4 != 1 && (count == 0 || !memchr(text.data, '=', count));
}

void base64_encode(struct buffer *to, struct slice bytes)
{
    size_t size = (bytes.size + 2) / 3 * 4;
    EVP_EncodeBlock(buffer_reserve(to, size + 1), bytes.data, (int)bytes.size);
    to->size += size;
}
