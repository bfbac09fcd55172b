#include "source/http/audio_job.h"

#include <inttypes.h>

#include "net/connection_job.h"
#include "source/http/event_request.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"

struct audio_job {
    struct connection_job job;
    struct audio_progress progress;
    struct reservation reservation;
    struct buffer body;
    struct audio_request notes;
    struct audio_input input;
    struct audio_samples samples;
};

/* On the pool's thread */

static bool advance(struct audio_progress *progress, const uint8_t *at, struct error *error)
{
    (void)at;
    return connection_job_is_wanted(&CONTAINER_OF(progress, struct audio_job, progress)->job) ||
           error_set(error, "stopped");
}

static void run(struct connection_job *job)
{
    struct audio_job *audio = CONTAINER_OF(job, struct audio_job, job);
    if (connection_job_is_wanted(job))
        audio_file_decode(&audio->input, &audio->samples);
}

/* On the loop */

static void free_job(struct audio_job *audio)
{
    budget_buffer_free(&audio->reservation, &audio->samples.floats);
    budget_buffer_free(&audio->reservation, &audio->body);
    reservation_give(&audio->reservation, sizeof *audio);
    assert(audio->reservation.held == 0);
    free(audio);
}

/* The log's entry is a copy of the samples, for which the connection pays. Neither reservation
 * could tell alone that the two will never fit together, so the job's is tried first. */
static bool has_memory(struct audio_job *audio, const struct stream *stream)
{
    const struct audio_samples *samples = &audio->samples;
    /* For the archive, the file is made base64 and then copied into the entry. */
    bool is_archived = stream->archive && samples->status != AUDIO_REFUSED;
    size_t size = samples->floats.size + (is_archived ? audio->body.size * 8 / 3 : 0);
    if ((samples->status == AUDIO_REFUSED && samples->refusal.is_out_of_memory) ||
        !reservation_take(&audio->reservation, size))
        return false;
    reservation_give(&audio->reservation, size);
    return true;
}

static void fail_unwanted(struct exchange *exchange)
{
    if (exchange->connection.worker->is_stopping)
        exchange_fail(exchange, 503, "the server is stopping");
    else if (connection_is_open(&exchange->connection))
        exchange_fail(exchange, 503,
                      "the file was not decoded within limits.request_time (%" PRIu64 "ms)",
                      exchange->decoders->config->limits.request_time_ms);
}

static void fail_too_long(struct exchange *exchange)
{
    exchange_fail(exchange, 413,
                  "the file is too long: as 16-bit PCM it must fit in limits.body (%" PRIu64
                  " bytes)%s; send shorter files",
                  exchange->decoders->config->limits.body_bytes,
                  exchange->events.stream_decoders->stream->audio.converts
                      ? " once converted, and in 16 times that before"
                      : "");
}
static_assert(AUDIO_SHRINK_MAX == 16, "the message names it");

static void finish(struct connection_job *job)
{
    struct audio_job *audio = CONTAINER_OF(job, struct audio_job, job);
    struct exchange *exchange = CONTAINER_OF(job->connection, struct exchange, connection);
    bool is_wanted = connection_job_is_wanted(job);
    bool is_too_long = audio->samples.status == AUDIO_TOO_LONG;
    if (is_wanted && !is_too_long && has_memory(audio, exchange->events.stream_decoders->stream)) {
        event_request_submit(exchange, audio->input.bytes, BODY_AUDIO, &audio->notes);
        free_job(audio);
        return;
    }
    /* The memory goes back before the reply, or the sender's next request may find it still taken.
     */
    exchange->connection.reservation.never_fits = audio->reservation.never_fits;
    free_job(audio);
    if (!is_wanted)
        fail_unwanted(exchange);
    else if (is_too_long)
        fail_too_long(exchange);
    else
        exchange_fail_memory(exchange);
}

void audio_job_start(struct exchange *exchange, struct slice body, enum audio_kind kind,
                     const struct audio_request *notes)
{
    /* While the connection still pays for the body, it is the one to know whether a copy can fit.
     */
    struct reservation *payer = &exchange->connection.reservation;
    struct buffer copy = {0};
    if (!budget_buffer_add(payer, &copy, body, 0) ||
        !reservation_take(payer, sizeof(struct audio_job))) {
        budget_buffer_free(payer, &copy);
        exchange_fail_memory(exchange);
        return;
    }
    struct audio_job *audio = alloc_bytes(sizeof *audio);
    *audio = (struct audio_job){
        .job = {.run = run, .finish = finish},
        .progress.advance = advance,
        .reservation = reservation_split(payer, copy.capacity + sizeof *audio),
        .body = copy,
        .notes = *notes,
        .input.bytes = buffer_slice(&copy),
        .input.kind = kind,
        .input.audio = &exchange->events.stream_decoders->stream->audio,
        .input.samples_max =
            MAX(exchange->decoders->config->limits.body_bytes / sizeof(int16_t), 1),
        .input.reservation = &audio->reservation,
        .input.progress = &audio->progress,
    };
    audio->notes.decoded = &audio->samples;
    connection_job_start(&audio->job, &exchange->connection);
}
