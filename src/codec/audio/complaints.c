#include "codec/audio/complaints.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "util/macros.h"

static _Thread_local bool is_listening, has_heard;

static ssize_t write_or_catch(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    if (is_listening) {
        has_heard = true;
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

void complaints_begin(void)
{
    is_listening = true;
    has_heard = false;
}

bool complaints_end(void)
{
    is_listening = false;
    return has_heard;
}
