#include "backend/local/committer.h"

#include "entry/entry.h"
#include "session/session_rules.h"
#include "util/random.h"

void committer_release(struct committer *committer)
{
    wal_writer_close(committer->writer);
    buffer_free(&committer->tick);
    buffer_free(&committer->settings);
    buffer_free(&committer->rules);
    buffer_free(&committer->entries);
}

void committer_configure(struct committer *committer, const struct config *config)
{
    /* Random, so that session numbers do not repeat after data_dir was wiped or restored. */
    uint64_t first_session;
    random_fill(&first_session, sizeof first_session);
    committer->rules.size = committer->settings.size = 0;
    session_rules_add_entry(&committer->rules, config);
    entry_add_settings(&committer->settings, config->streams, config->stream_count,
                       config->limits.memory_bytes, first_session);
}

void committer_skip_time(struct committer *committer, struct moment now)
{
    committer->ticked_us = now.steady_us;
}

static void add_entry(struct committer *committer, const struct buffer *entry)
{
    struct slice slice = buffer_slice(entry);
    if (slice.size == 0)
        return;
    buffer_add(&committer->entries, &slice, sizeof slice);
    committer->version = MAX(committer->version, entry_version(slice));
}

static enum append_result append(struct committer *committer, const struct submission *first,
                                 const struct submission *end, struct moment now,
                                 struct error *error)
{
    uint64_t elapsed_ms = (now.steady_us - committer->ticked_us) / 1000;
    committer->tick.size = committer->entries.size = 0;
    committer->version = 0;
    entry_add_tick(&committer->tick, elapsed_ms, now.wall_us / 1000);
    add_entry(committer, &committer->tick);
    add_entry(committer, &committer->rules);
    add_entry(committer, &committer->settings);
    for (const struct submission *submission = first; submission != end;
         submission = submission->next)
        if (!submission->refusal)
            add_entry(committer, &submission->entry);

    enum append_result result = wal_writer_append(
        committer->writer, committer->version, (const struct slice *)committer->entries.data,
        committer->entries.size / sizeof(struct slice), error);
    if (result == APPEND_STORED) {
        committer->end = wal_writer_end(committer->writer);
        committer->ticked_us += elapsed_ms * 1000;
        buffer_free(&committer->settings);
        buffer_free(&committer->rules);
    }
    return result;
}

static bool is_erase(const struct submission *submission)
{
    return submission && !submission->refusal && entry_is_erase(buffer_slice(&submission->entry));
}

/* Writes the submissions from `first` up to `end` as one frame. */
static enum append_result write_frame(struct committer *committer, const struct submission *first,
                                      const struct submission *end, struct moment now,
                                      struct error *error)
{
    bool is_ready = is_erase(first) ? wal_writer_start_afresh(committer->writer, error)
                                    : wal_writer_repair(committer->writer, error);
    return is_ready ? append(committer, first, end, now, error) : APPEND_REFUSED;
}

bool committer_commit(struct committer *committer, struct submission *first, struct moment now,
                      struct error *error)
{
    static const enum outcome outcomes[] = {
        [APPEND_STORED] = OUTCOME_STORED,
        [APPEND_REFUSED] = OUTCOME_REFUSED,
        [APPEND_UNKNOWN] = OUTCOME_UNKNOWN,
    };
    enum append_result result = APPEND_STORED;
    do {
        struct submission *end = first ? first->next : NULL;
        while (end && !is_erase(end))
            end = end->next;
        result = result == APPEND_STORED ? write_frame(committer, first, end, now, error)
                                         : APPEND_REFUSED;
        for (; first != end; first = first->next) {
            first->outcome = first->refusal ? OUTCOME_REFUSED : outcomes[result];
            first->position = committer->end;
        }
    } while (first);
    return result == APPEND_STORED;
}
