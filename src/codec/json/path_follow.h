/* Follows a path (schema/path.h) through JSON text. Every setting that names a field is read so.
 *
 * It works on raw bytes (scan.h), so an event, an envelope, a CSV cell and what [base64] decodes
 * are all the same to it, and it checks only what it passes through. In each object the longest key
 * that spells the path's next steps is tried first, and a shorter one if that leads nowhere. Of two
 * equal keys the last wins. Null, and a value of another kind than the step needs, lead nowhere.
 *
 * The keys on the way to a value decide which step applies to it, so no value is entered twice: the
 * time is at most the text's size for each step. What is decoded or gathered goes into the arena.
 */
#pragma once

#include "schema/path.h"
#include "util/budget_arena.h"

enum path_outcome {
    PATH_ABSENT,
    PATH_FOUND,    /* `*found` is the value's JSON text; after [], a list with null for each gap */
    PATH_BROKEN,   /* `*found` is the rest of the JSON, from where it cannot be scanned */
    PATH_NOT_JSON, /* `*found` is the text that [json] or [base64] gave */
    PATH_NOT_BASE64, /* `*found` is the text that [base64] was given */
    PATH_NO_MEMORY,
};

/* Takes the steps from `step` on. `json` is one value, with no white space at either end. */
enum path_outcome path_follow(const struct field_path *path, size_t step, struct slice json,
                              struct budget_arena *arena, struct slice *found);
/* The same from a string, which has neither quotes nor escapes. Unless the step is [base64], the
 * string is taken to hold JSON. An empty one leads nowhere. */
enum path_outcome path_follow_text(const struct field_path *path, size_t step, struct slice text,
                                   struct budget_arena *arena, struct slice *found);

static inline bool path_step_decodes(const struct path_step *step)
{
    return step->kind == PATH_JSON || step->kind == PATH_BASE64;
}
