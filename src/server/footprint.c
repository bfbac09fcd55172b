#include "server/footprint.h"

#include <inttypes.h>

#include "server/cgroup.h"
#include "util/log.h"

/* Defaults are held whole: by the first config and the latest two, by the history while a reload
 * is checked, and by the sessions of each partition. */
#define DEFAULT_COPIES 4

static uint64_t in_mib(uint64_t bytes)
{
    return (bytes + MIB - 1) / MIB;
}

struct defaults {
    uint64_t bytes;
    const struct feature *largest;
    const struct stream *stream; /* of the largest */
};

static void add_defaults(struct defaults *sum, const struct stream *stream,
                         const struct feature *features, size_t count)
{
    for (const struct feature *feature = features; feature < features + count; feature++) {
        sum->bytes += feature->default_payload.size;
        if (!sum->largest || feature->default_payload.size > sum->largest->default_payload.size) {
            sum->largest = feature;
            sum->stream = stream;
        }
    }
}

bool footprint_check_defaults(const struct config *config, struct error *error)
{
    struct defaults sum = {0};
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        add_defaults(&sum, stream, stream->steps, stream->step_count);
        add_defaults(&sum, stream, stream->context, stream->context_count);
    }
    uint64_t held_bytes = sum.bytes * (DEFAULT_COPIES + MAX(config->kafka.partitions, 1));
    /* The budgets leave an eighth of the limit unused below the bound on resident size. */
    return !sum.largest || held_bytes <= config->limits.memory_bytes / 8 ||
           error_set(error,
                     "streams.%s: the default of %s is the largest of %" PRIu64
                     "MiB of defaults, which may take resident size past 1.5 times limits.memory; "
                     "use a smaller shape, or raise limits.memory to %" PRIu64 "MiB",
                     sum.stream->name, sum.largest->name, in_mib(sum.bytes),
                     in_mib(8 * held_bytes));
}

void footprint_report(const struct config *config)
{
    struct error warning;
    if (!footprint_check_defaults(config, &warning))
        log_message(LEVEL_WARNING, "%s", warning.message);
    uint64_t bound_bytes = config->limits.memory_bytes + config->limits.memory_bytes / 2;
    uint64_t allowed_bytes = cgroup_memory_limit_bytes();
    if (allowed_bytes < bound_bytes)
        log_message(LEVEL_WARNING,
                    "limits.memory: seqd may use %" PRIu64 "MiB, but its cgroup allows %" PRIu64
                    "MiB, so the kernel may kill it; lower limits.memory to %" PRIu64
                    "MiB, or raise the cgroup's limit",
                    in_mib(bound_bytes), allowed_bytes / MIB, allowed_bytes / MIB * 2 / 3);
}
