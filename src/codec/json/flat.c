#include "codec/json/flat.h"

#include "codec/json/word.h"

#define REST_EVENTS 15
/* An event is out of order if it has this many new labels. An optional field has that effect too,
 * so it takes several such events in a row before the order is ignored, for a while. */
#define DISORDER_LABELS 3
#define DISORDER_STREAK 8
#define UNORDERED_EVENTS 63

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

/* Each of these gives a bit for each byte, which is set if the byte is of that kind. */

ALWAYS_INLINE unsigned mask_byte(__m128i bytes, char byte)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(byte)));
}

/* The bytes that end a string, or make it decline. */
ALWAYS_INLINE unsigned mask_stops(__m128i bytes)
{
    /* The comparison is signed, so it finds the bytes beyond ASCII too. */
    return (unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(_mm_set1_epi8(' '), bytes) |
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
}

ALWAYS_INLINE unsigned mask_digits(__m128i bytes)
{
    /* The addition takes the digits, and no other byte, to the ten highest signed values. */
    __m128i moved = _mm_add_epi8(bytes, _mm_set1_epi8(INT8_MAX - '9'));
    return (unsigned)_mm_movemask_epi8(_mm_cmpgt_epi8(moved, _mm_set1_epi8(INT8_MAX - 10)));
}

/* The quote that closes a string whose content starts at `at`. It may lie a little past `last`. */
ALWAYS_INLINE const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *last)
{
    do {
        unsigned found = mask_stops(load(at));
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

/* Parses the label at `start`, and returns its end. */
ALWAYS_INLINE const uint8_t *read_label(const struct fields *fields, const uint8_t *start,
                                        const uint8_t *last, struct slice *name, uint32_t *field,
                                        struct unknown_fields *unknown)
{
    const uint8_t *opening = start < last ? skip_spaces(start + 1) : last;
    const uint8_t *closing = *opening == '"' ? find_closing_quote(opening + 1, last) : NULL;
    if (UNLIKELY(!closing || closing[1] != ':'))
        return NULL;
    *name = slice_between(opening + 1, closing);
    *field = fields_find(fields, FIELD_NONE, *name);
    if (!fields->items[*field].uses) {
        *field = FIELD_NONE;
        unknown_add(unknown, *name);
    }
    return closing + 2;
}

/* The same, and remembers it in `label`, unless it is long. */
ALWAYS_INLINE const uint8_t *learn_label(struct flat_label *label, const struct fields *fields,
                                         const uint8_t *start, const uint8_t *last,
                                         struct unknown_fields *unknown)
{
    struct slice name;
    const uint8_t *end = read_label(fields, start, last, &name, &label->field, unknown);
    if (!end)
        return NULL;
    size_t size = (size_t)(end - start);
    memcpy(label->text, start, FLAT_LABEL_BYTES);
    label->size = size <= FLAT_LABEL_BYTES ? (uint8_t)size : 0;
    label->unused = size <= FLAT_LABEL_BYTES ? (uint32_t)(UINT64_MAX << size) : 0;
    label->name_start = (uint8_t)(name.data - start);
    return end;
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

/* The end of a short number such as 12 or 1.5, if a comma follows. Else NULL, for a closer look. */
ALWAYS_INLINE const uint8_t *skip_plain_number(const uint8_t *at)
{
    unsigned others = ~mask_digits(load(at));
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

/* Like read_value(), for a short string or a short number such as 12 or 1.5. For any other
 * value it returns NULL, and has noted nothing.
 *
 * It takes the value to end at the next comma or at `last`, and then checks that it does, as a
 * string and as a number at once. A branch on its kind would be mispredicted where members come in
 * any order. It declines a string with a comma in it, and a number that starts with 0. */
ALWAYS_INLINE const uint8_t *read_short_value(const uint8_t *at, const uint8_t *last,
                                              struct value *value)
{
    __m128i bytes = load(at);
    size_t size = (unsigned)__builtin_ctz(mask_byte(bytes, ',') | 1U << sizeof bytes);
    size = MIN(size, (size_t)(last - at));
    if (UNLIKELY(size == 0 || size == sizeof bytes))
        return NULL;
    unsigned inside = (1U << size) - 1, ends = 1 | 1U << (size - 1);

    /* A string has a quote at each end, and no other stop. */
    unsigned string_faults =
        ((mask_stops(bytes) & inside) ^ ends) | (at[size - 1] ^ '"') | (size == 1);
    /* A number has digits at each end, and at most one point between them. */
    unsigned others = ~mask_digits(bytes) & inside;
    unsigned points = mask_byte(bytes, '.') & ~ends;
    unsigned number_faults = (others & ~points) | (others & (others - 1)) | (*at == '0');

    unsigned is_string = *at == '"';
    if (UNLIKELY((string_faults & -is_string) | (number_faults & (is_string - 1))))
        return NULL;
    value->text = slice_between(at + is_string, at + size - is_string);
    value->kind = is_string ? VALUE_TEXT : VALUE_NUMBER;
    return at + size;
}

/* Counts in `learnt` the labels that the last event did not have in their places. */
NEVER_INLINE bool read_in_order(struct flat_reader *reader, const struct fields *fields,
                                const uint8_t *at, const uint8_t *last, struct value *values,
                                struct unknown_fields *unknown, unsigned *learnt)
{
    struct flat_label *label = reader->labels, *last_label = label + FLAT_LABELS - 1;
    for (struct value ignored;; label++) {
        if (LIKELY(has_label(at, label))) {
            at = pass_label(label, at, unknown);
        } else {
            at = learn_label(label, fields, at, last, unknown);
            /* A long label, or one that shares the last place, is new in any order. */
            *learnt += label->size > 0 && label < last_label;
        }
        if (UNLIKELY(!at || at >= last))
            return false;
        at = read_value(skip_spaces(at), last,
                        label->field == FIELD_NONE ? &ignored : &values[label->field]);
        if (UNLIKELY(!at))
            return false;
        if (*at != ',')
            return at == last;
        if (UNLIKELY(label == last_label))
            label--;
    }
}

NEVER_INLINE bool read_in_any_order(const struct fields *fields, const uint8_t *at,
                                    const uint8_t *last, struct value *values,
                                    struct unknown_fields *unknown)
{
    for (struct value ignored;;) {
        struct slice name;
        uint32_t field;
        at = read_label(fields, at, last, &name, &field, unknown);
        if (UNLIKELY(!at || at >= last))
            return false;
        at = skip_spaces(at);
        struct value *value = field == FIELD_NONE ? &ignored : &values[field];
        const uint8_t *end = read_short_value(at, last, value);
        at = LIKELY(end) ? end : read_value(at, last, value);
        if (UNLIKELY(!at))
            return false;
        if (*at != ',')
            return at == last;
    }
}

static bool read_event(struct flat_reader *reader, const struct fields *fields, struct slice event,
                       struct value *values, struct unknown_fields *unknown)
{
    const uint8_t *first = event.data, *last = event.data + event.size - 1;
    if (*first != '{' || *last != '}')
        return false;
    if (reader->unordered_left > 0) {
        reader->unordered_left--;
        return read_in_any_order(fields, first, last, values, unknown);
    }
    unsigned learnt = 0;
    bool is_read = read_in_order(reader, fields, first, last, values, unknown, &learnt);
    /* The streak outlasts a pause, so one more such event renews it. */
    if (LIKELY(learnt < DISORDER_LABELS))
        reader->disorder_streak = 0;
    else if (++reader->disorder_streak >= DISORDER_STREAK)
        reader->unordered_left = UNORDERED_EVENTS;
    return is_read;
}
#else
static bool read_event(struct flat_reader *reader, const struct fields *fields, struct slice event,
                       struct value *values, struct unknown_fields *unknown)
{
    (void)reader, (void)fields, (void)event, (void)values, (void)unknown;
    return false;
}
#endif

bool flat_read(struct flat_reader *reader, const struct fields *fields, struct slice event,
               struct value *values, struct unknown_fields *unknown)
{
    if (read_event(reader, fields, event, values, unknown))
        return true;
    reader->rest = REST_EVENTS;
    return false;
}
