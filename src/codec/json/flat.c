#include "codec/json/flat.h"

#include "codec/json/word.h"

#define REST_EVENTS 15

#ifdef __SSE2__
#include <emmintrin.h>

/* In all that follows, `last` is the event's closing brace, and NULL means to decline.
 *
 * Reads may pass `last`, but nothing that ends beyond it is taken. The furthest is that of a label,
 * after a string that closed 15 bytes past `last`. */
_Static_assert(sizeof(__m128i) + FLAT_LABEL_BYTES <= BUFFER_PADDING, "reads stay in the padding");

ALWAYS_INLINE __m128i load(const uint8_t *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

/* The quote that closes a string whose content starts at `at`. It may lie a little past `last`. */
ALWAYS_INLINE const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *last)
{
    do {
        __m128i bytes = load(at);
        /* The comparison is signed, so it finds the bytes beyond ASCII too. */
        __m128i stops = _mm_cmpgt_epi8(_mm_set1_epi8(' '), bytes) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        unsigned found = (unsigned)_mm_movemask_epi8(stops);
        if (LIKELY(found)) {
            at += (unsigned)__builtin_ctz(found);
            return LIKELY(*at == '"') ? at : NULL;
        }
        at += sizeof(__m128i);
    } while (at < last);
    return NULL;
}

/* Bit n is set if the n-th bytes are equal. */
ALWAYS_INLINE unsigned compare(const uint8_t *a, const uint8_t *b)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(load(a), load(b)));
}

ALWAYS_INLINE bool has_label(const uint8_t *at, const struct flat_label *label)
{
    uint32_t equal = compare(at, label->text);
    if (label->size > sizeof(__m128i))
        equal |= compare(at + 16, label->text + 16) << 16;
    return (equal | label->unused) == UINT32_MAX;
}

ALWAYS_INLINE const uint8_t *skip_spaces(const uint8_t *at)
{
    while (UNLIKELY(*at == ' '))
        at++;
    return at;
}

/* Parses the label at `start` into `label`, and returns its end. A long one is not remembered. */
ALWAYS_INLINE const uint8_t *learn_label(struct flat_label *label, const struct fields *fields,
                                         const uint8_t *start, const uint8_t *last,
                                         struct unknown_fields *unknown)
{
    const uint8_t *opening = start < last ? skip_spaces(start + 1) : last;
    const uint8_t *closing = *opening == '"' ? find_closing_quote(opening + 1, last) : NULL;
    if (!closing || closing[1] != ':')
        return NULL;
    struct slice name = slice_between(opening + 1, closing);
    uint32_t field = fields_find(fields, FIELD_NONE, name);
    size_t size = (size_t)(closing + 2 - start);
    memcpy(label->text, start, FLAT_LABEL_BYTES);
    label->field = fields->items[field].uses ? field : FIELD_NONE;
    label->size = size <= FLAT_LABEL_BYTES ? (uint8_t)size : 0;
    label->unused = size <= FLAT_LABEL_BYTES ? (uint32_t)(UINT64_MAX << size) : 0;
    label->name_start = (uint8_t)(name.data - start);
    if (label->field == FIELD_NONE)
        unknown_add(unknown, name);
    return start + size;
}

/* Returns the end of a label that has_label() has found. */
ALWAYS_INLINE const uint8_t *pass_label(const struct flat_label *label, const uint8_t *start,
                                        struct unknown_fields *unknown)
{
    const uint8_t *end = start + label->size;
    if (label->field == FIELD_NONE)
        unknown_add(unknown, slice_between(start + label->name_start, end - strlen("\":")));
    return end;
}

/* Bit n is set unless the n-th byte is a digit, and so are all bits from the 16th on. */
ALWAYS_INLINE unsigned find_other_than_digits(const uint8_t *at)
{
    /* The addition takes the digits, and no other byte, to the ten highest signed values. */
    __m128i moved = _mm_add_epi8(load(at), _mm_set1_epi8(INT8_MAX - '9'));
    return ~(unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(moved, _mm_set1_epi8(INT8_MAX - 10)));
}

/* The end of a short number such as 12 or 1.5, if a comma follows. Else NULL, for a closer look. */
ALWAYS_INLINE const uint8_t *skip_plain_number(const uint8_t *at)
{
    unsigned others = find_other_than_digits(at);
    size_t size = (unsigned)__builtin_ctz(others);
    if (UNLIKELY(*at < '1' || size == 0))
        return NULL;
    /* If a digit follows the point, the number ends at the second bit that is set. */
    if (at[size] == '.' && !(others >> size & 2))
        size = (unsigned)__builtin_ctz(others & (others - 1));
    return LIKELY(at[size] == ',') ? at + size : NULL;
}

/* Returns the end of the value. */
ALWAYS_INLINE const uint8_t *read_value(const uint8_t *at, const uint8_t *last, struct value *value)
{
    if (*at == '"') {
        const uint8_t *closing = find_closing_quote(at + 1, last);
        if (!closing)
            return NULL;
        value->text = slice_between(at + 1, closing);
        value->kind = VALUE_TEXT;
        return closing + 1;
    }
    const uint8_t *end = skip_plain_number(at);
    value->kind = VALUE_NUMBER;
    if (!end && *at <= '9') {
        end = json_skip_number(at);
    } else if (!end) {
        end = json_skip_literal(at);
        value->kind = *at == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
    }
    if (end)
        value->text = slice_between(at, end);
    return end;
}

NEVER_INLINE bool read_members(struct flat_reader *reader, const struct fields *fields,
                               struct slice event, struct value *values,
                               struct unknown_fields *unknown)
{
    const uint8_t *at = event.data, *last = event.data + event.size - 1;
    if (*at != '{' || *last != '}')
        return false;
    struct flat_label *label = reader->labels;
    for (struct value ignored;; label++) {
        at = LIKELY(has_label(at, label)) ? pass_label(label, at, unknown)
                                          : learn_label(label, fields, at, last, unknown);
        if (UNLIKELY(!at || at >= last))
            return false;
        at = read_value(skip_spaces(at), last,
                        label->field == FIELD_NONE ? &ignored : &values[label->field]);
        if (UNLIKELY(!at))
            return false;
        if (*at != ',')
            return at == last;
        if (UNLIKELY(label == reader->labels + FLAT_LABELS - 1))
            label--;
    }
}
#else
static bool read_members(struct flat_reader *reader, const struct fields *fields,
                         struct slice event, struct value *values, struct unknown_fields *unknown)
{
    (void)reader, (void)fields, (void)event, (void)values, (void)unknown;
    return false;
}
#endif

bool flat_read(struct flat_reader *reader, const struct fields *fields, struct slice event,
               struct value *values, struct unknown_fields *unknown)
{
    if (read_members(reader, fields, event, values, unknown))
        return true;
    reader->rest = REST_EVENTS;
    return false;
}
