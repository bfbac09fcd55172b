/* Unpredictable bytes from the kernel. A test may link a seeded version instead. */
#pragma once

#include <stddef.h>

void random_fill(void *to, size_t size);
