#include <Python.h>

#include <cstring>
#include <exception>

#include "saxpy.h"

namespace {

/// A Python object's memory, borrowed as floats.
class Floats {
 public:
  Floats() = default;
  Floats(const Floats&) = delete;
  Floats& operator=(const Floats&) = delete;
  ~Floats() { PyBuffer_Release(&view_); }

  /// Returns false, with a Python exception set, if the object does not hold contiguous floats.
  bool borrow(PyObject* object, int flags) {
    if (PyObject_GetBuffer(object, &view_, flags | PyBUF_FORMAT | PyBUF_C_CONTIGUOUS) != 0) return false;
    if (std::strcmp(view_.format, "f") == 0) return true;
    PyErr_Format(PyExc_TypeError, "expected 32-bit floats, not format '%s'", view_.format);
    return false;
  }

  float* data() const { return static_cast<float*>(view_.buf); }
  std::size_t size() const { return view_.len / sizeof(float); }

 private:
  Py_buffer view_{};
};

/// Lets other Python threads run for as long as it lives.
struct ReleasedInterpreter {
  PyThreadState* state = PyEval_SaveThread();
  ~ReleasedInterpreter() { PyEval_RestoreThread(state); }
};

PyObject* py_saxpy(PyObject*, PyObject* arguments) try {
  float a;
  PyObject *x_object, *y_object;
  if (!PyArg_ParseTuple(arguments, "fOO", &a, &x_object, &y_object)) return nullptr;
  Floats x, y;
  if (!x.borrow(x_object, PyBUF_SIMPLE) || !y.borrow(y_object, PyBUF_WRITABLE)) return nullptr;
  if (x.size() != y.size()) {
    return PyErr_Format(PyExc_ValueError, "x has %zu items and y has %zu", x.size(), y.size());
  }
  {
    const ReleasedInterpreter released;
    saxpy(a, x.data(), y.data(), y.size());
  }
  return Py_BuildValue("");
} catch (const std::exception& error) {
  return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
}

PyObject* py_device_name(PyObject*, PyObject*) try {
  return PyUnicode_FromString(device_name().c_str());
} catch (const std::exception& error) {
  return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
}

PyMethodDef methods[] = {
    {"saxpy", py_saxpy, METH_VARARGS, "saxpy(a, x, y): sets y[i] = a * x[i] + y[i]"},
    {"device_name", py_device_name, METH_NOARGS, "device_name(): where saxpy runs"},
    {},
};

PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "@identifier@", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr,
};

}  // namespace

PyMODINIT_FUNC PyInit_@identifier@() { return PyModule_Create(&definition); }
