/* A reader whose source is a file on the disk. */
#pragma once

#include "record/reader.h"

struct reader *reader_open(const char *path, struct error *error);
