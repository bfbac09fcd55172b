/* A reader schema: the features that a generated reader returns for a stream's records, of any
 * version. The Python readers and schema.pbtxt are both printed from it.
 *
 * It has the features of the latest version and those that seqd adds; a removed feature is not
 * read. Each comes with the value for a record that lacks it. That is the newest default that it
 * has had, since a feature must have one when it is added, but may lose it later. */
#pragma once

#include "schema/payload.h"
#include "tools/spec/history.h"

struct reader_feature {
    char *name; /* letters, digits and _, so it needs no escaping */
    enum list_kind kind;
    size_t rank;
    int64_t shape[FEATURE_RANK_MAX];
    size_t width; /* the product of the fixed dimensions */
    struct buffer default_payload;
    bool has_default;
    bool is_ragged;
    bool is_in_every_version;
};

struct reader_section {
    struct reader_feature *features;
    size_t count;
};

struct reader_schema {
    const struct history *history;
    struct reader_section context;
    struct reader_section steps;
};

/* The history must outlive the schema. */
struct reader_schema reader_schema_make(const struct history *history);
void reader_schema_release(struct reader_schema *schema);
