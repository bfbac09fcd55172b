#include "session/erase.h"

#include "session/windows.h"
#include "util/intern_table.h"

static void drop(struct stream_state *state, struct session *session)
{
    windows_abandon_runs(state, session);
    stream_state_remove(state, session);
    state->stats.recent.erased++;
}

/* A hash does not lead to its key, so every session's key is hashed and looked up. */
void erase_sessions(struct stream_state *state, struct erase_entry erase)
{
    struct intern_table hashes = {.item_size = 1};
    for (size_t i = 0; i < erase.count; i++)
        intern_table_add(&hashes, slice_of(&erase.hashes[i], sizeof(struct id)));
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        const struct link *head = &state->by_phase[phase];
        for (struct link *link = head->next; link != head;) {
            struct session *session = CONTAINER_OF(link, struct session, in_state);
            link = link->next;
            struct id hash = erased_key_hash(erase.stream, session_key(session));
            if (intern_table_find(&hashes, slice_of(&hash, sizeof hash)))
                drop(state, session);
        }
    }
    intern_table_release(&hashes);
}
