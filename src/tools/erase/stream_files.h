/* Finds every published file of one stream:
 *
 *   <stream>/...                  its records
 *   _<anything>/<stream>/...      _incomplete, the archive, and any later folder of that form
 *   _salvaged/<time>/...          the same again
 *
 * Unlike a reader, it skips no name, since a file that readers overlook may still hold a key. */
#pragma once

#include "tools/erase/job.h"

typedef void stream_files_visitor(void *context, const char *file, uint64_t size);

/* Visits the files that are not empty, by their paths within output_dir. Tells the job of anything
 * at the top of output_dir that is not seqd's. */
bool stream_files_visit(struct erase_job *job, stream_files_visitor *visit, void *context,
                        struct error *error);

/* How much of such a path is the folder that has its _meta: 0, except under _salvaged. */
int stream_files_root_size(const char *file);
