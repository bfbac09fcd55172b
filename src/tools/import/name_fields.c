#include "tools/import/name_fields.h"

#include "schema/path.h"
#include "util/text.h"

/* A name in braces, and the fixed text after it. */
struct placeholder {
    struct slice name;
    struct slice after;
    bool is_last;
};

static struct slice take_until_brace(const char **at)
{
    struct slice text = slice_of(*at, strcspn(*at, "{}"));
    *at += text.size;
    return text;
}

/* False at the pattern's end, or where its braces do not pair. */
static bool take_placeholder(const char **pattern, struct placeholder *placeholder)
{
    if (**pattern != '{')
        return false;
    const char *at = *pattern + 1;
    placeholder->name = take_until_brace(&at);
    if (*at++ != '}')
        return false;
    placeholder->after = take_until_brace(&at);
    placeholder->is_last = *at == '\0';
    *pattern = at;
    return true;
}

bool name_fields_check(const char *pattern, const struct stream *stream, struct error *error)
{
    bool has_context = false;
    take_until_brace(&pattern);
    for (struct placeholder placeholder; take_placeholder(&pattern, &placeholder);) {
        if (placeholder.after.size == 0 && *pattern == '{')
            return error_set(error, "put the text that ends {%.*s} before the next name",
                             SLICE_PRINTF(placeholder.name));
        if (features_find(stream->steps, stream->step_count, placeholder.name))
            return error_set(error, "%.*s is a step feature; a file's name can only give context",
                             SLICE_PRINTF(placeholder.name));
        has_context |=
            features_find(stream->context, stream->context_count, placeholder.name) != NULL;
    }
    if (*pattern != '\0')
        return error_set(error, "its braces do not pair; write it like '{label}_{speaker}'");
    return has_context ||
           error_set(error, "it names no context feature of stream %s; declare one under `context`",
                     stream->name);
}

/* Where the placeholder's value ends in `rest`, or NULL. */
static const uint8_t *find_value_end(const struct placeholder *placeholder, struct slice rest)
{
    if (rest.size <= placeholder->after.size)
        return NULL;
    const uint8_t *from =
        placeholder->is_last ? rest.data + rest.size - placeholder->after.size : rest.data + 1;
    return memmem(from, (size_t)(rest.data + rest.size - from), placeholder->after.data,
                  placeholder->after.size);
}

static bool add_members(struct buffer *to, struct slice stem, const char *pattern,
                        const struct stream *stream)
{
    struct slice lead = take_until_brace(&pattern);
    if (!slice_equal(lead, slice_of(stem.data, MIN(lead.size, stem.size))))
        return false;
    const uint8_t *at = stem.data + lead.size;
    const char *separator = "";
    for (struct placeholder placeholder; take_placeholder(&pattern, &placeholder);) {
        const uint8_t *end = find_value_end(&placeholder, slice_between(at, stem.data + stem.size));
        if (!end)
            return false;
        const struct feature *feature =
            features_find(stream->context, stream->context_count, placeholder.name);
        if (feature) {
            buffer_add_text(to, separator);
            text_add_json(to, path_literal(slice_of_text(feature->from[0])));
            buffer_add_byte(to, ':');
            text_add_json(to, slice_between(at, end));
            separator = ",";
        }
        at = end + placeholder.after.size;
    }
    return true;
}

bool name_fields_add_event(struct buffer *to, struct slice stem, const char *pattern,
                           const struct stream *stream, struct error *error)
{
    buffer_add_byte(to, '{');
    if (!add_members(to, stem, pattern, stream))
        return error_set(error, "the name \"%.*s\" does not match --name-fields '%s'",
                         SLICE_PRINTF(stem), pattern);
    buffer_add_byte(to, '}');
    return true;
}
