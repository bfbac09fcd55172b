/* Paths: the syntax of every setting that names a field, such as `items[0].id`.
 *
 * A path is a key, and then further steps. Any run of steps that starts with a key may also be the
 * spelling of one literal key, which wins; codec/json/path_follow.h does that search.
 *
 * Columns have names such as `Accel [m/s2]` and `Temp[C]`, so brackets that hold no step are part
 * of their key, unless they look like a slip in a path. A name that does not parse is still read as
 * a literal key: only `seqd check` refuses it. Pure; nothing is allocated. */
#pragma once

#include "util/error.h"
#include "util/slice.h"

#define PATH_STEPS_MAX 32

enum path_step_kind {
    PATH_KEY,    /* name, or .name */
    PATH_INDEX,  /* [0] */
    PATH_ALL,    /* [] */
    PATH_EQUAL,  /* [key=value] */
    PATH_PREFIX, /* [key^=value] */
    PATH_JSON,   /* [json] */
    PATH_BASE64, /* [base64] */
};

struct path_step {
    enum path_step_kind kind;
    uint32_t index;
    struct slice text; /* as written: with its brackets, but without a dot before it */
    struct slice key;  /* of PATH_EQUAL and PATH_PREFIX, as is `value` */
    struct slice value;
};

/* It points into the text that it was parsed from. */
struct field_path {
    size_t count;
    struct path_step steps[PATH_STEPS_MAX];
};

/* If the text is malformed, `error` says why, and the path is one key: the whole text. */
bool path_parse(struct slice text, struct field_path *path, struct error *error);

/* The key that a name spells as a whole: the name itself, or what is quoted in `["a[b"]`. */
struct slice path_literal(struct slice text);

/* The steps from `first` up to `end`, spelt as one key. */
static inline struct slice path_span(const struct field_path *path, size_t first, size_t end)
{
    struct slice last = path->steps[end - 1].text;
    return slice_between(path->steps[first].text.data, last.data + last.size);
}

size_t path_count_steps(const struct field_path *path, enum path_step_kind kind);

static inline bool path_has_brackets(const struct field_path *path)
{
    return path_count_steps(path, PATH_KEY) < path->count;
}
