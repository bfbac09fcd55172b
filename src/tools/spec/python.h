/* Python readers: a module that needs nothing of seqd's, for users to keep with their model.
 *
 * The code is the same for every stream. It lives in this folder as ordinary Python, which the
 * linters check and the build embeds. Only the table between its `fmt: off` and `fmt: on` lines is
 * written here, and users' text gets there only as escaped literals. */
#pragma once

#include "tools/spec/reader_schema.h"

extern const char python_tf_reader[];
extern const char python_torch_reader[];

/* Adds the module `reader`, one of the above, to `to`. */
void python_add_reader(struct buffer *to, const char *reader, const struct reader_schema *schema,
                       bool reads_flat);
