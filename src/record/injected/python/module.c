/* The functions of the extension module `stepscope_recorder.injected`. injected.pyi says what each does. */
#include "read/recording/journal_format.h"
#include "record/injected/attach/attachment.h"
#include "record/injected/heap/python_errors.h"
#include "record/injected/python/call_hook.h"
#include "record/injected/python/call_log.h"
#include "record/injected/python/caller.h"
#include "record/injected/sampling/clock.h"
#include "record/injected/sampling/contexts.h"
#include "record/injected/sampling/lifetime.h"
#include "record/injected/sampling/run.h"
#include "record/injected/sampling/sampler.h"
#include "record/injected/sampling/source_text.h"
#include "record/injected/status/questions.h"
#include "record/injected/status/status.h"

#define FUNCTION(name) \
    static PyObject *name(__attribute__((unused)) PyObject *self, __attribute__((unused)) PyObject *arguments)

static PyObject *none(void) { return ss_new_reference(Py_None); }
static PyObject *unless_none(PyObject *object) { return object == Py_None ? NULL : object; }

FUNCTION(prepare) {
    int minor;
    PyObject *describe;
    if (!PyArg_ParseTuple(arguments, "iO", &minor, &describe)) return NULL;
    ss_set_source_reader(describe);
    ss_this_python = ss_layout_of(minor);
    /* A build with other options, such as a debugging one, has its fields elsewhere. */
    const char *thread = PyThreadState_Get();
    if (ss_this_python && ss_load64(thread + ss_this_python->thread_id) != (uintptr_t)pthread_self())
        ss_this_python = NULL;
    return none();
}

FUNCTION(start_run) {
    ss_run_settings settings = {.layout = ss_this_python};
    int is_from_start;
    if (!PyArg_ParseTuple(arguments, "yOp", &settings.recording, &settings.path_rules, &is_from_start)) return NULL;
    settings.is_from_start = is_from_start;
    return PyBool_FromLong(ss_run_start(&settings));
}

FUNCTION(leave_python) {
    ss_run_leave_python();
    return none();
}

FUNCTION(end_run) {
    ss_run_end();
    return none();
}

FUNCTION(join_run) {
    PyObject *path_rules;
    PyObject *in_child;
    if (!PyArg_ParseTuple(arguments, "OO", &path_rules, &in_child)) return NULL;
    return PyBool_FromLong(ss_attachment_join(path_rules, in_child));
}

FUNCTION(attachment_lasts) {
    double seconds;
    return PyArg_ParseTuple(arguments, "d", &seconds) ? PyBool_FromLong(ss_attachment_lasts(seconds)) : NULL;
}

FUNCTION(withdraw) {
    ss_attachment_leave();
    return none();
}

FUNCTION(add_run_note) {
    const char *text;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    ss_add_run_note(text);
    return none();
}

FUNCTION(add_run_versions) {
    const char *text;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    ss_add_run_versions(text);
    return none();
}

FUNCTION(run_folder) {
    const char *recording;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "yz", &recording, &name)) return NULL;
    const char *folder = ss_run_folder(recording, name);
    return folder ? PyUnicode_DecodeFSDefault(folder) : none();
}

FUNCTION(add_line_origin) {
    const char *path;
    int line;
    ss_line_origin origin;
    if (!PyArg_ParseTuple(arguments, "yiysi", &path, &line, &origin.path, &origin.function, &origin.line)) return NULL;
    pthread_mutex_lock(&ss_this_run.lock);
    const bool is_added = ss_add_line_origin(&ss_this_run.frames, path, line, origin);
    pthread_mutex_unlock(&ss_this_run.lock);
    return PyBool_FromLong(is_added);
}

FUNCTION(look_closely) {
    ss_sampler_look_closely();
    return none();
}

FUNCTION(sampler_seconds) { return Py_BuildValue("d", (double)ss_sampler_cpu_ns() / 1e9); }
FUNCTION(fork_generation) { return PyLong_FromLongLong(ss_fork_generation); }
FUNCTION(is_in_call) { return PyBool_FromLong(ss_this_call.is_in_call); }

FUNCTION(take_call) {
    ss_calling *calling = &ss_this_call;
    const double began = (double)(calling->began_ns ? calling->began_ns : ss_now_ns()) / 1e9;
    calling->began_ns = 0;
    return Py_BuildValue("LdO", calling->key, began, calling->function ? calling->function : Py_None);
}

FUNCTION(new_entry_point) {
    const char *name;
    const char *phase_name;
    const char *kind;
    if (!PyArg_ParseTuple(arguments, "szs", &name, &phase_name, &kind)) return NULL;
    ss_phase phase = SS_PHASE_COUNT - 1;
    while (phase > SS_PHASE_UNDECIDED && (!phase_name || strcmp(ss_phase_name(phase), phase_name) != 0)) phase--;
    return PyLong_FromLongLong(ss_new_entry_point(name, phase, kind));
}

FUNCTION(enter) {
    unsigned entry_point;
    if (!PyArg_ParseTuple(arguments, "I", &entry_point)) return NULL;
    return PyLong_FromLongLong(
        (long long)ss_enter_context(entry_point, ss_find_caller(ss_this_python).line, ss_now_ns()));
}

FUNCTION(enter_call) {
    ss_open_call call = {.began_ns = ss_now_ns()};
    long long index;
    if (!PyArg_ParseTuple(arguments, "ILi", &call.entry_point, &index, &call.flags)) return NULL;
    call.index = index;
    if (call.flags & JOURNAL_FLAG_TRACED) ss_traces_begun++;
    return PyLong_FromLongLong((long long)ss_enter_call(call, ss_find_caller(ss_this_python).line));
}

FUNCTION(prepare_status) {
    PyObject *describe;
    PyObject *request_trace;
    if (!PyArg_ParseTuple(arguments, "OO", &describe, &request_trace)) return NULL;
    ss_set_answerers(describe, request_trace);
    return none();
}

FUNCTION(follow_kind) {
    ss_call_counter *counter;
    ss_kind_facts facts;
    if (!PyArg_ParseTuple(arguments, "Oyyyp(yii)", &counter, &facts.identity, &facts.name, &facts.role,
                          &facts.is_auxiliary, &facts.loop_file, &facts.first_line, &facts.last_line))
        return NULL;
    return ss_follow_kind(counter, facts) ? none() : PyErr_NoMemory();
}

FUNCTION(follow_log) {
    ss_follow_log((ss_call_log *)unless_none(arguments));
    return none();
}

FUNCTION(leave) {
    long long outer;
    if (!PyArg_ParseTuple(arguments, "L", &outer)) return NULL;
    ss_leave_context((uint64_t)outer, ss_now_ns());
    return none();
}

FUNCTION(entry_hook) {
    ss_hook hook = {.call = ss_call_entry_point};
    return PyArg_ParseTuple(arguments, "OI", &hook.original, &hook.entry_point) ? ss_new_hook(hook) : NULL;
}

FUNCTION(call_hook) {
    ss_hook hook = {.call = ss_call_ops};
    if (!PyArg_ParseTuple(arguments, "OOOOOii", &hook.original, &hook.observe, &hook.after, &hook.applies, &hook.owner,
                          &hook.fetches_at, &hook.options_at))
        return NULL;
    hook.applies = unless_none(hook.applies);
    hook.owner = unless_none(hook.owner);
    return ss_new_hook(hook);
}

FUNCTION(function_hook) { return ss_new_hook((ss_hook){.call = ss_call_function, .original = arguments}); }

static PyObject *call_fork(ss_hook *hook, PyObject *arguments, PyObject *named) {
    return ss_run_fork(hook->original, arguments, named);
}

FUNCTION(fork_hook) { return ss_new_hook((ss_hook){.call = call_fork, .original = arguments}); }

static PyObject *call_loader(ss_hook *hook, PyObject *arguments, PyObject *named) {
    return ss_run_load_extension(hook->original, arguments, named);
}

FUNCTION(loader_hook) { return ss_new_hook((ss_hook){.call = call_loader, .original = arguments}); }

static PyObject *call_py_func(ss_hook *hook, PyObject *arguments, PyObject *named) {
    PyObject *result = PyObject_Call(hook->original, arguments, named);
    ss_py_funcs_returned++;
    return result;
}

FUNCTION(py_func_hook) { return ss_new_hook((ss_hook){.call = call_py_func, .original = arguments}); }

static bool add_type(PyObject *module, const char *name, PyType_Spec *spec) {
    PyObject *type = PyType_FromSpec(spec);
    return type && PyModule_AddObject(module, name, type) == 0;
}

/* NOLINTBEGIN(readability-identifier-naming): Python looks for this name. */
PyObject *PyInit_injected(void);

PyObject *PyInit_injected(void) {
#define METHOD(name, flags) \
    { #name, name, flags, NULL }
    static PyMethodDef methods[] = {
        METHOD(prepare, METH_VARARGS),
        METHOD(start_run, METH_VARARGS),
        METHOD(leave_python, METH_NOARGS),
        METHOD(end_run, METH_NOARGS),
        METHOD(join_run, METH_VARARGS),
        METHOD(attachment_lasts, METH_VARARGS),
        METHOD(withdraw, METH_NOARGS),
        METHOD(add_run_note, METH_VARARGS),
        METHOD(add_run_versions, METH_VARARGS),
        METHOD(run_folder, METH_VARARGS),
        METHOD(add_line_origin, METH_VARARGS),
        METHOD(look_closely, METH_NOARGS),
        METHOD(sampler_seconds, METH_NOARGS),
        METHOD(fork_generation, METH_NOARGS),
        METHOD(is_in_call, METH_NOARGS),
        METHOD(take_call, METH_NOARGS),
        METHOD(new_entry_point, METH_VARARGS),
        METHOD(enter, METH_VARARGS),
        METHOD(enter_call, METH_VARARGS),
        METHOD(leave, METH_VARARGS),
        METHOD(prepare_status, METH_VARARGS),
        METHOD(follow_kind, METH_VARARGS),
        METHOD(follow_log, METH_O),
        METHOD(py_func_hook, METH_O),
        METHOD(entry_hook, METH_VARARGS),
        METHOD(call_hook, METH_VARARGS),
        METHOD(function_hook, METH_O),
        {"set_error_reader", ss_set_error_reader, METH_O, NULL},
        {"add_memory_error", ss_add_memory_error, METH_O, NULL},
        METHOD(fork_hook, METH_O),
        METHOD(loader_hook, METH_O),
        /* Python looks for this end. */
        {0},
    };
    static PyModuleDef definition = {.head.references = 1, .name = "injected", .size = -1, .methods = methods};
    PyObject *module = PyModule_Create2(&definition, PYTHON_ABI_VERSION);
    const bool ok = module && ss_hooks_prepare() && ss_call_hooks_prepare() &&
                    add_type(module, "CallCounter", &ss_call_counter_spec) &&
                    add_type(module, "CallLog", &ss_call_log_spec);
    if (!ok) Py_DecRef(module);
    return ok ? module : NULL;
}
/* NOLINTEND(readability-identifier-naming) */
