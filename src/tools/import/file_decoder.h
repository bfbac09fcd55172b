/* The intake: reads each input file through the server's decoders. Good events go to be gathered; a
 * bad one is a failure that names file, line and field, or is set aside if the job says so. */
#pragma once

#include <xxhash.h>

#include "tools/import/aside.h"
#include "tools/import/gather.h"
#include "tools/import/import.h"

/* All of these must outlive the intake. It counts what it reads in `summary`. */
struct intake_setting {
    const struct import_job *job;
    const struct sort_place *place;
    struct gather *gather;
    struct aside *aside;
    struct import_summary *summary;
};

struct intake;

struct intake *intake_new(struct intake_setting setting);
void intake_free(struct intake *intake);

/* `*hash` stands for the content, and for the stem where that is used. */
bool intake_read(struct intake *intake, const char *path, int64_t received_us, XXH128_hash_t *hash,
                 struct error *error);
