#include "tools/erase/erase.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/erased.h"
#include "tools/erase/change.h"
#include "tools/erase/leftovers.h"
#include "tools/erase/published.h"
#include "tools/erase/rejected_lines.h"
#include "tools/erase/state.h"
#include "util/text.h"

#define LOCK_PAUSE_US 100000

struct erase {
    struct erase_job *job;
    struct erase_state state;
    struct published published;
    struct names dead_imports;
};

/* An erase that found nothing because the disk was not mounted must not look like success. */
static bool check_output_dir(const struct erase_job *job, struct error *error)
{
    const char *output_dir = job->config->output_dir;
    struct stat status, temp_status;
    if (stat(output_dir, &status) < 0)
        return error_system(error, errno, "cannot read output_dir %s", output_dir);
    if (stat(path_format("%s/_tmp", output_dir).text, &temp_status) == 0)
        status = temp_status;
    if (geteuid() == 0 && status.st_uid != 0 && !job->is_dry_run)
        return error_set(error,
                         "%s belongs to user %u, who could not use the files that root would leave "
                         "there: run this as that user",
                         output_dir, (unsigned)status.st_uid);
    return true;
}

static bool take_lock(struct file *lock, const char *output_dir, struct error *error)
{
    if (!folder_make(path_format("%s/_tmp", output_dir).text, error))
        return false;
    for (bool is_first = true; !erased_lock(lock, output_dir, false, error); is_first = false) {
        if (!error_is_held_lock(error))
            return false;
        if (is_first)
            fprintf(stderr,
                    "waiting for an import, a replay, shipping or another erase to finish in %s\n",
                    output_dir);
        usleep(LOCK_PAUSE_US);
    }
    return true;
}

static bool ask_state(struct erase *erase, bool is_dry_run, struct error *error)
{
    const struct erase_job *job = erase->job;
    names_free(&erase->state.rejected_files);
    return erase_state(job->config, job->stream, &job->keys->names, is_dry_run, &erase->state,
                       error);
}

static bool has_no_obstacles(const struct erase_job *job, struct error *error)
{
    size_t count = job->obstacles.count;
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s\n", job->obstacles.items[i]);
    return count == 0 ||
           error_set(error, "%zu thing%s in the way", count, count == 1 ? " is" : "s are");
}

static bool look_everywhere(struct erase *erase, struct error *error)
{
    struct erase_job *job = erase->job;
    if (!ask_state(erase, true, error) ||
        !leftovers_check(job, erase->state.writer.text, &erase->dead_imports, error) ||
        !published_survey(&erase->published, error))
        return false;
    rejected_lines_check(job, &erase->state.rejected_files);
    return has_no_obstacles(job, error);
}

static bool erase_everywhere(struct erase *erase, struct error *error)
{
    struct erase_job *job = erase->job;
    if (!leftovers_remove(job, &erase->dead_imports, error))
        return false;
    if (!job->is_dry_run &&
        !(ask_state(erase, false, error) && published_survey(&erase->published, error) &&
          has_no_obstacles(job, error)))
        return false;
    return published_erase(&erase->published, error) &&
           rejected_lines_erase(job, &erase->state.rejected_files, error);
}

static void print_counts(const struct erase *erase)
{
    const struct erase_job *job = erase->job;
    const struct erase_totals *totals = &job->totals;
    FILE *to = job->report;
    fprintf(to, "%s:\n", job->is_dry_run ? "Would be erased" : "Erased");
    if (erase->state.has_counted)
        fprintf(to, "  open sessions    %" PRIu64 "\n", erase->state.sessions);
    else
        fputs("  open sessions    not counted\n", to);
    fprintf(to, "  records          %" PRIu64 " (%" PRIu64 " step%s)\n", totals->records,
            totals->steps, text_plural(totals->steps));
    if (totals->served > 0 || job->stream->live_steps > 0)
        fprintf(to, "  live snapshots   %" PRIu64 "\n", totals->served);
    fprintf(to, "  archived events  %" PRIu64 "\n", totals->archived);
    fprintf(to, "  rejected lines   %" PRIu64 "\n", totals->rejected);
    if (totals->mentions > 0)
        fprintf(to, "Lines that went because a key stood in their text: %" PRIu64 ".\n",
                totals->mentions);
    fprintf(to, "Files: %" PRIu64 " read, %" PRIu64 " %s. Keys: %zu given, %zu found in files.\n",
            totals->files_read, totals->files_changed, job->is_dry_run ? "to change" : "changed",
            job->keys->names.count, job->keys->found_count);
    if (job->is_dry_run)
        fputs("Nothing was changed. What is not yet published is not counted.\n", to);
}

static void warn_of_unfound(const struct erase_keys *keys)
{
    size_t count = keys->names.count;
    if (keys->found_count < count)
        fprintf(
            stderr,
            "warning: no file held %zu of the %zu keys, of which the first is number %zu. That is "
            "right for a key that is erased already, or had nothing published. Otherwise check "
            "its spelling: keys are compared byte for byte\n",
            count - keys->found_count, count, erase_keys_first_unfound(keys) + 1);
}

static void print_unreached(const struct erase_job *job)
{
    const struct config *config = job->config;
    FILE *to = job->report;
    fputs("Out of reach:\n"
          "  files that were shipped, moved or copied, and what was made from them\n"
          "  backups and snapshots of data_dir and output_dir, and the disk's freed blocks\n"
          "  the inputs of imports, and messages that seqd has printed about bad events\n",
          to);
    if (config->kafka.brokers)
        fprintf(to,
                "  the Kafka topic %s, until its retention has passed\n"
                "  other nodes' rejected lines and status pages: run this command on each node\n",
                config->kafka.topic);
    if (job->stream->access.source.topic)
        fprintf(
            to,
            "  the Kafka topic %s, which is the stream's source, until its retention has passed\n",
            job->stream->access.source.topic);
    for (size_t i = 0; i < job->unreached.count; i++)
        fprintf(to, "  %s\n", job->unreached.items[i]);
}

bool erase_run(struct erase_job *job, struct error *error)
{
    const char *output_dir = job->config->output_dir;
    struct erase erase = {.job = job};
    struct file lock = {0};
    published_init(&erase.published, job);
    bool done = check_output_dir(job, error) &&
                (job->is_dry_run ||
                 (take_lock(&lock, output_dir, error) && change_recover(output_dir, error))) &&
                look_everywhere(&erase, error);
    if (!done)
        error_prefix(error, "nothing was erased");
    else if (!erase_everywhere(&erase, error))
        done =
            !job->is_dry_run && error_prefix(error, "the erase is not finished, so run it again");
    if (done) {
        print_counts(&erase);
        print_unreached(job);
        fflush(job->report);
        warn_of_unfound(job->keys);
    }
    file_close(&lock);
    published_release(&erase.published);
    names_free(&erase.state.rejected_files);
    names_free(&erase.dead_imports);
    names_free(&job->obstacles);
    names_free(&job->unreached);
    return done;
}
