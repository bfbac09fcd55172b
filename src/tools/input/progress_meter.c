#include "tools/input/progress_meter.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/clock.h"

#define BAR_WIDTH 30
#define REDRAW_US 100000
#define CLEAR_LINE "\r\033[K"

void progress_meter_start(struct progress_meter *meter)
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
    *meter = (struct progress_meter){.signals = signalfd(-1, &held, SFD_CLOEXEC),
                                     .draws = isatty(STDERR_FILENO)};
    sigprocmask(SIG_BLOCK, meter->signals >= 0 ? &held : NULL, &meter->old_mask);
}

void progress_meter_stop(struct progress_meter *meter)
{
    if (meter->drawn_us > 0)
        fputs(CLEAR_LINE, stderr);
    if (meter->signals >= 0)
        close(meter->signals);
    sigprocmask(SIG_SETMASK, &meter->old_mask, NULL);
}

static void draw(struct progress_meter *meter)
{
    static const char full[BAR_WIDTH + 1] = "##############################";
    meter->drawn_us = clock_steady_us();
    if (meter->total == 0) {
        fprintf(stderr, CLEAR_LINE "%s %.1f MiB", meter->stage, (double)meter->done / MIB);
        return;
    }
    int percent = (int)(MIN(meter->done, meter->total) * 100 / meter->total);
    fprintf(stderr, CLEAR_LINE "%s [%-*.*s] %3d%%", meter->stage, BAR_WIDTH,
            percent * BAR_WIDTH / 100, full, percent);
}

void progress_meter_begin_stage(struct progress_meter *meter, const char *name, uint64_t total)
{
    meter->stage = name;
    meter->done = 0;
    meter->total = total;
    if (meter->draws)
        draw(meter);
}

/* poll() ignores a negative descriptor. */
static bool wait_for(const struct progress_meter *meter, int descriptor, int timeout_ms,
                     struct error *error)
{
    struct pollfd wanted[] = {{meter->signals, POLLIN, 0}, {descriptor, POLLIN, 0}};
    while (poll(wanted, COUNT_OF(wanted), timeout_ms) < 0)
        if (errno != EINTR)
            return error_system(error, errno, "cannot wait for input");
    return !wanted[0].revents || error_system(error, EINTR, "the import was stopped");
}

bool progress_meter_advance(struct progress_meter *meter, uint64_t amount, struct error *error)
{
    meter->done += amount;
    if (meter->draws && meter->stage && clock_steady_us() >= meter->drawn_us + REDRAW_US)
        draw(meter);
    return wait_for(meter, -1, 0, error);
}

bool progress_meter_sleep(struct progress_meter *meter, int duration_ms, struct error *error)
{
    return wait_for(meter, -1, duration_ms, error);
}

bool progress_meter_wait(struct progress_meter *meter, int descriptor, struct error *error)
{
    return wait_for(meter, descriptor, -1, error);
}
