#include "backend/kafka/fingerprint.h"

#include <xxhash.h>

#include "util/block_file.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'f', 'p', 'r'}, 1};

uint64_t fingerprint_hash(struct slice message)
{
    return XXH3_64bits(message.data, message.size);
}

bool fingerprint_save(const struct fingerprint *fingerprint, const char *path, struct error *error)
{
    uint64_t numbers[] = {fingerprint->position, fingerprint->offset,
                          (uint64_t)fingerprint->time_ms, fingerprint->hash};
    return block_file_save(path, &format, numbers, COUNT_OF(numbers), error);
}

bool fingerprint_load(struct fingerprint *fingerprint, const char *path, struct error *error)
{
    uint64_t numbers[4];
    *fingerprint = (struct fingerprint){0};
    if (!block_file_load(path, &format, numbers, COUNT_OF(numbers), error))
        return error_is_missing_file(error);
    *fingerprint = (struct fingerprint){numbers[0], numbers[1], (int64_t)numbers[2], numbers[3]};
    return true;
}
