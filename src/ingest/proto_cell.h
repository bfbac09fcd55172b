/* A Column's values to one feature's payloads, by the rules that cell.h has for text.
 *
 * Values are judged as the numbers that they are. One that fails is printed and handed to
 * scalar_encode(), so that the message is the same as over HTTP. */
#pragma once

#include "codec/proto/batch.h"
#include "ingest/cell.h"

/* What a feature takes. */
struct chunk_rule {
    const struct feature *feature;
    unsigned kind;           /* the Column's field that holds such values */
    struct fast_scalar fast; /* for the scale and the bounds of integers */
    /* Rounded as the sender's values were: `max: 0.1` must take the float nearest to 0.1. */
    float float_min, float_max;
    struct buffer missing; /* as int64, float or bytes, each after its size */
};

void chunk_rule_init(struct chunk_rule *rule, const struct feature *feature);
void chunk_rule_release(struct chunk_rule *rule);

/* Checks that the Column has values of the right kind, and as many as `cells` cells hold. */
bool chunk_check_column(const struct chunk_rule *rule, const struct chunk_column *column,
                        uint64_t cells, struct refusal *refusal);

/* Whether a checked Column's `last_run` is all its payloads, just as they are. */
bool chunk_is_verbatim(const struct chunk_rule *rule, const struct chunk_column *column);

/* Takes `count` values, and makes `payload`, a scratch buffer (room.h), of them. */
enum cell_outcome chunk_encode_cell(const struct cell_setting *setting,
                                    const struct chunk_rule *rule, struct chunk_values *values,
                                    size_t count, struct buffer *payload);
