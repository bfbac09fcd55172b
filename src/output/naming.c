#include "output/naming.h"

#include <inttypes.h>
#include <xxhash.h>

#include "output/days.h"
#include "output/temp_file.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/files.h"

/* The two hashes have different seeds, so that shard and split are independent. */
struct destination naming_destination(const struct sequence *sequence)
{
    const struct output_rules *rules = &sequence->stream->output;
    struct slice key = sequence->key;
    struct destination destination = {XXH64(key.data, key.size, 0) % rules->shards, 0};
    if (sequence->is_incomplete) {
        destination.split = MAX(rules->split_count, 1);
    } else if (rules->split_count > 0) {
        uint64_t percentile = XXH64(key.data, key.size, 1) % 100;
        while (percentile >= rules->splits[destination.split].percent)
            percentile -= rules->splits[destination.split++].percent;
    }
    return destination;
}

size_t naming_slot(const struct output_rules *rules, struct destination destination)
{
    return destination.split * rules->shards + destination.shard;
}

char *naming_stem(const struct sequence *sequence, struct destination destination, int64_t day,
                  const char *node)
{
    const struct stream *stream = sequence->stream;
    struct path folder =
        sequence->is_incomplete ? path_format("_incomplete/%s", stream->name)
        : stream->output.split_count == 0
            ? path_format("%s", stream->name)
            : path_format("%s/%s", stream->name, stream->output.splits[destination.split].name);
    return alloc_format("%s/dt=%.10s/%s-%s-%" PRIu64 "-", folder.text,
                        clock_format(day * DAY_MS).text, stream->name, node, destination.shard);
}

char *naming_archive_stem(const struct stream *stream, int64_t day, const char *node)
{
    return alloc_format(ARCHIVE_FOLDER "/%s/dt=%.10s/%s-%s-", stream->name,
                        clock_format(day * DAY_MS).text, stream->name, node);
}
