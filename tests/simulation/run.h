/* A run: one seed's turns of traffic and faults, then a calm ending, and then the verdict. */
#pragma once

#include <stdint.h>

/* Returns only if the promise was kept. */
void run_seed(uint64_t seed);
