#include "fields.h"

#include "config/released_time.h"
#include "schema/number.h"
#include "util/alloc.h"

/* `names` ends with NULL. Returns -1 if the name is not among them. */
static int find_name(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    PyErr_Format(PyExc_ValueError, "\"%s\" is no type or unit that this package knows", name);
    return -1;
}

static bool read_shape(struct feature *feature, PyObject *shape)
{
    feature->width = 1;
    for (Py_ssize_t i = 0; i < PyTuple_Size(shape); i++) {
        long long size = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        if (PyErr_Occurred())
            return false;
        bool varies = size == -1 && i == 0;
        if (i == FEATURE_RANK_MAX ||
            (!varies && (size < 1 || (size_t)size > INT32_MAX / feature->width))) {
            PyErr_Format(PyExc_ValueError, "%s: %R is no shape", feature->name, shape);
            return false;
        }
        feature->shape[feature->rank++] = size;
        feature->is_ragged |= varies;
        feature->width *= varies ? 1 : (size_t)size;
    }
    return true;
}

static bool add_value(struct buffer *payload, enum list_kind kind, PyObject *value)
{
    char *data;
    Py_ssize_t size;
    if (kind == LIST_OF_INT64)
        buffer_add_varint(payload, (uint64_t)PyLong_AsLongLong(value));
    else if (kind == LIST_OF_FLOAT)
        buffer_add(payload, &(float){(float)PyFloat_AsDouble(value)}, sizeof(float));
    else if (PyBytes_AsStringAndSize(value, &data, &size) == 0)
        proto_add_bytes(payload, LIST_VALUE_FIELD, slice_of(data, (size_t)size));
    return !PyErr_Occurred();
}

static bool read_default(struct feature *feature, PyObject *values)
{
    Py_ssize_t count = PyTuple_Size(values);
    if (count < 0)
        return false;
    if (feature->is_ragged ? (size_t)count % feature->width != 0
                           : (size_t)count != feature->width) {
        PyErr_Format(PyExc_ValueError, "%s: its default does not fit its shape", feature->name);
        return false;
    }
    feature->has_default = true;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!add_value(&feature->default_payload, payload_list_kind(feature),
                       PyTuple_GetItem(values, i)))
            return false;
    return true;
}

bool field_from_python(struct arrow_field *field, PyObject *tuple)
{
    const char *name, *type_name;
    int is_step, type;
    PyObject *shape, *values;
    *field = (struct arrow_field){0};
    if (!PyArg_ParseTuple(tuple, "spsO!O", &name, &is_step, &type_name, &PyTuple_Type, &shape,
                          &values))
        return false;
    type = find_name(feature_type_names, type_name);
    if (type < 0)
        return false;
    *field = (struct arrow_field){{.name = alloc_text(name), .type = type}, is_step};
    return read_shape(&field->feature, shape) &&
           (values == Py_None || read_default(&field->feature, values));
}

void field_release(struct arrow_field *field)
{
    free(field->feature.name);
    buffer_free(&field->feature.default_payload);
}

PyObject *field_to_python(const struct arrow_field *field)
{
    const struct feature *feature = &field->feature;
    assert(feature->rank <= 1);
    PyObject *shape = Py_BuildValue(feature->rank ? "(L)" : "()", (long long)feature->shape[0]);
    return Py_BuildValue("sNsN", feature->name, PyBool_FromLong(field->is_step),
                         feature_type_name(feature->type), shape);
}

/* A stored schema is read as the server reads it: see convert_time() in config/values.c. */
PyObject *field_read_time(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *text, *unit_name;
    int is_plain;
    struct feature feature = {.type = FEATURE_TIMESTAMP};
    if (!PyArg_ParseTuple(arguments, "spsz", &text, &is_plain, &unit_name, &feature.format))
        return NULL;
    int unit = find_name(time_unit_names, unit_name);
    if (unit < 0)
        return NULL;
    feature.unit = unit;
    struct scalar scalar = {SCALAR_TEXT, slice_of_text(text)};
    if (is_plain && number_parse(scalar.text, &(struct number){0}))
        scalar.kind = SCALAR_NUMBER;
    int64_t time_us;
    struct error error;
    if (released_time_read(&feature, scalar, &time_us) ||
        scalar_to_timestamp(&feature, scalar, &time_us, &error))
        return PyLong_FromLongLong(time_us);
    return PyErr_Format(PyExc_ValueError, "%s", error.message);
}
