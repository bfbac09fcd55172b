#include "record/print.h"

#include <inttypes.h>

#include "schema/base64.h"

void print_bytes(struct buffer *to, struct slice bytes, enum quote_style style)
{
    if (text_is_utf8(bytes)) {
        text_add_quoted(to, bytes, style);
        return;
    }
    buffer_add_text(to, "{\"base64\": \"");
    base64_encode(to, bytes);
    buffer_add_text(to, "\"}");
}

static void separate(struct buffer *to, size_t index)
{
    if (index > 0)
        buffer_add_text(to, ", ");
}

static void print_feature(struct buffer *to, const struct values *feature)
{
    buffer_add_byte(to, '[');
    for (size_t i = 0, count = feature->count; i < count; i++) {
        separate(to, i);
        if (feature->kind == LIST_OF_INT64)
            buffer_format(to, "%" PRId64, feature->integers[i]);
        else if (feature->kind == LIST_OF_FLOAT)
            text_add_float(to, feature->reals[i]);
        else
            print_bytes(to, feature->strings[i], QUOTE_JSON);
    }
    buffer_add_byte(to, ']');
}

static void print_steps(struct buffer *to, const struct column *column)
{
    buffer_add_byte(to, '[');
    for (size_t i = 0; i < column->count; i++) {
        separate(to, i);
        print_feature(to, &column->features[i]);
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
            print_feature(to, column->features);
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
