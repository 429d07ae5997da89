#include "record/injected/python/threads.h"

bool ss_can_enter_from_outside(void) {
    PyMemAllocatorEx raw;
    PyMem_GetAllocator(PYMEM_DOMAIN_RAW, &raw);
    return raw.context == NULL;
}

bool ss_start_python_thread(PyMethodDef *function) {
    PyObject *module = PyImport_ImportModule("_thread");
    PyObject *start = module ? PyObject_GetAttrString(module, "start_new_thread") : NULL;
    /* gevent and eventlet put their own there, which would run the function on the program's thread. */
    const bool is_original = start && start->type == &PyCFunction_Type;
    PyObject *id = is_original ? PyObject_CallFunction(start, "N()", PyCFunction_NewEx(function, NULL, NULL)) : NULL;
    const bool is_started = id != NULL;
    PyErr_Clear();
    Py_DecRef(id);
    Py_DecRef(start);
    Py_DecRef(module);
    return is_started;
}
