#include "util/random.h"

#include <errno.h>
#include <sys/random.h>

#include "util/macros.h"

void random_fill(void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = getrandom((char *)to + done, size - done, 0);
        assert(count > 0 || errno == EINTR);
        done += count > 0 ? (size_t)count : 0;
    }
}
