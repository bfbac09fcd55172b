#include "tools/erase/rejected_lines.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/rejected.h"
#include "tools/erase/rewrite.h"

/* What an import or an erase was writing when it crashed. The erase lock says that none runs now.
 */
static bool is_unfinished(const char *path)
{
    return fnmatch("*.ndjson*.new", strrchr(path, '/'), 0) == 0;
}

static bool holds_lines(const char *path)
{
    return fnmatch("*.ndjson", path, 0) == 0 || fnmatch("*.ndjson.gz", path, 0) == 0 ||
           fnmatch("*.ndjson.zst", path, 0) == 0;
}

void rejected_lines_check(struct erase_job *job, const struct names *paths)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        struct stat status;
        if (is_unfinished(path) || stat(path, &status) < 0)
            continue;
        if (!holds_lines(path) || !S_ISREG(status.st_mode) || access(path, R_OK) < 0)
            erase_job_refuse(job,
                             "%s is not a readable file of rejected lines, so a key in it could be "
                             "missed: delete it, or move it out of data_dir",
                             path);
        else
            erase_job_check_replaceable(job, path);
    }
}

static bool replace(struct erase_keys *keys, const char *path, struct error *error)
{
    struct path copy = path_format("%s.new", path);
    struct rewrite rewrite = {.content = CONTENT_REJECTED};
    if (rewrite_file(&rewrite, &(struct rewrite_paths){.from = path, .to = copy.text}, keys,
                     error) &&
        file_rename(copy.text, path, true, error))
        return true;
    disk_remove(copy.text);
    return false;
}

static bool erase_from_file(struct erase_job *job, const char *path, struct error *error)
{
    struct sieve sieve;
    if (!sieve_count(&sieve, path, CONTENT_REJECTED, job->keys, error))
        return false;
    job->totals.files_read++;
    if (sieve.counts.erased == 0)
        return true;
    if (!job->is_dry_run &&
        !(sieve.counts.kept > 0 ? replace(job->keys, path, error) : file_remove(path, error)))
        return false;
    erase_job_count(job, path, CONTENT_REJECTED, &sieve.counts);
    return true;
}

bool rejected_lines_erase(struct erase_job *job, const struct names *paths, struct error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        bool done = is_unfinished(path) ? job->is_dry_run || file_remove(path, error)
                                        : erase_from_file(job, path, error);
        if (!done && !error_is_missing_file(error))
            return false;
    }
    /* Even if nothing changed: an earlier run may have got no further than this. */
    return job->is_dry_run || rejected_sync(job->config, job->stream->name, error);
}
