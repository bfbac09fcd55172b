#include "tools/input/file_name.h"

/* Takes the extension off `name`, and returns it. A leading dot starts none. */
static struct slice take_extension(struct slice *name)
{
    const uint8_t *end = name->data + name->size;
    const uint8_t *dot = memrchr(name->data, '.', name->size);
    *name = slice_between(name->data, dot && dot > name->data ? dot : end);
    return slice_between(name->data + name->size, end);
}

static struct slice split_path(const char *path, struct slice *extension)
{
    const char *slash = strrchr(path, '/');
    struct slice name = slice_of_text(slash ? slash + 1 : path);
    *extension = take_extension(&name);
    if (slice_is_caseless(*extension, ".gz") || slice_is_caseless(*extension, ".zst"))
        *extension = take_extension(&name);
    return name;
}

struct slice file_name_stem(const char *path)
{
    struct slice extension;
    return split_path(path, &extension);
}

bool file_name_has_extension(const char *path, const char *extension)
{
    struct slice found;
    split_path(path, &found);
    return slice_is_caseless(found, extension);
}
