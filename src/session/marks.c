#include "session/marks.h"

/* These are stored, so they must never change. A mark's kind is added to twice its position. */
#define MARK_REJECTED 0
#define MARK_STORED 1
#define MARK_FIRST (UINT64_C(1) << 63)
#define MARK_LAST (MARK_FIRST + 1)
/* A stretch stays within one block of so many positions, which bounds the search for its start. */
#define BLOCK_POSITIONS 1024

static struct id mark_of(const struct marks *marks, uint64_t position, uint64_t kind)
{
    uint64_t which[] = {2 * position + kind, marks->origin.serial};
    return id_of(slice_of(marks->origin.id, sizeof(struct id)),
                 slice_of(which, marks->origin.serial ? sizeof which : sizeof which[0]));
}

/* False if it was there already. */
static bool set_mark(struct marks *marks, uint64_t position, uint64_t kind)
{
    struct id mark = mark_of(marks, position, kind);
    return stream_state_remember(marks->state, &mark);
}

static bool has_mark(const struct marks *marks, uint64_t position, uint64_t kind)
{
    struct id mark = mark_of(marks, position, kind);
    return ids_contain(&marks->state->ids, &mark);
}

bool marks_finish(struct marks *marks)
{
    if (marks->count == 0)
        return false;
    if (marks->count == 1) {
        set_mark(marks, marks->first, MARK_REJECTED);
    } else {
        set_mark(marks, marks->first, MARK_FIRST);
        set_mark(marks, marks->first + marks->count - 1, MARK_LAST);
    }
    marks->count = 0;
    return true;
}

void marks_add_rejected(struct marks *marks, uint64_t position, bool has_rate)
{
    if (position != marks->first + marks->count || position % BLOCK_POSITIONS == 0)
        marks_finish(marks);
    if (marks->count++ == 0)
        marks->first = position;
    if (!has_rate || !marks->state->all->rules.marks_stretches)
        marks_finish(marks);
}

/* The positions since the last call are looked at too, since a stretch may begin or end at an event
 * that is rejected again, or that has gone to another partition. */
static bool is_in_stretch(struct marks *marks, uint64_t position)
{
    uint64_t block_start = position - position % BLOCK_POSITIONS;
    if (marks->next <= block_start) {
        marks->next = block_start;
        marks->is_in_stretch = false;
    }
    bool is_inside = false;
    for (uint64_t left = position + 1 - MIN(marks->next, position + 1); left > 0; left--) {
        is_inside = marks->is_in_stretch || has_mark(marks, marks->next, MARK_FIRST);
        marks->is_in_stretch = is_inside && !has_mark(marks, marks->next, MARK_LAST);
        marks->next++;
    }
    return is_inside;
}

bool marks_claim(struct marks *marks, uint64_t position)
{
    bool was_rejected =
        (marks->state->all->rules.marks_stretches && is_in_stretch(marks, position)) ||
        has_mark(marks, position, MARK_REJECTED);
    return was_rejected && set_mark(marks, position, MARK_STORED);
}
