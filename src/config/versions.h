/* Schema versions: whether a stream may follow its earlier selves. Pure.
 *
 * The rules keep two things true: one version means one set of features, and one reader can parse
 * the records of every version. Only parsed values are compared, so the order and spelling of a
 * config make no difference. */
#pragma once

#include "schema/stream.h"
#include "util/error.h"

/* `earlier` is in order of version, and may be empty. The message names the stream, the first
 * difference that is not allowed, and what to do. */
bool versions_check(const struct stream *stream, const struct stream *const *earlier, size_t count,
                    struct error *error);
