#include "codec/json/flat.h"

#include "codec/json/word.h"

#define REST_EVENTS 15

#ifdef __SSE2__
#include <emmintrin.h>

/* In all that follows, `last` is the event's closing brace, and NULL means to decline. */

ALWAYS_INLINE __m128i load(const uint8_t *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

/* The quote that closes a string whose content starts at `at`. */
ALWAYS_INLINE const uint8_t *find_closing_quote(const uint8_t *at, const uint8_t *last)
{
    for (; at < last; at += sizeof(__m128i)) {
        __m128i bytes = load(at);
        /* The comparison is signed, so it finds the bytes beyond ASCII too. */
        __m128i stops = _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        unsigned found = (unsigned)_mm_movemask_epi8(stops);
        if (found) {
            at += (unsigned)__builtin_ctz(found);
            return *at == '"' && at < last ? at : NULL;
        }
    }
    return NULL;
}

ALWAYS_INLINE bool has_label(const uint8_t *at, const struct flat_label *label)
{
    uint64_t low = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(load(at), load(label->text)));
    uint64_t high =
        (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(load(at + 16), load(label->text + 16)));
    return label->size - 1U < (unsigned)__builtin_ctzll(~(low | high << 16));
}

ALWAYS_INLINE const uint8_t *skip_spaces(const uint8_t *at)
{
    while (*at == ' ')
        at++;
    return at;
}

/* Parses the label at `start` into `label`, and returns its end. A long one is not remembered. */
ALWAYS_INLINE const uint8_t *learn_label(struct flat_label *label, const struct fields *fields,
                                         const uint8_t *start, const uint8_t *last,
                                         struct slice *name)
{
    const uint8_t *opening = skip_spaces(start + 1);
    const uint8_t *closing = *opening == '"' ? find_closing_quote(opening + 1, last) : NULL;
    if (!closing || closing[1] != ':')
        return NULL;
    const uint8_t *end = closing + 2;
    *name = slice_between(opening + 1, closing);
    uint32_t field = fields_find(fields, FIELD_NONE, *name);
    memcpy(label->text, start, FLAT_LABEL_BYTES);
    label->field = fields->items[field].uses ? field : FIELD_NONE;
    label->size = end - start <= FLAT_LABEL_BYTES ? (uint8_t)(end - start) : 0;
    label->name_start = (uint8_t)(name->data - start);
    label->name_size = (uint8_t)name->size;
    return end;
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
    const uint8_t *end = *at <= '9' ? json_skip_number(at) : json_skip_literal(at);
    if (!end)
        return NULL;
    value->text = slice_between(at, end);
    value->kind = *at <= '9' ? VALUE_NUMBER : *at == 'n' ? VALUE_NULL : VALUE_BOOLEAN;
    return end;
}

static bool read_members(struct flat_reader *reader, const struct fields *fields,
                         struct slice event, struct value *values, struct unknown_fields *unknown)
{
    const uint8_t *at = event.data, *last = event.data + event.size - 1;
    if (*at != '{' || *last != '}')
        return false;
    struct flat_label *label = reader->labels;
    do {
        struct slice name = slice_of(at + label->name_start, label->name_size);
        at = has_label(at, label) ? at + label->size : learn_label(label, fields, at, last, &name);
        if (!at || at >= last)
            return false;
        struct value ignored;
        if (label->field == FIELD_NONE)
            unknown_add(unknown, name);
        struct value *value = label->field == FIELD_NONE ? &ignored : &values[label->field];
        at = read_value(skip_spaces(at), last, value);
        if (!at)
            return false;
        label += label < reader->labels + FLAT_LABELS - 1;
    } while (*at == ',');
    return at == last;
}
#else
static bool read_members(struct flat_reader *reader, const struct fields *fields,
                         struct slice event, struct value *values, struct unknown_fields *unknown)
{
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
