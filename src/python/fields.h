/* Converts between an Arrow field and seqd._features.Feature, which is a tuple of a name, whether
 * it is a step feature, a type, a shape and a default. The GIL must be held. Each function raises
 * an exception when it fails. */
#pragma once

#include <Python.h>

#include "arrow/builder.h"

/* Release the field, after a failure too. */
bool field_from_python(struct arrow_field *field, PyObject *tuple);
void field_release(struct arrow_field *field);
/* The tuple has no default. */
PyObject *field_to_python(const struct arrow_field *field);

/* For the module's table: read_time(text, is_plain, unit, format) gives microseconds. */
PyObject *field_read_time(PyObject *module, PyObject *arguments);
