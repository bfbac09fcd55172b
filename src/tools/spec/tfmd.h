/* schema.pbtxt: a reader schema as tensorflow_metadata.proto.v0.Schema, in protobuf's text format.
 *
 * It describes the records as they are stored, so a feature that some version lacks is optional,
 * and there are no defaults. With `window` it allows only that number of steps, so that a reader
 * that follows it refuses any other record. */
#pragma once

#include "tools/spec/reader_schema.h"

/* With `is_flat`, it describes tf.train.Example records instead. */
void tfmd_add_schema(struct buffer *to, const struct reader_schema *schema, bool is_flat);
