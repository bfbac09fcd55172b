/* An outline: what a reader returns for a stream's records, of whichever version. Pure.
 *
 * It has the features of the latest version and those that seqd adds; one that was removed is not
 * read. Each comes with the value for a record that lacks it: the newest default that it has had,
 * since a feature must have one when it is added, but may lose it later. */
#pragma once

#include "schema/payload.h"
#include "tools/spec/lineage.h"

struct outline_feature {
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

struct outline_section {
    struct outline_feature *features;
    size_t count;
};

struct outline {
    const struct lineage *lineage;
    struct outline_section context;
    struct outline_section steps;
};

/* The lineage must outlive the outline. */
struct outline outline_make(const struct lineage *lineage);
void outline_release(struct outline *outline);
