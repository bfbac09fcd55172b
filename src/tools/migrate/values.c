#include "tools/migrate/values.h"

#include <inttypes.h>

#include "util/text.h"

const char *values_kind_name(enum list_kind kind)
{
    if (kind == LIST_OF_BYTES)
        return "bytes_list";
    return kind == LIST_OF_FLOAT ? "float_list" : "int64_list";
}

void values_add(struct buffer *to, const Tf__Feature *feature, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        if (values_kind(feature) == LIST_OF_INT64) {
            buffer_add_varint(to, (uint64_t)feature->int64_list->value[i]);
        } else if (values_kind(feature) == LIST_OF_FLOAT) {
            buffer_add(to, &feature->float_list->value[i], sizeof(float));
        } else {
            proto_add_bytes(to, LIST_VALUE_FIELD, example_slice(feature->bytes_list->value[i]));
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
