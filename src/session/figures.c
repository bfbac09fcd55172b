#include "session/figures.h"

#include "session/emit.h"
#include "session/lifecycle.h"
#include "session/memory.h"

/* Ids need no punctual tick: the one before the next batch expires them in time. */
static uint64_t ids_wait_ms(const struct stream_state *state)
{
    bool has_any = ids_count(&state->ids) > 0 || state->producers.count > 0;
    return has_any ? MAX(state->stream->dedupe_window_ms, 1000) : UINT64_MAX;
}

/* The bytes and files are those that the output would have to take if every session ended now. */
static struct stream_figures figures_of(const struct stream_state *state)
{
    const struct stream *stream = state->stream;
    uint64_t cuts = emit_cuts_max(state);
    uint64_t records = state->table.count + state->further_records + cuts;
    size_t padded = stream->audio.feature ? stream->audio.feature->width * sizeof(float) : 0;
    uint64_t served_files = state->live_steps > 0 ? MAX(stream->output.split_count, 1) : 0;
    return (struct stream_figures){
        .bytes = state->record_bytes + records * (state->overhead_bytes + padded) +
                 cuts * (STREAM_KEY_MAX + state->largest_context_bytes),
        .files = MIN(records, output_rules_open_files(&stream->output)) +
                 records / stream->output.rotate.max_records + served_files,
        .ranked[RANK_DUE_MS] = lifecycle_due_ms(state),
        .ranked[RANK_IDS_DUE_MS] = memory_ids_due_ms(state),
        .ranked[RANK_IDS_WAIT_MS] = ids_wait_ms(state),
        .ranked[RANK_CONTEXT_BYTES] = state->largest_context_bytes,
        .ranked[RANK_GROWTH_BYTES] = state->largest_growth_bytes,
        .ranked[RANK_GAPS] = state->most_gaps,
    };
}

void figures_refresh_touched(struct sessions *all)
{
    for (struct overview_row *row; (row = overview_next_touched(&all->overview, NULL));) {
        struct stream_figures figures = figures_of(all->streams[row->number]);
        overview_set(&all->overview, row, &figures);
    }
}

void figures_refresh_all(struct sessions *all)
{
    for (size_t i = 0; i < all->stream_count; i++)
        stream_state_touch(all->streams[i]);
    figures_refresh_touched(all);
}
