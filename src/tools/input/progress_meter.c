#include "tools/input/watch.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/clock.h"

#define BAR_WIDTH 30
#define REDRAW_US 100000
#define CLEAR_LINE "\r\033[K"

void watch_start(struct watch *watch)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction action;
        /* A signal that is ignored, as under nohup, would be delivered if it were blocked. */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, numbers[i]);
    }
    *watch =
        (struct watch){.signals = signalfd(-1, &held, SFD_CLOEXEC), .draws = isatty(STDERR_FILENO)};
    sigprocmask(SIG_BLOCK, watch->signals >= 0 ? &held : NULL, &watch->old_mask);
}

void watch_stop(struct watch *watch)
{
    if (watch->drawn_us > 0)
        fputs(CLEAR_LINE, stderr);
    if (watch->signals >= 0)
        close(watch->signals);
    sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
}

static void draw(struct watch *watch)
{
    static const char full[BAR_WIDTH + 1] = "##############################";
    watch->drawn_us = clock_steady_us();
    if (watch->total == 0) {
        fprintf(stderr, CLEAR_LINE "%s %.1f MiB", watch->stage, (double)watch->done / MIB);
        return;
    }
    int percent = (int)(MIN(watch->done, watch->total) * 100 / watch->total);
    fprintf(stderr, CLEAR_LINE "%s [%-*.*s] %3d%%", watch->stage, BAR_WIDTH,
            percent * BAR_WIDTH / 100, full, percent);
}

void watch_begin_stage(struct watch *watch, const char *name, uint64_t total)
{
    watch->stage = name;
    watch->done = 0;
    watch->total = total;
    if (watch->draws)
        draw(watch);
}

/* poll() passes over a negative descriptor. */
static bool wait_for(const struct watch *watch, int descriptor, int timeout_ms, struct error *error)
{
    struct pollfd wanted[] = {{watch->signals, POLLIN, 0}, {descriptor, POLLIN, 0}};
    while (poll(wanted, COUNT_OF(wanted), timeout_ms) < 0)
        if (errno != EINTR)
            return error_system(error, errno, "cannot wait for input");
    return !wanted[0].revents || error_system(error, EINTR, "the import was stopped");
}

bool watch_advance(struct watch *watch, uint64_t amount, struct error *error)
{
    watch->done += amount;
    if (watch->draws && watch->stage && clock_steady_us() >= watch->drawn_us + REDRAW_US)
        draw(watch);
    return wait_for(watch, -1, 0, error);
}

bool watch_wait(struct watch *watch, int descriptor, struct error *error)
{
    return wait_for(watch, descriptor, -1, error);
}
