#include "tools/erase/published.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/erase/day_sums.h"
#include "tools/erase/manifest_edit.h"
#include "tools/erase/stream_files.h"
#include "tools/input/progress_meter.h"
#include "tools/inspect/manifests.h"
#include "util/alloc.h"

/* How long a manifest may take to follow a file that has just appeared. */
#define MANIFEST_TRIES 20
#define MANIFEST_PAUSE_US 100000

struct surveyed_file {
    uint64_t size;
    struct sieve_counts counts;
    struct reader_totals totals;
    char *manifest; /* within output_dir; NULL if none lists it, or it holds no key */
};

struct file_survey {
    struct erase_job *job;
    struct manifests manifests;
    unsigned manifest_tries;
    bool has_pending_change;
};

void published_init(struct published *published, struct erase_job *job)
{
    *published = (struct published){job, .files.item_size = sizeof(struct surveyed_file)};
}

void published_release(struct published *published)
{
    for (size_t i = 0; i < published->files.count; i++)
        free(((struct surveyed_file *)intern_table_item(&published->files, i))->manifest);
    intern_table_release(&published->files);
}

static struct path name_of(const struct published *published, size_t number)
{
    return path_format("%.*s", SLICE_PRINTF(intern_table_key(&published->files, number)));
}

static struct path full_path(const struct erase_job *job, const char *within)
{
    return path_format("%s/%s", job->config->output_dir, within);
}

static enum content content_of(const char *name)
{
    if (fnmatch("*.ndjson", name, 0) == 0 || fnmatch("*.ndjson.*", name, 0) == 0)
        return CONTENT_ARCHIVE;
    return file_kind_of(name + stream_files_root_size(name)) == FILE_SERVED ? CONTENT_SERVED
                                                                            : CONTENT_RECORDS;
}

static struct path meta_path(const struct erase_job *job, const char *name, const char *rest)
{
    return path_format("%.*s_meta/%s/%s", stream_files_root_size(name), name, job->stream->name,
                       rest);
}

/* The survey */

static void refuse_manifest(void *job, const struct error *error)
{
    erase_job_refuse(job, "%s. Mend that manifest, or move it out of output_dir", error->message);
}

static const struct listing *find_listing(struct file_survey *survey, const char *name)
{
    struct path path = full_path(survey->job, name);
    bool is_ever_listed = file_kind_of(name) != FILE_UNLISTED, has_manifests;
    const struct listing *listing;
    while (!(listing = manifests_find(&survey->manifests, path.text, &has_manifests)) &&
           is_ever_listed && survey->manifest_tries > 0) {
        survey->manifest_tries--;
        usleep(MANIFEST_PAUSE_US);
        manifests_release(&survey->manifests);
    }
    return listing;
}

/* A new line in the manifest would hide that the file was not as listed. */
static void check_listing(struct file_survey *survey, const char *name, struct surveyed_file *file)
{
    struct erase_job *job = survey->job;
    const struct manifests *manifests = &survey->manifests;
    const struct listing *listing = find_listing(survey, name);
    if (!listing)
        return;
    struct path rest = path_format("%s/%s", strrchr(manifests->folder.text, '/') + 1,
                                   manifests->names.items[listing->manifest]);
    file->manifest = alloc_text(meta_path(job, name, rest.text).text);
    erase_job_check_replaceable(job, full_path(job, file->manifest).text);
    if ((listing->bytes != file->totals.bytes || listing->crc32c != file->totals.crc) &&
        !survey->has_pending_change)
        erase_job_refuse(job,
                         "%s is not as its manifest lists it (see `seqd verify`). Restore it or "
                         "delete it; to accept it as it is, remove its line from %s",
                         full_path(job, name).text, full_path(job, file->manifest).text);
}

static bool share_file_system(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) < 0 || stat(other, &b) < 0 || a.st_dev == b.st_dev;
}

static void survey_file(struct file_survey *survey, const char *name, struct surveyed_file *file)
{
    struct erase_job *job = survey->job;
    struct path path = full_path(job, name);
    struct sieve sieve;
    struct error error;
    if (!sieve_count(&sieve, path.text, content_of(name), job->keys, &error)) {
        if (error_is_missing_file(&error))
            erase_job_note_unreached(job, "%s, which was moved away meanwhile", path.text);
        else if (error.kind == ERROR_SYSTEM || error.kind == ERROR_VERSION)
            erase_job_refuse(job, "%s", error.message);
        else
            erase_job_refuse(
                job,
                "%s. The file is damaged or not this stream's, so a key in it could be "
                "missed: restore it, delete it, or move it out of output_dir",
                error.message);
        return;
    }
    job->totals.files_read++;
    file->counts = sieve.counts;
    file->totals = sieve.totals;
    if (file->counts.erased == 0)
        return;
    erase_job_check_replaceable(job, path.text);
    if (sieve.format == COMPRESSED_ZLIB)
        erase_job_refuse(job,
                         "%s holds a key, and is in zlib, which seqd does not write: decompress it",
                         path.text);
    if (!share_file_system(path_parent(path.text).text, full_path(job, "_tmp").text))
        erase_job_refuse(job,
                         "%s holds a key, and is on another file system than _tmp, so no rename "
                         "can replace it: move it back",
                         path.text);
    if (!day_sums_check(job->config->output_dir, job->stream->name, name, &error))
        erase_job_refuse(job, "%s%s", error.message,
                         error.kind == ERROR_DAMAGE ? ". Restore it or delete it" : "");
    check_listing(survey, name, file);
}

/* A writer that had published a file but not yet its manifest, or was killed just then, has done so
 * since the last survey. */
static void find_late_listings(struct published *published, struct file_survey *survey)
{
    for (size_t i = 0; i < published->surveyed_count; i++) {
        struct surveyed_file *file = intern_table_item(&published->files, i);
        if (file->counts.erased > 0 && !file->manifest)
            check_listing(survey, name_of(published, i).text, file);
    }
}

static void note_file(void *context, const char *name, uint64_t size)
{
    struct published *published = context;
    ((struct surveyed_file *)intern_table_add(&published->files, slice_of_text(name)))->size = size;
}

bool published_survey(struct published *published, struct error *error)
{
    struct erase_job *job = published->job;
    struct file_survey survey = {job, .manifests = {.complain = refuse_manifest, .context = job}};
    if (!change_is_pending(job->config->output_dir, &survey.has_pending_change, error) ||
        !stream_files_visit(job, note_file, published, error))
        return false;
    find_late_listings(published, &survey);
    survey.manifest_tries = published->has_surveyed ? MANIFEST_TRIES : 0;
    published->has_surveyed = true;
    uint64_t bytes = 0;
    for (size_t i = published->surveyed_count; i < published->files.count; i++)
        bytes += ((struct surveyed_file *)intern_table_item(&published->files, i))->size;
    struct progress_meter meter;
    progress_meter_start(&meter);
    progress_meter_begin_stage(&meter, "reading", bytes);
    bool done = true;
    while (done && published->surveyed_count < published->files.count) {
        size_t number = published->surveyed_count++;
        struct surveyed_file *file = intern_table_item(&published->files, number);
        survey_file(&survey, name_of(published, number).text, file);
        done =
            progress_meter_advance(&meter, file->size, error) || error_set(error, "it was stopped");
    }
    progress_meter_stop(&meter);
    manifests_release(&survey.manifests);
    return done;
}

/* Changing one file */

struct file_change {
    struct erase_job *job;
    const char *name;
    const struct surveyed_file *file;
    struct change change;
    struct rewrite rewrite;
    struct buffer manifest;
    struct slice line; /* within `manifest`; empty if there is none to correct */
};

static bool load_manifest(struct file_change *state, struct error *error)
{
    if (!state->file->manifest)
        return true;
    if (!file_load(full_path(state->job, state->file->manifest).text, &state->manifest, error))
        return error_is_missing_file(error);
    state->line = manifest_find_line(buffer_slice(&state->manifest),
                                     state->name + stream_files_root_size(state->name));
    state->rewrite.has_times = manifest_read_times(state->line, &state->rewrite.times);
    return true;
}

static bool stage_file_and_index(struct file_change *state, struct error *error)
{
    struct erase_job *job = state->job;
    struct rewrite *rewrite = &state->rewrite;
    enum change_action action = state->file->counts.kept > 0 ? CHANGE_REPLACE : CHANGE_REMOVE;
    struct path index = meta_path(
        job, state->name,
        path_format("index/%s.idx", strrchr(full_path(job, state->name).text, '/') + 1).text);
    struct path from = full_path(job, state->name), index_from = full_path(job, index.text),
                index_to;
    /* An index goes by its file's name alone, and only the stream's own folder has them. */
    bool has_index =
        file_kind_of(state->name + stream_files_root_size(state->name)) == FILE_RECORDS;
    if (has_index && !file_exists(index_from.text, &has_index, error))
        return false;
    struct path to = change_add(&state->change, action, state->name);
    if (has_index)
        index_to = change_add(&state->change, action, index.text);
    if (action == CHANGE_REMOVE) {
        rewrite->counts = state->file->counts;
        return true;
    }
    struct rewrite_paths paths = {from.text, to.text, has_index ? index_from.text : NULL,
                                  has_index ? index_to.text : NULL};
    return rewrite_file(rewrite, &paths, job->keys, error);
}

/* An emptied manifest stays: an import's tells that the import need not be done again. */
static bool stage_manifest(struct file_change *state, struct error *error)
{
    if (state->line.size == 0)
        return true;
    struct slice old = buffer_slice(&state->manifest);
    struct buffer text = {0};
    buffer_add_slice(&text, slice_between(old.data, state->line.data));
    if (state->rewrite.counts.kept > 0)
        manifest_correct_line(&text, state->line, &state->rewrite);
    buffer_add_slice(&text,
                     slice_between(state->line.data + state->line.size, old.data + old.size));
    bool done =
        change_add_content(&state->change, state->file->manifest, buffer_slice(&text), error);
    buffer_free(&text);
    return done;
}

static bool erase_from_file(struct erase_job *job, const char *name,
                            const struct surveyed_file *file, struct error *error)
{
    const struct feature *order_by = job->stream->order_by;
    struct file_change state = {
        job, name, file, .change.output_dir = job->config->output_dir,
        .rewrite = {.content = content_of(name), .order_by = order_by ? order_by->name : NULL}};
    const struct sieve_counts *counts = &state.rewrite.counts;
    bool done =
        load_manifest(&state, error) && stage_file_and_index(&state, error) &&
        stage_manifest(&state, error) &&
        day_sums_add(&state.change, job->stream->name, name,
                     (struct file_counts){counts->kept == 0, counts->erased, counts->erased_steps},
                     error) &&
        change_commit(&state.change, error);
    buffer_free(&state.manifest);
    if (done)
        erase_job_count(job, full_path(job, name).text, content_of(name), counts);
    return done;
}

/* The user may move files away at any time, and that is the one failure after which it goes on. */
static bool recover_from_failure(struct erase_job *job, const char *name, struct error *error)
{
    struct error ignored;
    struct path path = full_path(job, name);
    bool exists = true;
    if (change_recover(job->config->output_dir, &ignored) && error_is_missing_file(error) &&
        file_exists(path.text, &exists, &ignored) && !exists) {
        erase_job_note_unreached(job, "%s, which was moved away meanwhile", path.text);
        return true;
    }
    error_prefix(error, "cannot erase from %s", path.text);
    if (error_is_full_disk(error))
        error_append(error, "; an erase needs room for a copy of one file at a time");
    return false;
}

bool published_erase(struct published *published, struct error *error)
{
    struct erase_job *job = published->job;
    for (size_t i = 0; i < published->files.count; i++) {
        const struct surveyed_file *file = intern_table_item(&published->files, i);
        if (file->counts.erased == 0)
            continue;
        struct path name = name_of(published, i);
        if (job->is_dry_run)
            erase_job_count(job, full_path(job, name.text).text, content_of(name.text),
                            &file->counts);
        else if (!erase_from_file(job, name.text, file, error) &&
                 !recover_from_failure(job, name.text, error))
            return false;
    }
    return job->is_dry_run || day_sums_catch_up(job->config->output_dir, job->stream->name, error);
}
