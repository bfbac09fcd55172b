/* Keys: each map of the config is declared once, as a table. Reading, defaults, ranges and the
 * message for an unknown key all come from it, so a new setting is a new row.
 *
 * Rows are read in the table's order, not the file's: a reader may rely on the rows above it.
 *
 * A stream's config is also stored, in the log and elsewhere, and every later release must be able
 * to read it. So a row has two functions. `read` refuses only what the later stages could not work
 * with, and must never become stricter. `check` refuses the user's mistakes, and is not run on a
 * stored config: every new refusal belongs there. */
#pragma once

#include "config/node.h"

struct key;

/* One key, as its reader sees it. */
struct setting {
    const struct key *key;
    struct node *node;
    void *field;
    const void *target; /* what `field` is a part of */
};

/* Tables of these end with a zeroed entry. */
struct key {
    const char *name;
    bool (*read)(struct setting setting, struct error *error);
    bool (*check)(struct setting setting, struct error *error); /* after `read`; may be NULL */
    size_t offset; /* of the field in the target; 0 gives the reader the whole target */

    /* If the key is absent, a `fallback` is added to the tree and read as if it had been written.
     * A printed tree thus keeps its meaning when a later release has other defaults. */
    const char *fallback;
    const char *required; /* an example value, if the key must be there */
    bool is_unlogged;     /* it acts before the log, and is never stored */
    bool is_optional;     /* of a section; any other is read as an empty one if it is absent */

    uint64_t least, most;       /* for a count, size or duration */
    const char *const *choices; /* ends with NULL */
    const char *const *aliases; /* another spelling of each choice; may be NULL */
    const struct key *section;
};

#define KEY_RANGE(from, to) .least = (from), .most = (to)

/* After a failure `target` is partly filled, and is freed as usual. */
bool keys_read(const struct key *keys, struct node *map, void *target, struct error *error);

/* Readers, and the type of their field. */
bool read_section(struct setting setting, struct error *error);  /* the target of `section` */
bool read_text(struct setting setting, struct error *error);     /* char *, not empty */
bool read_count(struct setting setting, struct error *error);    /* uint64_t */
bool read_size(struct setting setting, struct error *error);     /* uint64_t, bytes */
bool read_duration(struct setting setting, struct error *error); /* uint64_t, milliseconds */
bool read_choice(struct setting setting, struct error *error);   /* an enum, as in `choices` */
bool read_either(struct setting setting, struct error *error);   /* bool: the second choice */
bool read_boolean(struct setting setting, struct error *error);  /* bool */

/* For other readers. */

/* Takes a key with nothing after it for an empty map. */
bool keys_expect_map(struct node *node, const char *what, struct error *error);
/* The values of a list, or a lone value as a list of one. */
size_t keys_value_count(const struct node *node);
const struct node *keys_value(const struct node *node, size_t index);
/* Copies these values, which must be scalars. The caller frees them, after a failure too. */
bool keys_copy_values(const struct node *node, char ***texts, size_t *count, struct error *error);
