#include "util/random.h"

#include <uv.h>

#include "util/macros.h"

void random_fill(void *to, size_t size)
{
    int result = uv_random(NULL, NULL, to, size, 0, NULL);
    assert(result == 0);
}
