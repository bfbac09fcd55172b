#include "tools/import/bad_rows.h"

#include "util/text.h"

void bad_rows_release(struct bad_rows *bad_rows)
{
    file_close(&bad_rows->file);
}

bool bad_rows_add(struct bad_rows *bad_rows, struct slice name, struct slice lines,
                  struct error *error)
{
    if (!bad_rows->file.path &&
        !scratch_file_open(&bad_rows->file, bad_rows->scratch_folder, error))
        return false;
    struct buffer named = {0};
    for (const uint8_t *at = lines.data, *end = at + lines.size; at < end;) {
        const uint8_t *next = (const uint8_t *)memchr(at, '\n', (size_t)(end - at)) + 1;
        buffer_add_text(&named, "{\"file\":");
        text_add_json(&named, name);
        buffer_add_byte(&named, ',');
        buffer_add_slice(&named, slice_between(at + 1, next));
        at = next;
    }
    bool ok = file_write(&bad_rows->file, bad_rows->size, buffer_slice(&named), error);
    bad_rows->size += named.size;
    buffer_free(&named);
    return ok;
}

bool bad_rows_save(const struct bad_rows *bad_rows, const char *path, struct error *error)
{
    struct file temp_file;
    if (!folder_make(path_parent(path).text, error) ||
        !file_open_replacement(&temp_file, path, error))
        return false;
    bool ok = file_copy_content(&bad_rows->file, &temp_file, error);
    return file_install_replacement(&temp_file, path, ok, error);
}
