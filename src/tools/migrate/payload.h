/* Payloads (schema/feature.h) from and to the Features of any writer's records. Pure. */
#pragma once

#include "record/example.h"
#include "schema/feature.h"

typedef Tf__Feature__KindCase payload_kind;

payload_kind payload_kind_of(const struct feature *feature);
/* As in "int64_list". */
const char *payload_kind_name(payload_kind kind);

/* Adds `count` of the Feature's values, from its `first`. */
void payload_add(struct buffer *to, const Tf__Feature *feature, size_t first, size_t count);
/* Takes the first value off a payload that is not empty. */
struct slice payload_take(payload_kind kind, struct slice *payload);
size_t payload_count(payload_kind kind, struct slice payload);
/* Adds one value as a message shows it. */
void payload_print(struct buffer *to, payload_kind kind, struct slice value);

/* Adds a protobuf field, of this number, that holds the payload as a Feature. */
void payload_add_field(struct buffer *to, unsigned number, payload_kind kind, struct slice payload);
/* Adds the tag and length of a field whose `size` bytes will follow. */
void payload_add_head(struct buffer *to, unsigned number, size_t size);
