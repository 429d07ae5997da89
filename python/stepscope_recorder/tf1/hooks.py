"""Patches every way into a session: run, partial_run, make_callable, and the fixed callables that Keras uses."""

import copy
import functools
import sys
import time
import types
from typing import Any, Callable, Dict, Optional

from .. import SESSION_MODULE, injected, is_tensorflow_2
from ..core import catalog, entry_points, guard
from ..core.guard import patch
from ..sampling import run
from ..storage import graphs, manifest, stacks
from ..tf2 import autograph, eager_hooks
from . import tracing

_SEEDED_FUNCTION_NOTE = (
    "Keras calls were timed but not traced: a tf.function or Defun in the graph draws seeded random numbers, and "
    "tracing would change them. Take out the seed to have those calls traced."
)

MISSED_NOTE = (
    "Some calls are missing: they went through a callable, or a saved `session.run`, that was made before the first "
    "`with stepscope.record` block. Make it inside the block, or use `stepscope record`."
)

_SLOW_TO_MAKE_SECONDS = 1  # Half of what a trace may add to a quick call.

_getframe = sys._getframe


def _caller() -> types.FrameType:
    """Of the function that asks; or that function's own frame, if `atexit` or a new thread called it directly."""
    asking = _getframe(1)
    return asking.f_back or asking


def _patch_run(session_class: Any, watch: guard.Guard) -> None:
    original_run, original_partial_run = session_class.run, session_class.partial_run

    @functools.wraps(original_run)
    def observe_run(
        self: Any, fetches: Any, feed_dict: Any = None, options: Any = None, run_metadata: Any = None
    ) -> Any:
        def invoke(trace: Optional[tracing.Trace]) -> Any:
            if trace is None:
                return original_run(self, fetches, feed_dict, options, run_metadata)
            return original_run(self, fetches, feed_dict, trace.options, trace)

        fed = () if feed_dict is None else dict.items(feed_dict) if isinstance(feed_dict, dict) else None
        return watch.observe(self, fetches, _caller(), options, run_metadata, invoke, owner=self, fed=fed)

    session_class._stepscope_quiet = None
    session_class.run = watch.hook(original_run, observe_run, fetches_at=1, options_at=3)

    @patch(session_class, "partial_run")
    def partial_run(self: Any, handle: Any, fetches: Any, feed_dict: Any = None) -> Any:
        def invoke(_: Optional[tracing.Trace]) -> Any:
            return original_partial_run(self, handle, fetches, feed_dict)

        # It takes no options, so it can only be timed.
        return watch.observe(self, fetches, _caller(), None, None, invoke, owner=None, can_trace=False)


def _patch_make_callable(session_class: Any, watch: guard.Guard) -> None:
    original = session_class.make_callable

    @patch(session_class, "make_callable")
    def make_callable(self: Any, fetches: Any, feed_list: Any = None, accept_options: bool = False) -> Any:
        plain = original(self, fetches, feed_list, accept_options)
        if feed_list is not None:
            return plain  # It goes through `run`.
        with_options = plain if accept_options else original(self, fetches, None, True)
        owner = catalog.PlanOwner()

        def call(caller: Any, options: Any, run_metadata: Any) -> Any:
            def invoke(trace: Optional[tracing.Trace]) -> Any:
                if trace is not None:
                    return with_options(trace.options, trace)
                return plain(options, run_metadata) if accept_options else plain()

            return watch.observe(self, fetches, caller, options, run_metadata, invoke, owner=owner, fed=())

        if not accept_options:
            return watch.hook(plain, lambda: call(_caller(), None, None), owner=owner)
        return watch.hook(
            plain,
            lambda options=None, run_metadata=None: call(_caller(), options, run_metadata),
            owner=owner,
            options_at=0,
        )


class _Twins:
    """A fixed callable has its RunOptions built in, so tracing needs a second one.

    The two share variables, iterators and the state of random ops, except for those inside functions.
    """

    def __init__(self, callable_options: Any) -> None:
        self.options = type(callable_options)()
        self.options.CopyFrom(callable_options)
        self.run_options = self.options.run_options
        self.fetches = catalog.FixedFetches((*self.options.fetch, *self.options.target))
        self.by_level: Dict[int, Any] = {}
        self.is_safe: Optional[bool] = None
        self.is_slow_to_make = False

    def check(self, graph: Any, watch: guard.Guard) -> bool:
        current = watch.current()
        if self.is_safe is None and current is not None and current.is_on:
            self.is_safe = bool(self.run_options.trace_level) or not graphs.has_seeded_function(graph)
            if not self.is_safe:
                current.store.add_note(_SEEDED_FUNCTION_NOTE)
        return bool(self.is_safe)

    def make_early(self, plain: Any, initialise: Callable[..., None], watch: guard.Guard) -> None:
        """A twin takes as long to make as the callable did. If that is long, only the first call is slow enough to
        bear it."""
        self.is_slow_to_make = False
        current = watch.current()
        trace = current and current.expected_trace(plain._session, self.run_options)
        if trace:
            self.traced(plain, trace, initialise)

    def traced(self, plain: Any, trace: tracing.Trace, initialise: Callable[..., None]) -> Any:
        level = trace.options.trace_level
        if level == self.run_options.trace_level:
            return plain  # The program traces it already.
        if level not in self.by_level:
            began = time.perf_counter()
            options = type(self.options)()
            options.CopyFrom(self.options)
            options.run_options.CopyFrom(trace.options)
            twin = object.__new__(type(plain))
            outer = injected.enter(entry_points.RECORDER)
            try:
                initialise(twin, plain._session, options)
            finally:
                injected.leave(outer)
            self.by_level[level] = twin
            trace.set_up_seconds = time.perf_counter() - began
        return self.by_level[level]


def _recover_twins(fixed: Any, caller: Any) -> Optional[_Twins]:
    """A callable does not keep its options. For one made before the hooks, a copy of its Keras function redoes them."""
    function = caller.f_locals.get("self")
    if not hasattr(function, "_callable_fn") or not hasattr(function, "_make_callable"):
        return None
    if function._callable_fn is not fixed:
        return None
    double = copy.copy(function)
    stand_in = types.SimpleNamespace(_make_callable_from_options=_Twins)
    double._make_callable(function._feed_arrays, function._feed_symbols, function._symbol_vals, stand_in)
    twins: _Twins = double._callable_fn
    fixed._stepscope_twins = twins
    return twins


def _patch_fixed_callable(callable_class: Any, watch: guard.Guard) -> None:
    original_init, original_call = callable_class.__init__, callable_class.__call__
    callable_class._stepscope_twins = callable_class._stepscope_quiet = None

    @patch(callable_class, "__init__")
    def initialise(self: Any, session: Any, callable_options: Any) -> None:
        began = time.perf_counter()
        original_init(self, session, callable_options)
        self._stepscope_twins = _Twins(callable_options)
        self._stepscope_twins.is_slow_to_make = time.perf_counter() - began > _SLOW_TO_MAKE_SECONDS

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        twins = getattr(self, "_stepscope_twins", None)  # The default leaves with an attachment.
        twins = twins or watch.attempt(functools.partial(_recover_twins, self, _caller()))
        if twins is None:
            watch.add_note(MISSED_NOTE)
            return original_call(self, *args, **kwargs)

        def invoke(trace: Optional[tracing.Trace]) -> Any:
            target = trace and watch.attempt(lambda: twins.traced(self, trace, original_init))
            if target is None:
                return original_call(self, *args, **kwargs)
            return original_call(target, *args, **dict(kwargs, run_metadata=trace))

        can_trace = twins.is_safe or watch.attempt(lambda: twins.check(self._session.graph, watch))
        if can_trace and twins.is_slow_to_make:
            watch.attempt(lambda: twins.make_early(self, original_init, watch))
        return watch.observe(
            self._session,
            twins.fetches,
            _caller(),
            twins.run_options,
            kwargs.get("run_metadata"),
            invoke,
            owner=self,
            can_trace=bool(can_trace),
            fed=zip(twins.options.feed, args),
        )

    callable_class.__call__ = watch.hook(original_call, call)


class _PublicVersion:
    """Every call reads a graph's `_version`, which takes no lock. This stands in for it where a graph has none."""

    def __get__(self, graph: Any, _: Any = None) -> Any:
        return self if graph is None else graph.version


def _patch_places(session_class: Any) -> None:
    """Notes two lines that no op's stack has: where a session is made, and each `with tf.control_dependencies`."""
    graph_class = sys.modules["tensorflow.python.framework.ops"].Graph
    if is_tensorflow_2() and not hasattr(graph_class, "_version"):
        graph_class._version = _PublicVersion()
    original_init, original_block = session_class.__init__, graph_class.control_dependencies

    @patch(session_class, "__init__")
    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        self._stepscope_stack = stacks.stack_of(_getframe(1))
        original_init(self, *args, **kwargs)

    @patch(graph_class, "control_dependencies")
    def control_dependencies(self: Any, control_inputs: Any) -> Any:
        caller: Any = _getframe(1)
        while caller is not None and caller.f_code.co_name == "control_dependencies":
            caller = caller.f_back
        place = caller and autograph.place_of(caller)
        if place and not stacks.is_framework(place[0]):
            graphs.notes_on(self, "_stepscope_blocks")[self.version] = place
        return original_block(self, control_inputs)


def _patch_profiler_start(watch: guard.Guard) -> None:
    """The program's own profiler, as Keras's TensorBoard callback starts it, must not find ours running."""
    try:
        from tensorflow.python import pywrap_tensorflow

        original = pywrap_tensorflow.TFE_NewProfiler
    except (ImportError, AttributeError):
        return  # It is there from 1.14 to 2.1.

    pywrap_tensorflow.TFE_NewProfiler = functools.wraps(original)(eager_hooks.yield_profiler(original, watch))


def _patch_runtime_entry(session_class: Any, watch: guard.Guard) -> None:
    """A function that the program took from a session before the hooks were in goes around them. This says so."""
    original = session_class._call_tf_sessionrun

    @patch(session_class, "_call_tf_sessionrun")
    def call_runtime(*args: Any, **kwargs: Any) -> Any:
        if not injected.is_in_call():
            watch.add_note(MISSED_NOTE)
        return original(*args, **kwargs)


_watch: Optional[guard.Guard] = None


def use_guard(watch: guard.Guard) -> guard.Guard:
    """All hooks go through it. There is only ever one."""
    global _watch
    _watch = watch
    run.prepare()
    run.note_versions()
    run.at_exit.append(watch.finish)
    guard.hide_from_tracebacks()
    return watch


def _guard_for(recording: Optional[manifest.Manifest]) -> guard.Guard:
    return _watch or use_guard(guard.Guard(recording))


def install_late(session_module: Any) -> guard.Guard:
    """For a program that is under way. The hooks stay in, and do nothing while their guard has no recording."""
    session_class, watch = session_module.BaseSession, _guard_for(None)
    if not hasattr(session_class, "_stepscope_guard"):
        install(session_module, None)
        _patch_runtime_entry(session_class, watch)
    eager_hooks.install_imported(watch)
    for name in filter(entry_points.can_hook_late, list(sys.modules)):
        entry_points.install(sys.modules[name], name)
    return watch


def install(module: Any, recording: Optional[manifest.Manifest]) -> None:
    watch = _guard_for(recording)
    if module.__name__ != SESSION_MODULE:
        eager_hooks.install(module, watch)
        return
    module.BaseSession._stepscope_guard = watch
    _patch_run(module.BaseSession, watch)
    _patch_make_callable(module.BaseSession, watch)
    _patch_fixed_callable(module.BaseSession._Callable, watch)
    _patch_places(module.BaseSession)
    if not is_tensorflow_2():
        _patch_profiler_start(watch)
        eager_hooks.install_when_enabled(watch)
