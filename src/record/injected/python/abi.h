/* The part of CPython's C API that the recorder uses. It is the same from 3.6 on, so declaring it here lets one build
 * serve every version, and spares builders Python's headers. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
typedef struct PyObject {
    ssize_t references;
    struct PyObject *type;
} PyObject;

typedef PyObject *PyCFunction(PyObject *self, PyObject *arguments);

typedef struct {
    const char *name;
    PyCFunction *function;
    int flags;
    const char *doc;
} PyMethodDef;
enum { METH_VARARGS = 1, METH_NOARGS = 4, METH_O = 8 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is Python's. */
typedef struct {
    const char *name;
    int type;
    ssize_t offset;
    int flags;
    const char *doc;
} PyMemberDef;
enum { T_DOUBLE = 4, T_BOOL = 14, T_LONGLONG = 17 };

typedef struct {
    int slot;
    union {
        const void *data;
        void (*function)(void);
    };
} PyType_Slot;
enum {
    Py_tp_call = 50,
    Py_tp_dealloc = 52,
    Py_tp_descr_get = 54,
    Py_tp_getattro = 58,
    Py_tp_methods = 64,
    Py_tp_new = 65,
    Py_tp_repr = 66,
    Py_tp_setattro = 69,
    Py_tp_traverse = 71,
    Py_tp_members = 72,
};
#define SS_FUNCTION_SLOT(number, pointer) \
    { .slot = (number), .function = (void (*)(void))(pointer) }

typedef struct {
    const char *name;
    int size, item_size;
    unsigned flags;
    PyType_Slot *slots;
} PyType_Spec;
enum {
    Py_TPFLAGS_BASETYPE = 1 << 10,
    Py_TPFLAGS_HAVE_GC = 1 << 14,
    Py_TPFLAGS_DEFAULT = 1 << 18,
    Py_TPFLAGS_LIST_SUBCLASS = 1 << 25,
    Py_TPFLAGS_TUPLE_SUBCLASS = 1 << 26,
    Py_TPFLAGS_UNICODE_SUBCLASS = 1 << 28,
    Py_TPFLAGS_DICT_SUBCLASS = 1 << 29,
};

typedef struct {
    PyObject head;
    void *initialise;
    ssize_t index;
    PyObject *copy;
    const char *name, *doc;
    ssize_t size;
    PyMethodDef *methods;
    void *unused[4];
} PyModuleDef;
enum { PYTHON_ABI_VERSION = 3 };

typedef struct {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
} PyMemAllocatorEx;
enum { PYMEM_DOMAIN_RAW, PYMEM_DOMAIN_MEM, PYMEM_DOMAIN_OBJ };
void PyMem_GetAllocator(int domain, PyMemAllocatorEx *allocator);
void PyMem_SetAllocator(int domain, PyMemAllocatorEx *allocator);

extern PyObject _Py_NoneStruct, PyCode_Type, PyCFunction_Type;
#define Py_None (&_Py_NoneStruct)

void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
PyObject *Py_BuildValue(const char *format, ...);
int PyArg_ParseTuple(PyObject *arguments, const char *format, ...);
PyObject *PyModule_Create2(PyModuleDef *definition, int version);
int PyModule_AddObject(PyObject *module, const char *name, PyObject *value);

PyObject *PyType_FromSpec(PyType_Spec *spec);
PyObject *PyType_GenericAlloc(PyObject *type, ssize_t items);
PyObject *PyType_GenericNew(PyObject *type, PyObject *arguments, PyObject *named);
unsigned long PyType_GetFlags(PyObject *type);
void PyObject_GC_UnTrack(void *object);
void PyObject_GC_Del(void *object);
void PyObject_ClearWeakRefs(PyObject *object);

PyObject *PyObject_Call(PyObject *function, PyObject *arguments, PyObject *named);
PyObject *PyObject_CallFunction(PyObject *function, const char *format, ...);
PyObject *PyObject_CallFunctionObjArgs(PyObject *function, ...);
PyObject *PyObject_GetAttr(PyObject *object, PyObject *name);
PyObject *PyObject_GenericGetAttr(PyObject *object, PyObject *name);
int PyObject_SetAttr(PyObject *object, PyObject *name, PyObject *value);
PyObject *PyObject_GetAttrString(PyObject *object, const char *name);
PyObject *PyObject_Repr(PyObject *object);
ssize_t PyObject_Hash(PyObject *object);
int PyObject_IsTrue(PyObject *object);
PyObject *PyCFunction_NewEx(PyMethodDef *definition, PyObject *self, PyObject *module);
PyObject *PyMethod_New(PyObject *function, PyObject *self);

ssize_t PyTuple_Size(PyObject *tuple);
PyObject *PyTuple_GetItem(PyObject *tuple, ssize_t index);
ssize_t PyList_Size(PyObject *list);
PyObject *PyList_GetItem(PyObject *list, ssize_t index);
PyObject *PyDict_GetItem(PyObject *dict, PyObject *key);
PyObject *PyDict_GetItemString(PyObject *dict, const char *key);
int PyDict_Next(PyObject *dict, ssize_t *position, PyObject **key, PyObject **value);
PyObject *PyLong_FromLongLong(long long value);
long long PyLong_AsLongLong(PyObject *object);
PyObject *PyBool_FromLong(long value);
PyObject *PyBytes_FromStringAndSize(const char *data, ssize_t size);
int PyBytes_AsStringAndSize(PyObject *bytes, char **data, ssize_t *size);
PyObject *PyUnicode_InternFromString(const char *text);
PyObject *PyUnicode_DecodeFSDefault(const char *path);
PyObject *PyUnicode_FromFormat(const char *format, ...);
int PyUnicode_CompareWithASCIIString(PyObject *text, const char *other);
const char *PyUnicode_AsUTF8(PyObject *text);

PyObject *PyErr_NoMemory(void);
void PyErr_Clear(void);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_NormalizeException(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_Restore(PyObject *type, PyObject *value, PyObject *traceback);

enum { Py_file_input = 257 };
PyObject *PyRun_StringFlags(const char *code, int start, PyObject *globals, PyObject *locals, void *flags);
PyObject *PyImport_ImportModule(const char *name);
PyObject *PyEval_GetBuiltins(void);
int Py_IsInitialized(void);
int Py_AddPendingCall(int (*function)(void *), void *argument);
__attribute__((weak)) int PyEval_ThreadsInitialized(void);
void *PyInterpreterState_Head(void);
void *PyInterpreterState_Next(void *interpreter);

void *PyThreadState_Get(void);
__attribute__((weak)) void *_PyThreadState_UncheckedGet(void);
void *PyInterpreterState_ThreadHead(void *interpreter);
void *PyEval_SaveThread(void);
void PyEval_RestoreThread(void *thread);
__attribute__((weak)) void PyEval_InitThreads(void);
void *PyGILState_GetThisThreadState(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
/* NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static inline PyObject *ss_new_reference(PyObject *object) {
    Py_IncRef(object);
    return object;
}
