#include "record/print.h"

#include <inttypes.h>

void print_bytes(struct buffer *to, struct slice bytes, enum quote_style style)
{
    if (text_is_utf8(bytes)) {
        text_add_quoted(to, bytes, style);
        return;
    }
    buffer_add_text(to, "{\"base64\": \"");
    text_add_base64(to, bytes);
    buffer_add_text(to, "\"}");
}

static void separate(struct buffer *to, size_t index)
{
    if (index > 0)
        buffer_add_text(to, ", ");
}

static void print_feature(struct buffer *to, const Tf__Feature *feature)
{
    buffer_add_byte(to, '[');
    for (size_t i = 0, count = example_value_count(feature); i < count; i++) {
        separate(to, i);
        if (feature->kind_case == TF__FEATURE__KIND_INT64_LIST)
            buffer_format(to, "%" PRId64, feature->int64_list->value[i]);
        else if (feature->kind_case == TF__FEATURE__KIND_FLOAT_LIST)
            text_add_float(to, feature->float_list->value[i]);
        else
            print_bytes(to, example_slice(feature->bytes_list->value[i]), QUOTE_JSON);
    }
    buffer_add_byte(to, ']');
}

static void print_steps(struct buffer *to, const struct column *column)
{
    buffer_add_byte(to, '[');
    for (size_t i = 0; i < column->count; i++) {
        separate(to, i);
        print_feature(to, column->features[i]);
    }
    buffer_add_byte(to, ']');
}

static void print_columns(struct buffer *to, const struct columns *columns, bool are_lists)
{
    buffer_add_byte(to, '{');
    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = &columns->items[i];
        separate(to, i);
        text_add_json(to, column->name);
        buffer_add_text(to, ": ");
        if (are_lists)
            print_steps(to, column);
        else
            print_feature(to, column->features[0]);
    }
    buffer_add_byte(to, '}');
}

void print_example(struct buffer *to, const struct example *example)
{
    buffer_add_text(to, example->is_sequence ? "{\"context\": " : "{\"features\": ");
    print_columns(to, &example->context, false);
    if (example->is_sequence) {
        buffer_add_text(to, ", \"feature_lists\": ");
        print_columns(to, &example->lists, true);
    }
    buffer_add_byte(to, '}');
}
