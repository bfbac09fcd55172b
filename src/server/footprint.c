#include "server/footprint.h"

#include <inttypes.h>

#include "backend/kafka/node_settings.h"
#include "record/encoder.h"
#include "server/cgroup.h"
#include "session/session_rules.h"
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
    for (size_t i = 0; i < count; i++) {
        const struct feature *feature = &features[i];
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

static uint64_t least_payload_bytes(const struct feature *feature)
{
    static const uint64_t value_bytes[] = {
        [FEATURE_INT64] = 1, [FEATURE_FLOAT] = sizeof(float), [FEATURE_STRING] = 2,
        [FEATURE_BYTES] = 2, [FEATURE_TIMESTAMP] = 8, /* from 1988 on */
    };
    return feature->is_ragged ? 0 : feature->width * value_bytes[feature->type];
}

/* What the sessions count for a step while its record is written, if all its values are short. */
static uint64_t least_step_bytes(const struct stream *stream)
{
    uint64_t bytes = session_rules_newest()->step_work_bytes;
    for (size_t i = 0; i < stream->step_count; i++) {
        size_t payload = least_payload_bytes(&stream->steps[i]);
        bytes += proto_field_size(proto_field_size(proto_field_size(payload)));
        /* Held values are filled into a copy of the step. */
        if (stream->held_count > 0 && stream->order_by)
            bytes += varint_size(payload) + payload;
    }
    return bytes;
}

bool footprint_check_window(const struct config *config, const struct stream *stream,
                            struct error *error)
{
    uint64_t partitions = config->kafka.brokers ? config->kafka.partitions : 1;
    uint64_t divisor = session_rules_newest()->record_divisor;
    uint64_t allowed_bytes = node_settings_memory_bytes(config, partitions) / divisor;
    uint64_t bytes = stream->window.steps * least_step_bytes(stream);
    /* A record of one step is written whatever its size. */
    return stream->window.steps <= 1 || bytes <= allowed_bytes ||
           error_set(error,
                     "streams.%s.window: a window takes at least %" PRIu64 "KiB, and a record may "
                     "take %" PRIu64 "KiB (1/%" PRIu64 " of %slimits.memory), so every step would "
                     "go to _incomplete; lower window.steps, or raise limits.memory to %" PRIu64
                     "MiB or more",
                     stream->name, (bytes + KIB - 1) / KIB, allowed_bytes / KIB, divisor,
                     partitions > 1 ? "a partition's share of " : "",
                     in_mib(bytes * divisor) * partitions);
}

void footprint_report(const struct config *config)
{
    struct error warning;
    if (!footprint_check_defaults(config, &warning))
        log_message(LEVEL_WARNING, "%s", warning.message);
    for (size_t i = 0; i < config->stream_count; i++)
        if (!footprint_check_window(config, config->streams[i], &warning))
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
