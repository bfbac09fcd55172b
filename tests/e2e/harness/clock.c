/* Preloaded into seqd, this moves its clock by the seconds that the link $CLOCK_SHIFT names. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*_Atomic real)(clockid_t, struct timespec *);
    if (!real)
        real = (int (*)(clockid_t, struct timespec *))dlsym(RTLD_NEXT, "clock_gettime");
    int result = real(clock, time);
    const char *link = clock == CLOCK_REALTIME ? getenv("CLOCK_SHIFT") : NULL;
    char seconds[32] = "";
    if (link && readlink(link, seconds, sizeof seconds - 1) > 0)
        time->tv_sec += strtoll(seconds, NULL, 10);
    return result;
}
