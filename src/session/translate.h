/* Translation: converts rows from one schema version to another.
 *
 * Features are matched by name. A step gets the default of a feature that was added, and loses
 * the value of one that was removed. A lacking cell (schema/row.h) stays so where the new version
 * can fill it, and else becomes the default. */
#pragma once

#include "schema/stream.h"

struct translation {
    const struct stream *from;
    const struct stream *to;
    bool is_identity;
    /* The caller sets this for steps that have yet to reach their session. They lack a held
     * feature that was added, since its default would count as a value that they brought. */
    bool is_for_batch;
    bool is_lossy;    /* values would be dropped or no longer held, or one would be missing */
    bool lacks_value; /* a new feature has no default; only if a version was skipped */
    /* By how much the defaults make a step grow, in a row and in a record. */
    size_t added_bytes;
    size_t added_record_bytes;

    size_t *sources;     /* for each context and then step feature of `to`: its index in `from` */
    struct slice *cells; /* scratch */
};

void translation_init(struct translation *translation, const struct stream *from,
                      const struct stream *to);
void translation_release(struct translation *translation);

/* These add to `to`. */
void translate_context(struct translation *translation, struct slice context, struct buffer *to);
/* Returns the end of the step that it read. It adds nothing for a row that only sets held values,
 * if the new version has no place for them. */
const uint8_t *translate_step(struct translation *translation, const uint8_t *step,
                              struct buffer *to);
