/* The extension module seqd._records, whose functions seqd/_records.pyi describes.
 *
 * Files, builders and surveys are capsules. Each is used by one generator, and so by one thread at
 * a time, which is why the GIL can be released while records are read. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "arrow/survey.h"
#include "fields.h"
#include "source.h"
#include "util/alloc.h"

#define FILE_CAPSULE "seqd.file"
#define BUILDER_CAPSULE "seqd.builder"
#define SURVEY_CAPSULE "seqd.survey"
#define ARRAY_CAPSULE "arrow_array" /* as Arrow's PyCapsule interface names it */

struct record_file {
    struct reader *reader;
    struct example example;
    uint64_t listed; /* the records that its manifest lists, or 0 */
};

struct batch_maker {
    struct arrow_builder *builder;
    struct arrow_field *fields;
    size_t field_count;
};

/* An exception that the file object raised says more than the reader can. */
static PyObject *raise_error(const struct error *error)
{
    return PyErr_Occurred() ? NULL : PyErr_Format(PyExc_ValueError, "%s", error->message);
}

static void free_file(PyObject *capsule)
{
    struct record_file *file = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    reader_close(file->reader);
    example_release(&file->example);
    free(file);
}

static void free_builder(PyObject *capsule)
{
    struct batch_maker *maker = PyCapsule_GetPointer(capsule, BUILDER_CAPSULE);
    if (maker->builder)
        arrow_builder_free(maker->builder);
    for (size_t i = 0; i < maker->field_count; i++)
        field_release(&maker->fields[i]);
    free(maker->fields);
    free(maker);
}

static void free_survey(PyObject *capsule)
{
    struct survey *survey = PyCapsule_GetPointer(capsule, SURVEY_CAPSULE);
    survey_release(survey);
    free(survey);
}

static void free_array(PyObject *capsule)
{
    struct ArrowArray *array = PyCapsule_GetPointer(capsule, ARRAY_CAPSULE);
    if (array->release) /* NULL once a consumer has taken it */
        array->release(array);
    free(array);
}

static bool take_record(struct record_file *file, struct slice message,
                        struct arrow_builder *builder, struct survey *survey, struct error *error)
{
    if (!builder && !survey)
        return true;
    return example_parse(&file->example, message, error) &&
           (builder ? arrow_builder_add(builder, &file->example, error)
                    : survey_add(survey, &file->example, error));
}

static bool take_records(struct record_file *file, struct arrow_builder *builder,
                         struct survey *survey, Py_ssize_t limit, Py_ssize_t *count,
                         struct error *error)
{
    for (*count = 0; *count < limit && !(builder && arrow_builder_is_full(builder)); ++*count) {
        struct record record;
        enum read_result result = reader_next(file->reader, &record, error);
        if (result != READ_RECORD)
            return result == READ_END && reader_check_count(file->reader, file->listed, error);
        if (!take_record(file, record.message, builder, survey, error))
            return reader_locate_error(file->reader, error);
    }
    return true;
}

static PyObject *advance(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule, *into = Py_None;
    Py_ssize_t limit, count;
    if (!PyArg_ParseTuple(arguments, "On|O", &capsule, &limit, &into))
        return NULL;
    struct record_file *file = PyCapsule_GetPointer(capsule, FILE_CAPSULE);
    struct batch_maker *maker = NULL;
    struct survey *survey = NULL;
    if (PyCapsule_IsValid(into, BUILDER_CAPSULE))
        maker = PyCapsule_GetPointer(into, BUILDER_CAPSULE);
    else if (into != Py_None)
        survey = PyCapsule_GetPointer(into, SURVEY_CAPSULE);
    if (!file || PyErr_Occurred())
        return NULL;

    struct error error;
    PyThreadState *thread = PyEval_SaveThread();
    bool is_read = take_records(file, maker ? maker->builder : NULL, survey, limit, &count, &error);
    PyEval_RestoreThread(thread);
    return is_read ? PyLong_FromSsize_t(count) : raise_error(&error);
}

static PyObject *open_file(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *stream;
    const char *name;
    unsigned long long listed;
    if (!PyArg_ParseTuple(arguments, "OsK", &stream, &name, &listed))
        return NULL;
    struct error error;
    struct reader *reader = source_open(stream, name, &error);
    if (!reader)
        return raise_error(&error);
    struct record_file *file = alloc_bytes(sizeof *file);
    *file = (struct record_file){reader, .listed = listed};
    return PyCapsule_New(file, FILE_CAPSULE, free_file);
}

static PyObject *new_builder(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *features;
    Py_ssize_t column_count, rows_max;
    unsigned long long version;
    if (!PyArg_ParseTuple(arguments, "O!nKn", &PyList_Type, &features, &column_count, &version,
                          &rows_max))
        return NULL;
    size_t count = (size_t)PyList_Size(features);
    struct batch_maker *maker = alloc_bytes(sizeof *maker);
    *maker = (struct batch_maker){NULL, alloc_zeroed(count, sizeof *maker->fields), count};
    PyObject *capsule = PyCapsule_New(maker, BUILDER_CAPSULE, free_builder);
    for (size_t i = 0; capsule && i < count; i++)
        if (!field_from_python(&maker->fields[i], PyList_GetItem(features, (Py_ssize_t)i)))
            Py_CLEAR(capsule);
    if (capsule)
        maker->builder = arrow_builder_new((struct arrow_settings){
            maker->fields, count, (size_t)column_count, version, (size_t)rows_max});
    return capsule;
}

static PyObject *add_record(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    const char *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "Oy#", &capsule, &data, &size))
        return NULL;
    const struct batch_maker *maker = PyCapsule_GetPointer(capsule, BUILDER_CAPSULE);
    if (!maker)
        return NULL;
    struct example example = {0};
    struct error error;
    bool is_added = example_parse(&example, slice_of(data, (size_t)size), &error) &&
                    arrow_builder_add(maker->builder, &example, &error);
    example_release(&example);
    return is_added ? Py_NewRef(Py_None) : raise_error(&error);
}

static PyObject *is_full(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const struct batch_maker *maker = PyCapsule_GetPointer(capsule, BUILDER_CAPSULE);
    return maker ? PyBool_FromLong(arrow_builder_is_full(maker->builder)) : NULL;
}

static PyObject *finish_batch(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const struct batch_maker *maker = PyCapsule_GetPointer(capsule, BUILDER_CAPSULE);
    if (!maker)
        return NULL;
    struct ArrowArray *array = alloc_bytes(sizeof *array);
    arrow_builder_finish(maker->builder, array);
    return PyCapsule_New(array, ARRAY_CAPSULE, free_array);
}

static PyObject *new_survey(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments))
{
    return PyCapsule_New(alloc_zeroed(1, sizeof(struct survey)), SURVEY_CAPSULE, free_survey);
}

static PyObject *finish_survey(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    const struct survey *survey = PyCapsule_GetPointer(capsule, SURVEY_CAPSULE);
    PyObject *list = survey ? PyList_New((Py_ssize_t)survey->count) : NULL;
    for (size_t i = 0; list && i < survey->count; i++) {
        struct arrow_field field = survey_field(survey, i);
        PyObject *tuple = field_to_python(&field);
        if (!tuple || PyList_SetItem(list, (Py_ssize_t)i, tuple) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyMethodDef functions[] = {
    {"add_record", add_record, METH_VARARGS, NULL},
    {"advance", advance, METH_VARARGS, NULL},
    {"finish_batch", finish_batch, METH_O, NULL},
    {"finish_survey", finish_survey, METH_O, NULL},
    {"is_full", is_full, METH_O, NULL},
    {"new_builder", new_builder, METH_VARARGS, NULL},
    {"new_survey", new_survey, METH_NOARGS, NULL},
    {"open_file", open_file, METH_VARARGS, NULL},
    {"read_time", field_read_time, METH_VARARGS, NULL},
    {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "seqd._records",
                                        .m_methods = functions};

PyMODINIT_FUNC PyInit__records(void)
{
    return PyModuleDef_Init(&definition);
}
