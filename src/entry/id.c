#include "entry/id.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct id id_of(struct slice scope, struct slice name)
{
    /* The scope's hash is not used as a seed, since XXH3 mixes one too weakly into short input. */
    XXH128_hash_t parts[] = {XXH3_128bits(scope.data, scope.size),
                             XXH3_128bits(name.data, name.size)};
    XXH128_hash_t hash = XXH3_128bits(parts, sizeof parts);
    struct id id;
    memcpy(u64_put(id.bytes, hash.low64), &hash.high64, sizeof id.bytes - 8);
    return id;
}
