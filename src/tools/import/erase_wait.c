#include "tools/import/erase_wait.h"

#include <errno.h>
#include <stdio.h>

#include "output/erased.h"
#include "util/alloc.h"

#define RETRY_MS 200

static bool share_lock(struct file *lock, const char *output_dir, struct progress_meter *meter,
                       struct error *error)
{
    for (bool has_told = false; !erased_lock(lock, output_dir, true, error); has_told = true) {
        if (!error_is_held_lock(error))
            return false;
        if (!has_told)
            fprintf(stderr, "waiting for `seqd erase` to finish in %s\n", output_dir);
        if (!progress_meter_sleep(meter, RETRY_MS, error))
            return false;
    }
    return true;
}

/* Adds the output_dir in whose archive the path lies, if there is one. */
static void add_source(struct erase_wait *wait, const char *path)
{
    char *real = realpath(path, NULL);
    struct path folder = path_format("%s/", real ? real : "");
    free(real);
    char *archive = strstr(folder.text, "/_raw/");
    if (!archive)
        return;
    *archive = '\0';
    wait->reads_own_archive |= strcmp(folder.text, wait->folders.items[0]) == 0;
    if (!names_contain(&wait->folders, folder.text))
        names_add(&wait->folders, folder.text);
}

bool erase_wait_begin(struct erase_wait *wait, const struct import_job *job,
                      struct progress_meter *meter, struct error *error)
{
    const char *output_dir = job->config->output_dir;
    if (!folder_make(path_format("%s/_tmp", output_dir).text, error))
        return false;
    char *real = realpath(output_dir, NULL);
    names_add(&wait->folders, real ? real : output_dir);
    free(real);
    for (size_t i = 0; job->is_replay && i < job->operand_count; i++)
        add_source(wait, job->operands[i]);

    wait->locks = alloc_zeroed(wait->folders.count, sizeof *wait->locks);
    for (size_t i = 0; i < wait->folders.count; i++) {
        const char *folder = i == 0 ? output_dir : wait->folders.items[i];
        if (share_lock(&wait->locks[i], folder, meter, error))
            continue;
        /* Where nothing can be locked, no erase can run. And an archive may be a copy that has no
         * _tmp, or that is not ours to write to. */
        bool has_no_locks =
            error->code == ENOLCK || error->code == ENOSYS || error->code == ENOTSUP;
        if (error->code == EINTR || (i == 0 && !has_no_locks))
            return false;
    }
    return true;
}

void erase_wait_end(struct erase_wait *wait)
{
    for (size_t i = 0; wait->locks && i < wait->folders.count; i++)
        file_close(&wait->locks[i]);
    free(wait->locks);
    names_free(&wait->folders);
}
