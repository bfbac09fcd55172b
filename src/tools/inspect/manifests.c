#include "tools/inspect/manifests.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "codec/json/escape.h"
#include "codec/json/member.h"
#include "codec/json/split.h"

void manifests_release(struct manifests *manifests)
{
    intern_table_release(&manifests->listings);
    names_free(&manifests->names);
    manifests->folder.text[0] = '\0';
}

static bool read_count(struct slice line, const char *name, uint64_t *count, struct error *error)
{
    return json_member_count(line, name, count) ||
           error_set(error, "it has no number for `%s`", name);
}

static bool read_counts(struct slice line, bool is_archive, struct listing *listing,
                        struct error *error)
{
    return read_count(line, is_archive ? "events" : "records", &listing->records, error) &&
           (is_archive || read_count(line, "steps", &listing->steps, error)) &&
           read_count(line, "bytes", &listing->bytes, error) &&
           read_count(line, "crc32c", &listing->crc32c, error) &&
           (is_archive || read_count(line, "schema_version", &listing->schema_version, error));
}

static bool add_line(struct manifests *manifests, size_t index, struct slice line,
                     struct error *error)
{
    struct slice file = json_member(line, "file");
    if (file.size == 0 || file.data[0] != '"')
        return error_set(error, "it is not one JSON object with a `file`");
    struct listing listing = {.manifest = index};
    if (!read_counts(line, manifests->kind == FILE_ARCHIVE, &listing, error))
        return false;
    struct buffer name = {0};
    uint8_t *end =
        json_unescape(slice_of(file.data + 1, file.size - 2), buffer_reserve(&name, file.size));
    if (end)
        *(struct listing *)intern_table_add(&manifests->listings, slice_between(name.data, end)) =
            listing;
    buffer_free(&name);
    return end || error_set(error, "it has no `file`");
}

static bool add_lines(struct manifests *manifests, size_t index, struct slice text,
                      const char *path, struct error *error)
{
    const uint8_t *at = text.data, *end = at + text.size;
    bool ok = true;
    for (size_t number = 1; at < end; number++) {
        const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
        struct slice line = split_trim(slice_between(at, newline ? newline : end));
        struct error fault;
        if (line.size > 0 && !add_line(manifests, index, line, &fault) && ok)
            ok = error_set(error, "%s:%zu: this line of the manifest is damaged: %s", path, number,
                           fault.message);
        at = newline ? newline + 1 : end;
    }
    return ok;
}

static void load_file(struct manifests *manifests, size_t index)
{
    const char *name = manifests->names.items[index];
    const char *extension = strrchr(name, '.');
    if (!extension || strcmp(extension, ".jsonl") != 0)
        return;
    struct path path = path_format("%s/%s", manifests->folder.text, name);
    struct buffer text = {0};
    struct error error;
    if (!file_load(path.text, &text, &error) ||
        !add_lines(manifests, index, buffer_slice(&text), path.text, &error))
        manifests->complain(manifests->context, &error);
    buffer_free(&text);
}

static void load_folder(struct manifests *manifests, const struct path *folder, enum file_kind kind)
{
    manifests_release(manifests);
    manifests->listings.item_size = sizeof(struct listing);
    manifests->folder = *folder;
    manifests->kind = kind;
    struct error error;
    if (!folder_list(folder->text, &manifests->names, &error))
        manifests->complain(manifests->context, &error);
    for (size_t i = 0; i < manifests->names.count; i++)
        load_file(manifests, i);
}

/* Whether `within`, which is the end of `path`, has manifests if what precedes it is output_dir. */
static bool find_folder(const char *path, const char *within, struct path *folder)
{
    enum file_kind kind = file_kind_of(within);
    if (kind == FILE_UNLISTED)
        return false;
    struct file_folders folders = file_kind_folders(kind);
    const char *stream = within + strlen(folders.prefix);
    *folder = path_format("%.*s_meta/%.*s/%s", (int)(within - path), path,
                          (int)strcspn(stream, "/"), stream, folders.manifests);
    struct stat status;
    return stat(folder->text, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Returns the part of `path` that lies within output_dir, or NULL if there are no manifests. */
static const char *locate(const char *path, struct path *folder)
{
    for (const char *end = strrchr(path, '/'); end && end > path;) {
        const char *slash = memrchr(path, '/', (size_t)(end - path));
        const char *within = slash ? slash + 1 : path;
        if (find_folder(path, within, folder))
            return within;
        end = slash;
    }
    return NULL;
}

const struct listing *manifests_find(struct manifests *manifests, const char *path,
                                     bool *has_manifests)
{
    /* Try the real path, which includes the folders above the working directory. Then try the path
     * as given, in case a symbolic link leads out of output_dir. */
    char *real = realpath(path, NULL);
    struct path folder;
    const char *within = real ? locate(real, &folder) : NULL;
    within = within ? within : locate(path, &folder);
    if (within && strcmp(folder.text, manifests->folder.text) != 0)
        load_folder(manifests, &folder, file_kind_of(within));
    *has_manifests = within != NULL;
    const struct listing *listing =
        within ? intern_table_find(&manifests->listings, slice_of_text(within)) : NULL;
    free(real);
    return listing;
}
