/* The keys to erase, each as a session has it: text, or an int64 key's shortest decimal.
 *
 * A key that is misread would be left in place while the command reports success. So a line of a
 * keys file that could be read in two ways is an error. No message quotes a key. */
#pragma once

#include "schema/stream.h"
#include "util/files.h"
#include "util/intern_table.h"

struct erase_keys {
    const struct feature *feature;
    struct names names;        /* each key once */
    struct intern_table table; /* for each key, whether a file held it */
    size_t found_count;
    uint16_t sizes[STREAM_KEY_MAX]; /* the sizes that occur */
    size_t size_count;
};

void erase_keys_init(struct erase_keys *keys, const struct stream *stream);
void erase_keys_release(struct erase_keys *keys);

bool erase_keys_add(struct erase_keys *keys, struct slice text, struct error *error);
/* Adds a key for each line that is not blank. `path` may be "-", for standard input. */
bool erase_keys_load(struct erase_keys *keys, const char *path, struct error *error);

/* Whether this is one of the keys, which then counts as found. */
bool erase_keys_find(struct erase_keys *keys, struct slice text);
/* The index in `names` of the first key that was not found, or their count. */
size_t erase_keys_first_unfound(const struct erase_keys *keys);
