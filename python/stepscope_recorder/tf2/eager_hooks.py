"""Patches TensorFlow 2, which runs no session: its functions, iterators and tapes, and the profiler that we share."""

import os
import sys
import threading
import types
from typing import Any, Callable, Dict, Optional, Set, Tuple

from .. import EAGER_MODULES, PACKAGE_FOLDER, injected, is_tensorflow_2
from ..core import catalog, guard, layers, profiler, recorder, release
from ..core.guard import patch
from ..pipelines import lazy_stages, stages
from ..tf1 import iterators
from . import autograph, datasets, function_tracing, functions

_getframe = sys._getframe
_CONCRETE_MODULES = ("polymorphic_function.concrete_function", "polymorphic_function.monomorphic_function", "function")


def _executing_eagerly() -> Callable[[], bool]:
    return sys.modules["tensorflow.python.eager.context"].executing_eagerly  # type: ignore[no-any-return]


def _observe(
    watch: guard.Guard,
    target: functions.Target,
    owner: Any,
    callee: Any,
    invoke: Callable[[], Any],
    inputs: Callable[[], Any],
) -> Any:
    """A call that may be the first of its graph, or due a trace."""
    caller = _getframe(2)
    key, began, function = injected.take_call()
    entry = recorder.Entry(began, callee, function, inputs)

    def run(call: Optional[recorder.Call]) -> Any:
        if call is None or not call.collects_graph:
            return invoke()
        with function_tracing.shared().collecting_graphs(target.graph, watch.attempt):
            return invoke()

    try:
        repeat = guard.Repeat(owner, key, None)
        return watch.around(target.graph, lambda current: current.begin_eager(target, caller, entry), run, repeat)
    finally:
        target.has_run = True


def _target_of(owner: Any, name: str, source: Any = None) -> functions.Target:
    target: Optional[functions.Target] = owner.__dict__.get("_stepscope_target")
    if target is None:
        target = owner.__dict__["_stepscope_target"] = functions.Target(name, source)
    return target


def _patch_functions(module: Any, watch: guard.Guard) -> None:
    """The inner method knows which graph runs, and the outer one when the call began, before any tracing."""
    modules = (sys.modules.get("tensorflow.python.eager." + name) for name in _CONCRETE_MODULES)
    concrete_class = next(filter(None, (getattr(one, "ConcreteFunction", None) for one in modules)))
    original = concrete_class._call_flat

    def call_flat(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], types.GeneratorType):  # As in older versions. To look at it would use it up.
            args = (list(args[0]), *args[1:])

        def inputs() -> Any:
            # Not `self.captured_inputs`, which computes those that are made for each call, such as a collective's key.
            captured = args[1] if len(args) > 1 else kwargs.get("captured_inputs")
            return [*(args[0] if args else ()), *(self._captured_inputs if captured is None else captured)]

        watch.attempt(lambda: layers.note_copy(self._func_graph))
        target = _target_of(self, self._func_graph.name, self._func_graph)
        return _observe(watch, target, self, self, lambda: original(self, *args, **kwargs), inputs)

    outer = "_call" if hasattr(module.Function, "_call") else "__call__"  # The first is there from 2.1.
    setattr(module.Function, outer, injected.function_hook(getattr(module.Function, outer)))
    concrete_class._stepscope_quiet = None
    concrete_class._call_flat = watch.hook(original, call_flat, applies=_executing_eagerly())
    _patch_graph_collection(sys.modules["tensorflow.python.eager.context"].Context)
    _hide_from_messages()


def _patch_graph_collection(context_class: Any) -> None:
    """The program may collect graphs too, as tf.summary.trace_on does, and there is one place for them."""

    def watch_method(name: str) -> None:
        original = function_tracing.originals[name] = getattr(context_class, name)

        @patch(context_class, name)
        def switch(self: Any) -> None:
            function_tracing.shared().program_collects_graphs = name.startswith("enable")
            original(self)

    for name in ("graph_collection", "run_metadata"):
        watch_method("enable_" + name)
        watch_method("disable_" + name)


def _hide_from_messages() -> None:
    """TensorFlow puts stacks in its errors. They must read as they would without our frames."""
    folder = PACKAGE_FOLDER
    tracebacks: Any = sys.modules.get("tensorflow.python.util.traceback_utils")
    if hasattr(tracebacks, "_EXCLUDED_PATHS"):
        tracebacks._EXCLUDED_PATHS += (folder,)
    op_stacks: Any = sys.modules.get("tensorflow.python.util.tf_stack")
    if not hasattr(op_stacks, "SentinelFilter"):
        return
    files = frozenset(os.path.join(folder, name) for name in ("tf2/eager_hooks.py", "core/guard.py", "tf1/hooks.py"))
    op_stacks.SentinelFilter.get_filtered_filenames = lambda self: files

    original_init = op_stacks.SentinelFilter.__init__

    @patch(op_stacks.SentinelFilter, "__init__")
    def initialise(self: Any) -> None:
        original_init(self)
        self.update()

    for filters in list(op_stacks._source_filter_stacks.values()):
        filters[0].update()


def _patch_tape(module: Any, watch: guard.Guard) -> None:
    """It marks the steps of a loop that has no tf.function."""
    original = module.GradientTape.gradient
    targets: Dict[Tuple[Any, int], functions.Target] = {}  # Each line may train other variables.

    def gradient(self: Any, *args: Any, **kwargs: Any) -> Any:
        def variables() -> Any:
            return [] if self._tape is None else self._tape.watched_variables()

        site = catalog.site_of(_getframe(1))
        key = (site.f_code, site.f_lasti)
        target = targets.get(key) or targets.setdefault(key, functions.Target(functions.GRADIENT))
        return _observe(watch, target, owner, self, lambda: original(self, *args, **kwargs), variables)

    owner = catalog.PlanOwner()
    module.GradientTape.gradient = watch.hook(original, gradient, applies=_executing_eagerly(), owner=owner)


def _patch_iterator(module: Any, watch: guard.Guard) -> None:
    iterator_class = getattr(module, "OwnedIterator", None) or module.IteratorV2
    maker = "_create_iterator" if hasattr(iterator_class, "_create_iterator") else "__init__"
    original_create, original_next = getattr(iterator_class, maker), iterator_class._next_internal
    # A pipeline is read through a new iterator in each epoch, and each need not have a graph saved for it.
    targets: Dict[Any, functions.Target] = {}

    @patch(iterator_class, maker)
    def create(self: Any, dataset: Any) -> None:
        original_create(self, dataset)
        caller = _getframe(1)
        watch.attempt(lambda: datasets.note_iterator(self, dataset, caller))

    def next_element(self: Any) -> Any:
        target = self.__dict__.get("_stepscope_target")
        if target is None:
            lines = datasets.lines_of(datasets.read_through([self._iterator_resource]))
            target = self._stepscope_target = targets.setdefault(lines, functions.Target(functions.INPUT))
        return _observe(watch, target, self, self, lambda: original_next(self), lambda: [self._iterator_resource])

    iterator_class._stepscope_quiet = None
    iterator_class._next_internal = watch.hook(original_next, next_element, applies=_executing_eagerly())


def _patch_dataset(module: Any, watch: guard.Guard) -> None:
    original: Any = getattr(module, "DatasetV2", object).__init__
    if "variant_tensor" not in getattr(getattr(original, "__code__", None), "co_varnames", ()):
        _patch_lazy_dataset(getattr(module, "DatasetV2", module.Dataset), watch)
        return

    @patch(module.DatasetV2, "__init__")
    def initialise(self: Any, variant_tensor: Any) -> None:
        original(self, variant_tensor)
        caller = _getframe(1)
        watch.attempt(lambda: stages.note_dataset(self, variant_tensor, caller, reads_arrays=True))

    _patch_graph_iterators(module.DatasetV1, watch)


def _patch_lazy_dataset(dataset_class: Any, watch: guard.Guard) -> None:
    """Before 1.14, a dataset has no handle until it is read, and not every one calls its base class."""
    if watch.takes_hooks_out:
        return  # Once a class has had a `__new__`, Python refuses arguments to it when that is deleted.

    def new(own_class: Any, *args: Any, **kwargs: Any) -> Any:
        made, caller = object.__new__(own_class), _getframe(1)
        watch.attempt(lambda: lazy_stages.note_new(made, caller))
        return made

    dataset_class.__new__ = staticmethod(new)
    defuns = release.module("framework.function")
    original_trace = getattr(defuns, "func_graph_from_py_func", None)

    def trace(*args: Any, **kwargs: Any) -> Any:
        graph, caller = original_trace(*args, **kwargs), _getframe(1)  # type: ignore[misc]
        watch.attempt(lambda: lazy_stages.note_function(caller.f_locals.get("self"), graph))
        return graph

    if original_trace:
        patch(defuns, "func_graph_from_py_func")(trace)
    _patch_graph_iterators(release.module("data.ops.dataset_ops").Dataset, watch)


def _patch_graph_iterators(dataset_class: Any, watch: guard.Guard) -> None:
    """Those that a session reads."""

    def watch_method(name: str) -> None:
        original = getattr(dataset_class, name)

        @patch(dataset_class, name)
        def make(self: Any, *args: Any, **kwargs: Any) -> Any:
            made = original(self, *args, **kwargs)
            watch.attempt(lambda: iterators.note_iterator(made, self, getattr(made, "_initializer", None)))
            return made

    for name in ("make_one_shot_iterator", "make_initializable_iterator"):
        watch_method("_" + name if hasattr(dataset_class, "_" + name) else name)
    iterator_class = sys.modules["tensorflow.python.data.ops.iterator_ops"].Iterator
    original_make = iterator_class.make_initializer

    @patch(iterator_class, "make_initializer")
    def make_initializer(self: Any, dataset: Any, name: Any = None) -> Any:
        initializer = original_make(self, dataset, name)
        watch.attempt(lambda: iterators.note_iterator(self, dataset, initializer))
        return initializer


def yield_profiler(original: Callable[..., Any], watch: guard.Guard) -> Callable[..., Any]:
    """Stands in for what starts a profiler. The program's must never find ours running, on whichever thread."""

    def start(*args: Any, **kwargs: Any) -> Any:
        state, sessions = function_tracing.shared(), profiler.of_process(os.getpid())
        if state.starter == threading.get_ident():
            return original(*args, **kwargs)
        sessions.make_way()
        try:
            with state.lock:
                watch.attempt(state.abandon)
                return original(*args, **kwargs)
        finally:
            sessions.resume()

    return start


def _patch_profiler(module: Any, watch: guard.Guard) -> None:
    session_class = module._pywrap_profiler.ProfilerSession
    session_class.start = yield_profiler(session_class.start, watch)


_INSTALLERS = {
    "polymorphic_function": _patch_functions,
    "def_function": _patch_functions,
    "backprop": _patch_tape,
    "iterator_ops": _patch_iterator,
    "dataset_ops": _patch_dataset,
    "profiler_v2": _patch_profiler,
    "layer": layers.install,
    "base_layer": layers.install,
    "base_layer_v1": layers.install,
    "topology": layers.install,
    "loader": autograph.name_files,
    "compiler": autograph.name_files,
    "origin_info": autograph.patch_source_maps,
}
_ONLY_IF_EAGER = (_patch_functions, _patch_tape, _patch_iterator, autograph.patch_source_maps)
_installed: Set[Any] = set()


def _has_eager_calls() -> bool:
    """Versions before 1.14 have no profiler for them."""
    if is_tensorflow_2() or release.version() >= (2, 0):
        return True
    context = release.module("eager.context")
    return release.version() >= (1, 14) and context.default_execution_mode == context.EAGER_MODE


def install(module: Any, watch: guard.Guard) -> None:
    """`module` is one of `EAGER_MODULES`, and has been run."""
    installer = _INSTALLERS[module.__name__.rpartition(".")[2]]
    key = installer if installer is _patch_functions else module.__name__  # Newer versions have both of its modules.
    if key not in _installed and (installer not in _ONLY_IF_EAGER or _has_eager_calls()):
        _installed.add(key)
        installer(module, watch)


def install_imported(watch: guard.Guard) -> None:
    for name in EAGER_MODULES:
        if name in sys.modules:
            install(sys.modules[name], watch)


def install_for_layers() -> None:
    """Only what notes where Keras's layers are made, for a block that comes later."""
    for name in EAGER_MODULES:
        if name in sys.modules and _INSTALLERS[name.rpartition(".")[2]] is layers.install:
            install(sys.modules[name], guard.Guard(None))


def install_when_enabled(watch: guard.Guard) -> None:
    """TensorFlow 1 runs eagerly only if the program asks for it, and needs no such hooks otherwise."""
    ops = release.module("framework.ops")
    original = getattr(ops, "enable_eager_execution_internal", None)
    if original is None:
        return

    @patch(ops, "enable_eager_execution_internal")
    def enable(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        watch.add_hooks(lambda: install_imported(watch))
        return result
