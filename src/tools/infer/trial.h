/* The trial: imports the sample under the printed config, to see whether the guess makes sense.
 *
 * The pieces that the sample kept go through import's own decoder, grouper and session builder.
 * All stays in memory, and the sequences are counted in place of being written. */
#pragma once

#include "tools/import/job.h"
#include "tools/infer/sampling.h"

struct trial {
    struct import_summary summary;
    struct error failure; /* why the import stopped; the message is empty if it did not */
    size_t longest_record;
    struct sampling *sampling;
    bool is_partial; /* it took only the start of the input */
};

/* `config` is the plan's, parsed. The sample must be of events. Each sequence is added to
 * `sampling`. */
void trial_run(struct trial *trial, const struct plan *plan, const struct config *config,
               struct sampling *sampling);
