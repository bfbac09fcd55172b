#include "backend/salvage_steps.h"

#include <inttypes.h>

#include "config/schemas.h"

bool salvage_temp_files(struct ledger *ledger, const char *folder, bool *holds_all,
                        struct buffer *account, struct error *error)
{
    for (struct link *link = ledger->temp_files.next; link != &ledger->temp_files;) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        link = link->next;
        if (temp_file->name ||
            (temp_file_reopen(temp_file, folder, error) && temp_file_check(temp_file, error)))
            continue;
        if (error->kind != ERROR_DAMAGE)
            return false;
        buffer_format(account, "lost: %s\n", error->message);
        *holds_all = false;
        temp_file_free(temp_file);
    }
    return true;
}

bool salvage_checkpoint(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                        bool *is_whole, struct buffer *account, struct error *error)
{
    size_t lost_bytes;
    if (!checkpoint_salvage(path, checkpoint, sessions, &lost_bytes, error))
        return false;
    if (lost_bytes > 0)
        buffer_format(account,
                      "lost: the open sessions or remembered ids in %zu of the %" PRIu64
                      " bytes of %s\n",
                      lost_bytes, checkpoint->size, path);
    *is_whole = lost_bytes == 0;
    return true;
}

bool salvage_schemas(const char *folder, const char *originals, struct buffer *account,
                     struct error *error)
{
    struct schemas *schemas = schemas_load(folder, error);
    if (schemas)
        schemas_free(schemas);
    if (schemas || error->kind != ERROR_DAMAGE)
        return schemas != NULL;
    struct path path = path_format("%s/schemas", folder);
    buffer_format(account,
                  "lost: the history of schema versions, so start with the config that last "
                  "ran\nkept: the damaged %s, in %s\n",
                  path.text, originals);
    return folder_make(originals, error) && salvage_keep_copy(path.text, originals, error) &&
           file_remove(path.text, error);
}

bool salvage_keep_copy(const char *from, const char *folder, struct error *error)
{
    return file_copy(from, path_format("%s%s", folder, strrchr(from, '/')).text, error) ||
           error_is_missing_file(error);
}
