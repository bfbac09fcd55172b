/* A Column's values to one feature's payloads: what cell.h does for text, done for typed values.
 *
 * Numbers are checked against `min`, `max` and `missing` as numbers, without being printed. One
 * that fails is printed and handed to scalar_encode(), so that the message is the same as over
 * HTTP. */
#pragma once

#include "codec/proto/chunk.h"
#include "ingest/cell.h"

/* The values that a feature takes, in the form in which a Column holds them. */
struct proto_cell_rule {
    const struct feature *feature;
    unsigned kind;           /* the Column's field that holds such values */
    struct fast_scalar fast; /* for the scale and the bounds of integers */
    /* Rounded as the sender's values were: `max: 0.1` must take the float nearest to 0.1. */
    float float_min, float_max;
    enum float_role role;
    struct buffer missing; /* as int64, float or bytes, each after its size */
};

void proto_cell_rule_init(struct proto_cell_rule *rule, const struct feature *feature,
                          enum float_role role);
void proto_cell_rule_release(struct proto_cell_rule *rule);

/* Checks that the Column has values of the right kind, and as many as `cells` cells hold. */
bool proto_cell_check_column(const struct proto_cell_rule *rule, const struct chunk_column *column,
                             uint64_t cells, struct refusal *refusal);

/* Whether a checked Column's `last_run` is all its payloads, just as they are. */
bool proto_cell_is_verbatim(const struct proto_cell_rule *rule, const struct chunk_column *column);

/* Takes `count` values, and adds them to `cell` as one payload. */
enum cell_outcome proto_cell_encode(struct cell *cell, const struct proto_cell_rule *rule,
                                    struct chunk_values *values, size_t count);

/* Whether `missing` values can make the feature absent from a step. */
bool proto_cell_may_be_blank(const struct proto_cell_rule *rule);
/* Takes the `count` values of one cell, and returns whether `missing` lists them all. */
bool proto_cell_take_is_blank(const struct proto_cell_rule *rule, struct chunk_values *values,
                              size_t count);

/* Takes one value as JSON would have it. A number's text is put in `digits`. */
struct value proto_cell_take_as_text(struct chunk_values *values, struct number_text *digits);
/* Passes over `count` values. */
void proto_cell_drop(struct chunk_values *values, size_t count);
