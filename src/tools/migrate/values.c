#include "tools/migrate/values.h"

#include <inttypes.h>

#include "util/text.h"

void values_add(struct buffer *to, const struct values *feature)
{
    for (size_t i = 0; i < feature->count; i++) {
        if (feature->kind == LIST_OF_INT64) {
            buffer_add_varint(to, (uint64_t)feature->integers[i]);
        } else if (feature->kind == LIST_OF_FLOAT) {
            buffer_add(to, &feature->reals[i], sizeof(float));
        } else {
            proto_add_bytes(to, LIST_VALUE_FIELD, feature->strings[i]);
        }
    }
}

void values_print(struct buffer *to, enum list_kind kind, struct slice value)
{
    const uint8_t *at = value.data;
    if (kind == LIST_OF_INT64) {
        buffer_format(to, "%" PRId64, (int64_t)varint_take(&at));
    } else if (kind == LIST_OF_FLOAT) {
        float number;
        memcpy(&number, at, sizeof number);
        text_add_float(to, number);
    } else {
        buffer_format(to, "\"%s\"", text_excerpt(payload_bytes_at(at)).text);
    }
}
