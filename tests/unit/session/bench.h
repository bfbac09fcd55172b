/* A test bench for the sessions: entries go in by short calls, and sequences come out as text.
 *
 * The stream has one context feature and one step feature, both int64. A sequence reads
 * `key/part:label[steps]reason`, with a `!` after an incomplete one. */
#pragma once

#include <inttypes.h>

#include "config/load.h"
#include "entry/entry.h"
#include "schema/row.h"
#include "session/sessions.h"
#include "support/unit.h"

#define NONE (-1)
#define SCHEMA "session_key: k\ncontext: {label: int64}\nsteps: {t: int64}\n"

struct bench {
    struct sessions *sessions;
    struct stream *stream;
    struct buffer entry;
    struct buffer seen;
};

static inline void bench_take(void *context, const struct sequence *sequence)
{
    struct buffer *seen = &((struct bench *)context)->seen;
    buffer_format(seen, "%s%.*s/%" PRIu64 ":", seen->size ? " " : "", SLICE_PRINTF(sequence->key),
                  sequence->part);
    const uint8_t *at = sequence->context.data;
    struct slice label = row_take_context_cell(&at, at + sequence->context.size);
    if (label.data)
        buffer_format(seen, "%" PRIu64, varint_take(&label.data));
    buffer_add_text(seen, "[");
    for (size_t i = 0; i < sequence->step_count; i++) {
        at = sequence->steps[i];
        for (size_t feature = 0; feature < sequence->stream->step_count; feature++) {
            const uint8_t *value = row_take_cell(&at).data;
            buffer_format(seen, "%s%" PRIu64, feature ? "+" : i ? "," : "", varint_take(&value));
        }
    }
    buffer_format(seen, "]%s%s", close_reason_name(sequence->closed_by),
                  sequence->is_incomplete ? "!" : "");
}

static inline void bench_retire(void *context, const struct stream *stream)
{
    (void)context, (void)stream;
}

static inline void bench_apply(struct bench *bench)
{
    struct error error;
    ck_assert_msg(sessions_apply(bench->sessions, buffer_slice(&bench->entry), &error), "%s",
                  error.message);
    bench->entry.size = 0;
}

static inline void bench_configure(struct bench *bench, const char *yaml, uint64_t memory_bytes)
{
    struct error error;
    if (bench->stream)
        stream_free(bench->stream);
    else
        bench->sessions = sessions_new((struct sink){bench_take, bench_retire, .context = bench});
    bench->stream = config_parse_stream(slice_of_text("s"), slice_of_text(yaml), &error);
    ck_assert_msg(bench->stream, "%s", error.message);
    entry_add_settings(&bench->entry, &bench->stream, 1, memory_bytes, 1000);
    bench_apply(bench);
}

static inline void bench_release(struct bench *bench)
{
    sessions_free(bench->sessions);
    stream_free(bench->stream);
    buffer_free(&bench->entry);
    buffer_free(&bench->seen);
}

/* Adds an event to the batch that has been begun. `event` brings whatever else it needs. */
static inline void bench_add(struct bench *bench, const char *key, int64_t label, int64_t step,
                             struct event event)
{
    uint8_t context[1 + VARINT_MAX] = {(uint8_t)(varint_size((uint64_t)label) + 1)};
    uint8_t steps[1 + VARINT_MAX] = {(uint8_t)varint_size((uint64_t)step)};
    event.key = slice_of_text(key);
    event.context = slice_between(context, varint_put(context + 1, (uint64_t)label));
    event.context.size *= label != NONE;
    event.steps = slice_between(steps, varint_put(steps + 1, (uint64_t)step));
    event.step_count = step != NONE;
    entry_add_event(&bench->entry, &event);
}

static inline void bench_send(struct bench *bench, const char *key, int64_t label, int64_t step,
                              bool ends)
{
    entry_begin_batch(&bench->entry, bench->stream, (struct origin){0});
    bench_add(bench, key, label, step, (struct event){.ends = ends});
    bench_apply(bench);
}

static inline void bench_tick(struct bench *bench, uint64_t elapsed_ms)
{
    entry_add_tick(&bench->entry, elapsed_ms, 0);
    bench_apply(bench);
}

static inline void bench_flush(struct bench *bench)
{
    entry_add_flush(&bench->entry, true);
    bench_apply(bench);
}

/* Checks what has closed since the last check. */
#define ASSERT_CLOSED(bench, expected)                                                             \
    do {                                                                                           \
        ck_assert_str_eq(buffer_text(&(bench)->seen), expected);                                   \
        (bench)->seen.size = 0;                                                                    \
    } while (0)
