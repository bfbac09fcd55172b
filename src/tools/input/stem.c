#include "tools/input/stem.h"

#include <strings.h>

#include "util/text.h"

/* A name in braces, and the fixed text after it. */
struct blank {
    struct slice name;
    struct slice after;
    bool is_last;
};

/* Takes the extension off `name`, and returns it. A leading dot starts none. */
static struct slice take_extension(struct slice *name)
{
    const uint8_t *end = name->data + name->size;
    const uint8_t *dot = memrchr(name->data, '.', name->size);
    *name = slice_between(name->data, dot && dot > name->data ? dot : end);
    return slice_between(name->data + name->size, end);
}

static bool is_extension(struct slice found, const char *extension)
{
    return found.size == strlen(extension) &&
           strncasecmp((const char *)found.data, extension, found.size) == 0;
}

static struct slice split_path(const char *path, struct slice *extension)
{
    const char *slash = strrchr(path, '/');
    struct slice name = slice_of_text(slash ? slash + 1 : path);
    *extension = take_extension(&name);
    if (is_extension(*extension, ".gz") || is_extension(*extension, ".zst"))
        *extension = take_extension(&name);
    return name;
}

struct slice stem_of_path(const char *path)
{
    struct slice extension;
    return split_path(path, &extension);
}

bool stem_has_extension(const char *path, const char *extension)
{
    struct slice found;
    split_path(path, &found);
    return is_extension(found, extension);
}

static struct slice take_until_brace(const char **at)
{
    struct slice text = slice_of(*at, strcspn(*at, "{}"));
    *at += text.size;
    return text;
}

/* False at the pattern's end, or where its braces do not pair. */
static bool take_blank(const char **pattern, struct blank *blank)
{
    if (**pattern != '{')
        return false;
    const char *at = *pattern + 1;
    blank->name = take_until_brace(&at);
    if (*at++ != '}')
        return false;
    blank->after = take_until_brace(&at);
    blank->is_last = *at == '\0';
    *pattern = at;
    return true;
}

static const struct feature *find_context(const struct stream *stream, struct slice name)
{
    for (size_t i = 0; i < stream->context_count; i++)
        if (slice_is(name, stream->context[i].name))
            return &stream->context[i];
    return NULL;
}

static bool is_step(const struct stream *stream, struct slice name)
{
    for (size_t i = 0; i < stream->step_count; i++)
        if (slice_is(name, stream->steps[i].name))
            return true;
    return false;
}

bool stem_check_pattern(const char *pattern, const struct stream *stream, struct error *error)
{
    bool has_context = false;
    take_until_brace(&pattern);
    for (struct blank blank; take_blank(&pattern, &blank);) {
        if (blank.after.size == 0 && *pattern == '{')
            return error_set(error, "put the text that ends {%.*s} before the next name",
                             SLICE_PRINTF(blank.name));
        if (is_step(stream, blank.name))
            return error_set(error, "%.*s is a step feature; a file's name can only give context",
                             SLICE_PRINTF(blank.name));
        has_context |= find_context(stream, blank.name) != NULL;
    }
    if (*pattern != '\0')
        return error_set(error, "its braces do not pair; write it like '{label}_{speaker}'");
    return has_context ||
           error_set(error, "it names no context feature of stream %s; declare one under `context`",
                     stream->name);
}

/* Where the blank's value ends in `rest`, or NULL. */
static const uint8_t *find_value_end(const struct blank *blank, struct slice rest)
{
    if (rest.size <= blank->after.size)
        return NULL;
    const uint8_t *from =
        blank->is_last ? rest.data + rest.size - blank->after.size : rest.data + 1;
    return memmem(from, (size_t)(rest.data + rest.size - from), blank->after.data,
                  blank->after.size);
}

static bool add_members(struct buffer *to, struct slice stem, const char *pattern,
                        const struct stream *stream)
{
    struct slice lead = take_until_brace(&pattern);
    if (!slice_equal(lead, slice_of(stem.data, MIN(lead.size, stem.size))))
        return false;
    const uint8_t *at = stem.data + lead.size;
    const char *separator = "";
    for (struct blank blank; take_blank(&pattern, &blank);) {
        const uint8_t *end = find_value_end(&blank, slice_between(at, stem.data + stem.size));
        if (!end)
            return false;
        const struct feature *feature = find_context(stream, blank.name);
        if (feature) {
            buffer_add_text(to, separator);
            text_add_json(to, slice_of_text(feature->from[0]));
            buffer_add_byte(to, ':');
            text_add_json(to, slice_between(at, end));
            separator = ",";
        }
        at = end + blank.after.size;
    }
    return true;
}

bool stem_add_event(struct buffer *to, struct slice stem, const char *pattern,
                    const struct stream *stream, struct error *error)
{
    buffer_add_byte(to, '{');
    if (!add_members(to, stem, pattern, stream))
        return error_set(error, "the name \"%.*s\" does not match --name-fields '%s'",
                         SLICE_PRINTF(stem), pattern);
    buffer_add_byte(to, '}');
    return true;
}
