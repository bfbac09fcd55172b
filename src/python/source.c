#include "source.h"

#include "util/alloc.h"

struct python_source {
    PyObject *file;
    char *name;
};

static bool read_source(void *context, size_t size, struct buffer *to, struct error *error)
{
    const struct python_source *source = context;
    PyGILState_STATE state = PyGILState_Ensure();
    /* A first pass can be long, and must end on Ctrl-C. */
    PyObject *chunk = PyErr_CheckSignals() < 0
                          ? NULL
                          : PyObject_CallMethod(source->file, "read", "n", (Py_ssize_t)size);
    char *data;
    Py_ssize_t length;
    bool is_read = chunk && PyBytes_AsStringAndSize(chunk, &data, &length) == 0;
    if (is_read)
        buffer_add(to, data, (size_t)length);
    Py_XDECREF(chunk);
    PyGILState_Release(state);
    return is_read || error_set(error, "it cannot be read");
}

static void close_source(void *context)
{
    struct python_source *source = context;
    Py_DECREF(source->file);
    free(source->name);
    free(source);
}

struct reader *source_open(PyObject *file, const char *name, struct error *error)
{
    struct python_source *source = alloc_bytes(sizeof *source);
    *source = (struct python_source){Py_NewRef(file), alloc_text(name)};
    return reader_new((struct reader_source){source->name, source, read_source, close_source},
                      error);
}
