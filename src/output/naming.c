#include "output/naming.h"

#include <inttypes.h>
#include <xxhash.h>

#include "output/days.h"
#include "output/temp_file.h"
#include "util/alloc.h"
#include "util/files.h"

/* The two hashes have different seeds, so that shard and split are independent. */
size_t naming_split(const struct output_rules *rules, struct slice key)
{
    size_t split = 0;
    if (rules->split_count > 0)
        for (uint64_t percentile = XXH64(key.data, key.size, 1) % 100;
             percentile >= rules->splits[split].percent; split++)
            percentile -= rules->splits[split].percent;
    return split;
}

struct destination naming_destination(const struct sequence *sequence)
{
    const struct output_rules *rules = &sequence->stream->output;
    struct slice key = sequence->key;
    return (struct destination){XXH64(key.data, key.size, 0) % rules->shards,
                                sequence->is_incomplete ? MAX(rules->split_count, 1)
                                                        : naming_split(rules, key)};
}

size_t naming_slot(const struct output_rules *rules, struct destination destination)
{
    return destination.split * rules->shards + destination.shard;
}

static struct path split_folder(const struct stream *stream, size_t split)
{
    return stream->output.split_count == 0
               ? path_format("%s", stream->name)
               : path_format("%s/%s", stream->name, stream->output.splits[split].name);
}

static char *stem_in(struct path folder, const struct stream *stream, uint64_t shard, int64_t day,
                     const char *node)
{
    return alloc_format("%s/%s/%s-%s-%" PRIu64 "-", folder.text, day_folder(day).text, stream->name,
                        node, shard);
}

char *naming_stem(const struct sequence *sequence, struct destination destination, int64_t day,
                  const char *node)
{
    const struct stream *stream = sequence->stream;
    struct path folder = sequence->is_incomplete ? path_format("_incomplete/%s", stream->name)
                                                 : split_folder(stream, destination.split);
    return stem_in(folder, stream, destination.shard, day, node);
}

char *naming_served_stem(const struct stream *stream, size_t split, int64_t day, const char *node)
{
    return stem_in(path_format(SERVED_FOLDER "/%s", split_folder(stream, split).text), stream, 0,
                   day, node);
}

char *naming_archive_stem(const struct stream *stream, int64_t day, const char *node)
{
    return alloc_format(ARCHIVE_FOLDER "/%s/%s/%s-%s-", stream->name, day_folder(day).text,
                        stream->name, node);
}
