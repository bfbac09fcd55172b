#include "tools/infer/trial.h"

#include <math.h>

#include "tools/import/file_decoder.h"
#include "util/clock.h"

/* A step has a cell for each feature, so sparse events grow. This bounds the cells of all steps. */
#define CELLS_MAX 64e6

static void count_sequence(void *context, const struct sequence *sequence)
{
    struct trial *trial = context;
    trial->summary.sessions += sequence->part == 0;
    trial->summary.steps += sequence->step_count;
    trial->summary.incomplete += sequence->is_incomplete;
    trial->longest_record = MAX(trial->longest_record, sequence->step_count);
    sampling_add(trial->sampling, sequence);
}

static void retire_stream(void *context, const struct stream *stream)
{
    (void)context;
    (void)stream;
}

/* Decodes the first `share` of each file's pieces. */
static bool decode_files(struct trial *trial, const struct sample *sample, double share,
                         struct file_decoder *decoder)
{
    bool ok = true;
    for (size_t i = 0; ok && i < sample->file; i++) {
        const struct input_copy *copy = &sample->copies[i];
        size_t count = (size_t)ceil(share * (double)input_copy_count(copy));
        ok = file_decoder_replay(decoder, copy, count, clock_wall_us(), &trial->failure);
    }
    return ok;
}

static void build_sessions(struct trial *trial, const struct file_decoder_settings *decoding)
{
    struct session_builder_settings settings = {
        .stream = decoding->job->stream,
        .memory_bytes = decoding->job->config->limits.memory_bytes,
        .sink = {count_sequence, retire_stream, .context = trial},
    };
    struct session_builder *builder =
        session_builder_open(&settings, decoding->sorting, &trial->failure);
    if (builder)
        grouper_finish(decoding->grouper, builder, &trial->summary.duplicates, &trial->failure);
    session_builder_close(builder);
}

void trial_run(struct trial *trial, const struct plan *plan, const struct config *config,
               struct sampling *sampling)
{
    const struct stream *stream = config->streams[0];
    double cells = (double)sample_row_count(plan->sample) * (double)stream->step_count;
    *trial = (struct trial){.is_partial = plan->sample->is_partial || cells > CELLS_MAX,
                            .sampling = sampling};
    struct import_job job = {.config = config,
                             .stream = stream,
                             .skips_bad = true,
                             .has_session_per_file = !plan->grouping.key};
    struct progress_meter meter;
    struct sort_settings sorting = {.meter = &meter, .memory_bytes = SIZE_MAX}; /* never spills */
    struct file_decoder_settings decoding = {.job = &job,
                                             .sorting = &sorting,
                                             .grouper = grouper_new(&job, &sorting, NULL),
                                             .summary = &trial->summary};
    struct file_decoder *decoder = file_decoder_new(decoding);
    progress_meter_start(&meter);
    if (decode_files(trial, plan->sample, MIN(1, CELLS_MAX / cells), decoder))
        build_sessions(trial, &decoding);
    progress_meter_stop(&meter);
    file_decoder_free(decoder);
    grouper_free(decoding.grouper);
}
