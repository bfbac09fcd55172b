/* The machine: what seqd sees through its seams (util/disk.h, util/random.h and util/log.h),
 * and the faults that strike there. One exists at a time.
 *
 * Any disk call may fail, come up short, or be the last that the process makes. After a crash every
 * call fails and changes nothing, so the code unwinds and frees its memory under the sanitizers'
 * eyes. Faults come in bursts, since the hard cases need a second one during the recovery. */
#pragma once

#include "util/clock.h"
#include "volume.h"

/* Each is "one in this many calls", or 0 for never. */
struct odds {
    uint64_t crash;
    uint64_t error;
    uint64_t shortfall;
};

struct machine {
    struct dice *dice;
    struct volume volume;
    uint64_t capacity_bytes;
    struct moment now;

    struct odds odds;
    bool is_calm; /* no faults, and nothing happens between calls */
    bool has_crashed;
    uint64_t burst_calls;  /* for this many more, faults are likelier */
    uint64_t outage_calls; /* this many more fail */

    /* An ambush: a folder's sync fails, and the next fault is a power loss this many calls on. */
    uint64_t ambush_calls;
    bool is_ambushed;
    uint64_t folder_syncs[128]; /* by the first letter of the latest name to change */

    /* What other threads and programs do just before a call. */
    void (*meanwhile)(void *context);
    void *context;

    struct inode *open[256];
};

void machine_init(struct machine *machine, struct dice *dice, struct odds odds);
void machine_release(struct machine *machine);

/* The time on the machine that exists. */
struct moment machine_clock(void);
void machine_pass_time(struct machine *machine, uint64_t us);
/* Once the process has ended, in whatever way: lets the next one start. An ambush overrules
 * `loses_power`. */
void machine_restart(struct machine *machine, bool loses_power);
