#include "net/descriptors.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "util/log.h"

/* For admin and turned-away connections, the loops, the log and the rejected files. */
#define SPARE_DESCRIPTORS 256

/* The usual soft limit of 1,024 is there for programs that use select(). */
static uint64_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return UINT64_MAX;
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

static uint64_t files_per_partition(const struct config *config)
{
    uint64_t count = 0;
    for (size_t i = 0; i < config->stream_count; i++)
        count += output_rules_open_files(&config->streams[i]->output);
    return count;
}

/* The open files of the archive, and those of each split's snapshots. */
static uint64_t files_beside_shards(const struct config *config)
{
    uint64_t count = 0;
    for (size_t i = 0; i < config->stream_count; i++) {
        const struct stream *stream = config->streams[i];
        count += stream->archive;
        count += stream->live_steps > 0 ? MAX(stream->output.split_count, 1) : 0;
    }
    return count;
}

static bool check_shard_descriptors(uint64_t needed, struct error *error)
{
    uint64_t descriptors = raise_descriptor_limit();
    return needed <= descriptors / 4 ||
           error_set(error,
                     "the streams' shards need %" PRIu64
                     " open files, which is over a quarter of the limit of %" PRIu64
                     ": lower output.shards, or raise the limit with ulimit -n",
                     needed, descriptors);
}

bool descriptors_check(const struct config *config, struct error *error)
{
    return check_shard_descriptors(files_per_partition(config) * MAX(config->kafka.partitions, 1),
                                   error);
}

uint64_t descriptors_connections_max(const struct config *config, uint64_t partition_count)
{
    struct error error;
    uint64_t for_shards = files_per_partition(config) * partition_count;
    if (!check_shard_descriptors(for_shards, &error))
        log_message(LEVEL_WARNING, "with the topic's %" PRIu64 " partitions, %s", partition_count,
                    error.message);
    uint64_t descriptors = raise_descriptor_limit();
    uint64_t for_output = for_shards + files_beside_shards(config) * partition_count;
    uint64_t available = descriptors - MIN(SPARE_DESCRIPTORS + for_output, descriptors / 2);
    if (available >= config->limits.connections)
        return config->limits.connections;
    log_message(LEVEL_WARNING,
                "limits.connections: lowered to %" PRIu64 ", since only %" PRIu64
                " files may be open; raise that with ulimit -n",
                available, descriptors);
    return available;
}
