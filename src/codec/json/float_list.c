#include "codec/json/float_list.h"

#include "util/wire.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define LANES ((size_t)4)

/* In all that follows, each item has one 64-bit lane of a vector. */

AVX2 static inline __m256i each_lane(int64_t value)
{
    return _mm256_set1_epi64x(value);
}

/* The eight bytes at each of four offsets, which are every other one of `offsets`. */
AVX2 static inline __m256i load_words(const uint8_t *bytes, const uint32_t *offsets, int distance)
{
    return _mm256_setr_epi64x((int64_t)u64_get(bytes + offsets[0] + distance),
                              (int64_t)u64_get(bytes + offsets[2] + distance),
                              (int64_t)u64_get(bytes + offsets[4] + distance),
                              (int64_t)u64_get(bytes + offsets[6] + distance));
}

/* Takes the lower half of each lane. As the low bits of the double 2^52, it adds itself to that. */
AVX2 static inline __m256d to_doubles(__m256i integers)
{
    const __m256d base = _mm256_set1_pd(0x1p52);
    return _mm256_castsi256_pd(_mm256_blend_epi32(integers, _mm256_castpd_si256(base), 0xaa)) -
           base;
}

/* Each line joins neighbours: digits to pairs, pairs to fours, and the two fours. */
AVX2 static inline __m256i join_digits(__m256i digits)
{
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    return _mm256_mul_epu32(fours, each_lane(10000)) + _mm256_srli_epi64(fours, 32);
}

/* `tokens` has the start of each item, and after it that of the comma or bracket that ends it. A
 * list stands at least five bytes into its event, so eight bytes precede the end of such an item.
 */
AVX2 static inline bool convert(const uint8_t *bytes, const uint32_t *tokens, uint8_t *to)
{
    __m256i bounds = _mm256_loadu_si256((const __m256i *)tokens);
    __m256i size = _mm256_srli_epi64(bounds, 32) - (bounds & each_lane(UINT32_MAX));
    __m256i head = load_words(bytes, tokens, 0);
    __m256i is_negative = _mm256_cmpeq_epi64(head & each_lane(0xff), each_lane('-')); /* or 0 */
    head = _mm256_srlv_epi64(head, is_negative & each_lane(8));
    __m256i places = size + is_negative - each_lane(2);
    __m256i is_short = _mm256_cmpeq_epi64(head & each_lane(0xff00), each_lane('.' << 8)) &
                       _mm256_cmpgt_epi64(places, each_lane(0)) &
                       _mm256_cmpgt_epi64(each_lane(8), places);
    if (_mm256_movemask_epi8(is_short) != -1)
        return false;

    /* The last eight bytes, with the first digit in the point's place and zeros before it. */
    __m256i point_at = _mm256_slli_epi64(each_lane(7) - places, 3);
    __m256i digits = load_words(bytes, tokens + 1, -8) ^ _mm256_set1_epi8('0');
    digits = _mm256_srlv_epi64(digits, point_at) ^ (head & each_lane(0xff)) ^ each_lane('.');
    digits = _mm256_sllv_epi64(digits, point_at);
    __m256i excess = _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
    if (!_mm256_testz_si256(excess, excess))
        return false;

    const __m256i powers = _mm256_setr_epi32(1, 10, 100, 1000, 10000, 100000, 1000000, 10000000);
    __m256d values =
        to_doubles(join_digits(digits)) / to_doubles(_mm256_permutevar8x32_epi32(powers, places));
    values = _mm256_or_pd(values, _mm256_castsi256_pd(_mm256_slli_epi64(is_negative, 63)));
    _mm_storeu_ps((float *)to, _mm256_cvtpd_ps(values));
    return true;
}

AVX2 static size_t read_with_avx2(const struct json_text *text, struct value *list, uint8_t *to,
                                  size_t room)
{
    const uint8_t *bytes = text->bytes;
    const uint32_t *at = text->starts + list->position, *last = text->starts + text->last;
    size_t end = (size_t)(list->text.data + list->text.size - bytes);
    size_t count = 0;
    for (; count + LANES <= room && (size_t)(last - at) >= 2 * LANES && at[2 * LANES] < end &&
           convert(bytes, at + 1, to + count * sizeof(float));
         count += LANES)
        at += 2 * LANES;
    list->position = (uint32_t)(at - text->starts);
    return count;
}
#endif

size_t json_read_short_floats(const struct json_text *text, struct value *list, uint8_t *to,
                              size_t room)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return read_with_avx2(text, list, to, room);
#else
    (void)text, (void)list, (void)to, (void)room;
#endif
    return 0;
}
