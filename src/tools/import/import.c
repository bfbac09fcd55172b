#include "tools/import/import.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

#include "output/meta.h"
#include "output/output.h"
#include "tools/import/day_sorter.h"
#include "tools/import/erase_wait.h"
#include "tools/import/file_decoder.h"
#include "tools/import/replay_reader.h"
#include "tools/import/workspace.h"
#include "tools/input/input_paths.h"
#include "util/quota.h"

/* Each sorter gets limits.memory divided by this. Three work at once, and the open session and its
 * record need memory too. Sorting by day and archiving each add one. */
#define SORTER_DIVISOR 8
#define FURTHER_SORTER_DIVISOR 2
#define MMAP_THRESHOLD_BYTES (512 * KIB)

struct import {
    const struct import_job *job;
    struct import_summary *summary;
    struct names paths;
    struct progress_meter meter;
    struct erase_wait locks;
    struct workspace workspace;
    struct sort_settings sorting;
    struct bad_rows bad_rows;
    struct grouper *grouper;
    struct archiver *archiver; /* or NULL */
    struct day_sorter *by_day; /* or NULL, if all sequences have the same day */
    struct output *output;

    XXH128_hash_t identity; /* a hash of everything that decides the records */
    int64_t newest_us;
};

/* Inputs */

/* A wrong path is reported before anything is made or waited for. */
static bool check_operands(const struct import_job *job, struct error *error)
{
    struct stat status;
    for (size_t i = 0; i < job->operand_count; i++)
        if (!input_paths_stat(job->operands[i], &status, error))
            return false;
    return true;
}

static bool find_inputs(struct import *import, struct error *error)
{
    const struct import_job *job = import->job;
    for (size_t i = 0; i < job->operand_count; i++)
        if (!(job->is_replay ? input_paths_add_lines(&import->paths, job->operands[i],
                                                     job->stream->name, error)
                             : input_paths_add(&import->paths, &job->operands[i], error)))
            return false;
    if (import->paths.count == 0)
        return error_set(error, "%s holds no files to replay", job->operands[0]);
    return input_paths_drop_repeats(&import->paths, error);
}

/* The inputs' total size, or 0 if a pipe is among them. */
static uint64_t measure_inputs(const struct names *paths)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < paths->count; i++) {
        struct stat status;
        struct error left_to_reading;
        if (!input_paths_stat(paths->items[i], &status, &left_to_reading) ||
            !S_ISREG(status.st_mode))
            return 0;
        bytes += (uint64_t)status.st_size;
    }
    return bytes;
}

static int64_t time_of_input(const struct import_job *job, const struct stat *status)
{
    if (S_ISREG(status->st_mode))
        return MAX(status->st_mtim.tv_sec, 0) * 1000000 + status->st_mtim.tv_nsec / 1000;
    return job->has_date ? job->date_us : clock_wall_us();
}

/* The identity names the published files, so what goes into it must never change. */

static void add_to_identity(struct import *import, struct slice bytes)
{
    XXH128_hash_t parts[] = {import->identity, XXH3_128bits(bytes.data, bytes.size)};
    import->identity = XXH3_128bits(parts, sizeof parts);
}

/* --skip-bad is left out, because an import that succeeds without it gives the same records with
 * it. The files' times are left out too, or a fresh copy of the input would be imported a second
 * time. */
static void add_job_to_identity(struct import *import)
{
    const struct import_job *job = import->job;
    add_to_identity(import, slice_of_text(job->stream->source));
    add_to_identity(import, slice_of(&job->has_session_per_file, sizeof(bool)));
    add_to_identity(import, slice_of_text(job->name_fields ? job->name_fields : ""));
    add_to_identity(import, slice_of(&job->date_us, job->has_date ? sizeof job->date_us : 0));
    if (job->dates_by_event)
        add_to_identity(import, slice_of_text("event"));
    if (job->stream->archive)
        add_to_identity(import, slice_of_text("archive"));
}

static bool read_input(struct import *import, struct file_decoder *decoder, const char *path,
                       struct error *error)
{
    struct stat status;
    if (!input_paths_stat(path, &status, error))
        return false;
    int64_t time_us = time_of_input(import->job, &status);
    XXH128_hash_t hash;
    if (!file_decoder_read(decoder, path, time_us, &hash, error))
        return false;
    add_to_identity(import, slice_of(&hash, sizeof hash));
    import->newest_us = MAX(import->newest_us, time_us);
    import->summary->input_files++;
    return true;
}

static bool read_events(struct import *import, struct file_decoder_settings settings,
                        struct error *error)
{
    struct file_decoder *decoder = file_decoder_new(settings);
    bool ok = true;
    for (size_t i = 0; ok && i < import->paths.count; i++)
        ok = read_input(import, decoder, import->paths.items[i], error);
    file_decoder_free(decoder);
    return ok;
}

static bool read_lines(struct import *import, struct file_decoder_settings settings,
                       struct error *error)
{
    XXH128_hash_t hash;
    if (!replay_read(settings, &import->paths, &hash, error))
        return false;
    add_to_identity(import, slice_of_text("replay"));
    add_to_identity(import, slice_of(&hash, sizeof hash));
    import->summary->reads_own_archive = import->locks.reads_own_archive;
    return true;
}

/* If every row is bad, the config is wrong, and that must not look like success. */
static bool check_any_is_good(const struct import_job *job, const struct import_summary *summary,
                              struct error *error)
{
    if (summary->events > 0 || summary->bad + summary->unusable == 0)
        return true;
    *error = summary->bad > 0 ? summary->first_bad : summary->first_unusable;
    if (!job->is_replay)
        return error_append(error, " (no row is good, so nothing was imported)");
    return error_append(
        error, " (nothing was replayed: %" PRIu64 " still rejected, %" PRIu64 " of no use)",
        summary->bad, summary->unusable);
}

static bool read_inputs(struct import *import, struct error *error)
{
    struct file_decoder_settings settings = {import->job, &import->sorting, import->grouper,
                                             &import->bad_rows, import->summary};
    progress_meter_begin_stage(&import->meter, "reading", measure_inputs(&import->paths));
    add_job_to_identity(import);
    return (import->job->is_replay ? read_lines : read_events)(import, settings, error) &&
           check_any_is_good(import->job, import->summary, error);
}

/* Output */

static void write_sequence(void *context, const struct sequence *sequence)
{
    output_add(((struct import *)context)->output, sequence);
}

static void take_sequence(void *context, const struct sequence *sequence)
{
    struct import *import = context;
    struct import_summary *summary = import->summary;
    summary->sessions += sequence->part == 0;
    summary->records++;
    summary->steps += sequence->step_count - sequence->overlap;
    summary->incomplete += sequence->is_incomplete;
    summary->windows += sequence->closed_by == CLOSED_BY_WINDOW;
    summary->lacking_windows += sequence->closed_by == CLOSED_BY_WINDOW && sequence->is_incomplete;
    if (import->by_day)
        day_sorter_add(import->by_day, sequence);
    else
        write_sequence(import, sequence);
}

static void take_stats(struct import_summary *summary, const struct stream *stream,
                       struct session_stats stats)
{
    summary->cut_for_memory =
        stream_has_window(stream) ? stats.recent.cut_runs : stats.recent.closed[CLOSED_BY_MEMORY];
    summary->unwindowed_steps = stats.recent.unwindowed_steps;
    summary->late_steps = stats.recent.late_steps;
    summary->late_values = stats.recent.late_values;
    summary->breaks = stats.recent.runs.breaks;
    summary->least_break = stats.recent.runs.least_break;
}

static void retire_stream(void *context, const struct stream *stream)
{
    output_retire(((struct import *)context)->output, stream);
}

static bool save_bad_rows(struct import *import, const char *run, struct error *error)
{
    const struct import_job *job = import->job;
    if (import->summary->bad == 0)
        return true;
    import->summary->bad_path =
        path_format("%s/rejected/%s/%s-%s.ndjson", job->config->data_dir, job->stream->name,
                    job->is_replay ? "replay" : "import", run);
    return bad_rows_save(&import->bad_rows, import->summary->bad_path.text, error);
}

static bool write_records(struct import *import, const char *run, struct error *error)
{
    const struct import_job *job = import->job;
    struct session_builder_settings settings = {
        .stream = job->stream,
        .memory_bytes = job->config->limits.memory_bytes,
        .first_session = import->identity.low64 >> 2,
        .wall_ms = (job->has_date ? job->date_us : import->newest_us) / 1000,
        .dates_by_arrival = job->is_replay && !job->has_date,
        .dates_by_event = job->dates_by_event,
        .sink = {take_sequence, retire_stream, .context = import},
    };
    struct session_builder *builder = session_builder_open(&settings, &import->sorting, error);
    bool ok =
        builder && grouper_finish(import->grouper, builder, &import->summary->duplicates, error) &&
        (!import->by_day || day_sorter_drain(import->by_day, write_sequence, import, error)) &&
        (!import->archiver ||
         archiver_write(import->archiver, import->output, &import->summary->archived, error));
    if (ok) {
        take_stats(import->summary, settings.stream, session_builder_stats(builder));
        output_seal(import->output, true);
    }
    ok = ok && progress_meter_advance(&import->meter, 0, error) &&
         save_bad_rows(import, run, error) && output_commit(import->output, error);
    output_close(import->output);
    session_builder_close(builder);
    return ok;
}

static bool publish_once(struct import *import, struct error *error)
{
    const struct config *config = import->job->config;
    const char *stream = import->job->stream->name;
    struct import_summary *summary = import->summary;
    char run[25];
    snprintf(run, sizeof run, "%016" PRIx64 "%08" PRIx32, import->identity.high64,
             (uint32_t)import->identity.low64);
    struct output_place place = {
        .output_dir = config->output_dir,
        .writer = import->workspace.writer,
        .node = config->node ? config->node : "import",
        .buffer_bytes = quota_for_output(config->limits.memory_bytes),
        .run = run,
    };
    summary->manifest = path_format(
        "%s/%s", config->output_dir,
        meta_manifest_path(FILE_RECORDS, stream, path_format("%s-%s", place.node, run).text).text);
    if (!output_has_run(&place, stream, &summary->is_repeat, error))
        return false;
    if (summary->is_repeat)
        return true;
    struct metrics *metrics = metrics_new();
    import->output = output_open(&place, 0, clock_now(), metrics, error);
    bool ok = import->output && write_records(import, run, error);
    summary->published_files = metrics_of_stream(metrics, stream)->files_published;
    metrics_free(metrics);
    return ok;
}

static void make_sorters(struct import *import)
{
    const struct import_job *job = import->job;
    bool sorts_by_day = job->dates_by_event || (job->is_replay && !job->has_date);
    size_t divisor =
        SORTER_DIVISOR + FURTHER_SORTER_DIVISOR * (size_t)(sorts_by_day + job->stream->archive);
    import->sorting = (struct sort_settings){
        .meter = &import->meter, .memory_bytes = job->config->limits.memory_bytes / divisor};
    if (sorts_by_day)
        import->by_day = day_sorter_new(&import->sorting);
    if (job->stream->archive)
        import->archiver = archiver_new(job, &import->sorting);
    import->grouper = grouper_new(job, &import->sorting, import->archiver);
}

bool import_run(const struct import_job *job, struct import_summary *summary, struct error *error)
{
    /* Without a fixed threshold glibc keeps what one stage frees, and the resident size becomes the
     * sum of all stages. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    *summary = (struct import_summary){0};
    struct import import = {.job = job, .summary = summary};
    make_sorters(&import);
    progress_meter_start(&import.meter);
    bool ok = check_operands(job, error) &&
              erase_wait_begin(&import.locks, job, &import.meter, error) &&
              find_inputs(&import, error) &&
              workspace_open(&import.workspace, job->config->output_dir, error);
    import.sorting.scratch_folder = import.bad_rows.scratch_folder = import.workspace.folder.path;
    ok = ok && read_inputs(&import, error) && publish_once(&import, error);
    grouper_free(import.grouper);
    archiver_free(import.archiver);
    day_sorter_free(import.by_day);
    bad_rows_release(&import.bad_rows);
    workspace_close(&import.workspace);
    erase_wait_end(&import.locks);
    names_free(&import.paths);
    progress_meter_stop(&import.meter);
    return ok;
}
