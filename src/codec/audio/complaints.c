#include "codec/audio/complaints.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "util/macros.h"

static _Thread_local bool is_catching, has_caught;

static ssize_t write_or_catch(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    if (is_catching) {
        has_caught = true;
        return (ssize_t)size;
    }
    size_t done = 0;
    while (done < size) {
        ssize_t written = write(STDERR_FILENO, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            break;
        done += (size_t)MAX(written, 0);
    }
    return (ssize_t)done;
}

__attribute__((constructor)) static void replace_stderr(void)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_or_catch});
    if (stream && setvbuf(stream, NULL, _IONBF, 0) == 0)
        stderr = stream;
}

bool complaints_catch(bool catches)
{
    bool was_catching = is_catching;
    is_catching = catches;
    return was_catching;
}

bool complaints_take(void)
{
    bool had_caught = has_caught;
    has_caught = false;
    return had_caught;
}
