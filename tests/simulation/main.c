/* The simulation: seqd's real log, sessions and output, on a simulated disk and clock.
 *
 *   scenario  what a seed settles in advance      process   the backend, on one thread
 *   machine   the seams, and their faults         witness   an uninterrupted replay of the log
 *   volume    names, cached and durable           consumer  reads files and takes them away
 *   content   bytes, cached and durable           model     the promise
 *   senders   requests, retries and answers       run       the turns, and the verdict
 *   catalog   manifests, indexes and splits       evidence  what the model goes by
 *   windows   the model's part for `window`       levels    its part for held values
 *   archive   its part for the archive            markers   days that are complete
 *   erasures  its part for erased keys        readers   live reads and snapshots
 *   live      its part for live reads */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"
#include "run.h"

/* This many seeds are sure to come across everything that the figures count. */
#define THOROUGH_SEEDS 100

static const char usage[] = "usage: simulation FIRST COUNT   run that many seeds\n"
                            "       simulation SEED          run one, and tell all that happens\n";

static bool parse_number(const char *text, uint64_t *number)
{
    char *end;
    *number = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end;
}

static void print_figures(uint64_t seeds)
{
    printf("%12" PRIu64 " seeds passed\n", seeds);
#define X(name)                                                                                    \
    printf("%12" PRIu64 " %s\n", figures.name, #name);                                             \
    EXPECT(figures.name > 0 || seeds < THOROUGH_SEEDS, "no seed came across any %s", #name);
    FIGURES(X)
#undef X
}

/* The seeds run in a child, so that the seed is named however it ends: by an assertion, a
 * sanitizer or a signal too. */
static int run_seeds(const char *program, uint64_t first, uint64_t count)
{
    volatile uint64_t *done =
        mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = done == MAP_FAILED ? -1 : fork();
    EXPECT(child >= 0, "cannot start a process for the seeds");
    if (child == 0) {
        for (; *done < count; ++*done)
            run_seed(first + *done);
        print_figures(count);
        return 0;
    }
    int status;
    if (waitpid(child, &status, 0) == child && status == 0)
        return 0;
    if (*done < count)
        fprintf(stderr, "seed %" PRIu64 " failed; to see its story, run: %s %" PRIu64 "\n",
                first + *done, program, first + *done);
    return 1;
}

int main(int count, char **arguments)
{
    uint64_t first;
    uint64_t seeds;
    if (count == 3 && parse_number(arguments[1], &first) && parse_number(arguments[2], &seeds))
        return run_seeds(arguments[0], first, seeds);
    if (count != 2 || !parse_number(arguments[1], &first)) {
        fputs(usage, stderr);
        return 2;
    }
    trace_turn_on();
    run_seed(first);
    print_figures(1);
    return 0;
}
