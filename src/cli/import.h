/* What `seqd replay` shares with `seqd import`. */
#pragma once

#include "cli/cli.h"
#include "tools/import/job.h"

enum {
    FLAG_SKIP_BAD = FLAG_STREAM + 1,
    FLAG_DATE,
};

/* Completes the job from the flags that both have, runs it, and prints its summary. */
enum exit_status cli_import(const struct invocation *invocation, struct import_job job);
