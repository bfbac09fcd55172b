#include "tools/erase/job.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_sentence(struct names *sentences, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

static void add_sentence(struct names *sentences, const char *format, va_list arguments)
{
    char text[2 * sizeof(struct path)];
    vsnprintf(text, sizeof text, format, arguments);
    if (!names_contain(sentences, text))
        names_add(sentences, text);
}

void erase_job_refuse(struct erase_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&job->obstacles, format, arguments);
    va_end(arguments);
}

void erase_job_note_unreached(struct erase_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&job->unreached, format, arguments);
    va_end(arguments);
}

void erase_job_count(struct erase_job *job, const char *path, enum content content,
                     const struct sieve_counts *counts)
{
    struct erase_totals *totals = &job->totals;
    totals->files_changed++;
    totals->steps += content == CONTENT_RECORDS ? counts->erased_steps : 0;
    totals->mentions += counts->mentions;
    *(content == CONTENT_RECORDS   ? &totals->records
      : content == CONTENT_SERVED  ? &totals->served
      : content == CONTENT_ARCHIVE ? &totals->archived
                                   : &totals->rejected) += counts->erased;
    const char *verb = job->is_dry_run ? (counts->kept > 0 ? "would rewrite" : "would remove")
                                       : (counts->kept > 0 ? "rewrote" : "removed");
    fprintf(job->report, "%s %s: %" PRIu64 " of %" PRIu64 " %s\n", verb, path, counts->erased,
            counts->erased + counts->kept,
            content == CONTENT_RECORDS || content == CONTENT_SERVED ? "records" : "lines");
    fflush(job->report);
}

void erase_job_check_replaceable(struct erase_job *job, const char *path)
{
    struct stat status;
    struct path folder = path_parent(path);
    if (lstat(path, &status) < 0)
        return;
    if (S_ISLNK(status.st_mode))
        erase_job_refuse(
            job, "%s is a symbolic link to a file that holds a key: put the file itself there",
            path);
    else if (access(folder.text, W_OK) < 0)
        erase_job_refuse(job, "cannot write to %s: %s", folder.text, strerror(errno));
    else if (status.st_nlink > 1)
        erase_job_note_unreached(job, "the other hard links to %s", path);
}
