#include "record/injected/python/caller.h"

#include "base/map.h"
#include "model/ownership.h"
#include "record/injected/python/abi.h"

enum { FILES_REMEMBERED = 1024 };

/* NOLINTBEGIN(performance-no-int-to-ptr): the interpreter's structs are read by offset. */
static bool is_own_code(PyObject *file) {
    /* Each name is kept alive, so that no other can take its address. */
    static struct {
        PyObject *file;
        bool is_own;
    } known[FILES_REMEMBERED];
    const size_t slot = ss_mix((uintptr_t)file) % FILES_REMEMBERED;
    if (known[slot].file != file) {
        const char *text = PyUnicode_AsUTF8(file);
        if (!text) PyErr_Clear();
        Py_DecRef(known[slot].file);
        known[slot].file = ss_new_reference(file);
        known[slot].is_own = !text || ss_ownership_of(ss_bytes_of(text)) == SS_OWN_CODE;
    }
    return known[slot].is_own;
}

ss_caller ss_find_caller(const ss_python_layout *layout) {
    if (!layout) return (ss_caller){0};
    uintptr_t address = ss_load64((const char *)PyThreadState_Get() + layout->thread_frame);
    if (layout->c_frame_frame >= 0) address = ss_load64((const char *)address + layout->c_frame_frame);
    uint64_t route = 0;
    const PyObject *inner_file = NULL;
    while (address) {
        const ss_python_frame frame = ss_decode_frame(layout, (const char *)address);
        address = frame.caller;
        if (!frame.code) continue;
        PyObject *file = (PyObject *)ss_load64((const char *)frame.code + layout->code_file);
        /* A notebook's next cell can take the address of this one's code, but has another file. */
        const uint64_t place = ss_mix(frame.code ^ (uint64_t)frame.position << 44) + (uintptr_t)file;
        route = ss_mix(route + place);
        if (file != inner_file && is_own_code(file)) return (ss_caller){place, route};
        inner_file = file;
    }
    return (ss_caller){route, route};
}
/* NOLINTEND(performance-no-int-to-ptr) */
