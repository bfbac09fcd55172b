#include "session/lookahead.h"

#define ENTRY_AHEAD_BYTES KIB
#define RAW_AHEAD_BYTES (8 * KIB)

static void prefetch_links_and_steps(const struct session *session)
{
    __builtin_prefetch(session->in_state.next, 1);
    __builtin_prefetch(session->in_state.previous, 1);
    if (!session->steps)
        return;
    __builtin_prefetch(session->steps + session->steps_size, 1);
    __builtin_prefetch(session->steps + session->steps_size + CACHE_LINE - 1, 1);
}

bool lookahead_fill(struct lookahead *ahead, const struct stream_state *stream_state,
                    struct cursor *entry)
{
    const struct table *table = &stream_state->table;
    size_t count = 0;
    const uint8_t *start = entry->at;
    struct cursor from = *entry; /* a copy can stay in registers */
    for (; count < LOOKAHEAD_EVENTS && cursor_left(&from) > 0; count++) {
        struct event *event = &ahead->events[count];
        __builtin_prefetch(from.at + ENTRY_AHEAD_BYTES);
        entry_take_event(&from, event);
        if (event->key.size > STREAM_KEY_MAX || event->step_count > event->steps.size)
            cursor_fail(&from);
        if (from.failed)
            break;
        ahead->hints[count].hash = table_hash(table, event->key);
        table_prefetch(table, ahead->hints[count].hash);
        if (event->id_count > 0)
            ids_prefetch(&stream_state->ids, event->ids);
    }
    *entry = from;

    /* The processor fetches ahead by itself only if the reads leave no holes, as raw events do. */
    if (count > 0 && ahead->events[0].raw.size > 0)
        slice_prefetch(slice_between(entry->at, entry->end),
                       MIN((size_t)(entry->at - start), RAW_AHEAD_BYTES));

    const struct session *likely[LOOKAHEAD_EVENTS];
    for (size_t i = 0; i < count; i++)
        if ((likely[i] = table_guess(table, &ahead->hints[i])))
            session_prefetch(likely[i]);
    for (size_t i = 0; i < count; i++)
        if (likely[i])
            prefetch_links_and_steps(likely[i]);
    ahead->count = count;
    return count > 0;
}
