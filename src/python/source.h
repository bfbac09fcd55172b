/* A reader whose source is a Python file object, so that whatever fsspec opens can be read. */
#pragma once

#include <Python.h>

#include "record/reader.h"

/* Call it, and reader_close(), with the GIL held. The reader takes the GIL for each chunk that it
 * reads. If Python raises an exception then, the reader fails and the exception stays set. */
struct reader *source_open(PyObject *file, const char *name, struct error *error);
