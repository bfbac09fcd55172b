#include "tools/migrate/payload.h"

#include <inttypes.h>

#include "record/encoder.h"
#include "record/print.h"
#include "util/text.h"

payload_kind payload_kind_of(const struct feature *feature)
{
    if (feature->type == FEATURE_STRING || feature->type == FEATURE_BYTES)
        return TF__FEATURE__KIND_BYTES_LIST;
    return feature->type == FEATURE_FLOAT ? TF__FEATURE__KIND_FLOAT_LIST
                                          : TF__FEATURE__KIND_INT64_LIST;
}

const char *payload_kind_name(payload_kind kind)
{
    if (kind == TF__FEATURE__KIND_BYTES_LIST)
        return "bytes_list";
    return kind == TF__FEATURE__KIND_FLOAT_LIST ? "float_list" : "int64_list";
}

void payload_add_head(struct buffer *to, unsigned number, size_t size)
{
    buffer_add_byte(to, (uint8_t)(number << 3 | 2));
    buffer_add_varint(to, size);
}

void payload_add(struct buffer *to, const Tf__Feature *feature, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        if (feature->kind_case == TF__FEATURE__KIND_INT64_LIST) {
            buffer_add_varint(to, (uint64_t)feature->int64_list->value[i]);
        } else if (feature->kind_case == TF__FEATURE__KIND_FLOAT_LIST) {
            buffer_add(to, &feature->float_list->value[i], sizeof(float));
        } else {
            payload_add_head(to, 1, feature->bytes_list->value[i].len);
            buffer_add_slice(to, example_slice(feature->bytes_list->value[i]));
        }
    }
}

struct slice payload_take(payload_kind kind, struct slice *payload)
{
    const uint8_t *start = payload->data, *at = start;
    if (kind == TF__FEATURE__KIND_FLOAT_LIST)
        at += sizeof(float);
    else
        varint_take(&at); /* a number, or the tag before some bytes */
    if (kind == TF__FEATURE__KIND_BYTES_LIST)
        row_take_cell(&at);
    *payload = slice_between(at, start + payload->size);
    return slice_between(start, at);
}

size_t payload_count(payload_kind kind, struct slice payload)
{
    size_t count = 0;
    for (; payload.size > 0; count++)
        payload_take(kind, &payload);
    return count;
}

void payload_print(struct buffer *to, payload_kind kind, struct slice value)
{
    const uint8_t *at = value.data;
    if (kind == TF__FEATURE__KIND_INT64_LIST) {
        buffer_format(to, "%" PRId64, (int64_t)varint_take(&at));
    } else if (kind == TF__FEATURE__KIND_FLOAT_LIST) {
        float number;
        memcpy(&number, at, sizeof number);
        print_float(to, number);
    } else {
        at++;
        buffer_format(to, "\"%s\"", text_excerpt(row_take_cell(&at)).text);
    }
}

void payload_add_field(struct buffer *to, unsigned number, payload_kind kind, struct slice payload)
{
    if (kind == TF__FEATURE__KIND__NOT_SET) {
        payload_add_head(to, number, 0);
        return;
    }
    bool is_packed = kind != TF__FEATURE__KIND_BYTES_LIST && payload.size > 0;
    size_t list_size = is_packed ? encoder_field_size(payload.size) : payload.size;
    payload_add_head(to, number, encoder_field_size(list_size));
    payload_add_head(to, kind, list_size);
    if (is_packed)
        payload_add_head(to, 1, payload.size);
    buffer_add_slice(to, payload);
}
