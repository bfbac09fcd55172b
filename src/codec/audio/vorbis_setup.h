/* Measures the tables that a Vorbis stream's setup header asks its decoder to build.
 *
 * A dozen bytes can describe a codebook of millions of entries, and there may be 256 books. So a
 * header of a few KiB can make libvorbis allocate gigabytes before it decodes one sample. Pure. */
#pragma once

#include "util/slice.h"

/* Gives a generous estimate. False if the header makes no sense. */
bool vorbis_setup_measure(struct slice packet, size_t *table_bytes);
