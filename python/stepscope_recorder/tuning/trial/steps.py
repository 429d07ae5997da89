"""Hooks the calls that count as steps. No change alters their number, so two trials can be ended at the same one."""

import contextlib
import functools
import threading
import time
from typing import Any, Callable, Dict, List, Optional, Sequence, Set

from ...core import release
from .. import imports, structures
from ..hooks import predictions
from ..plan import Plan
from . import clock

_EARLY_CALLS = 8  # Of a kind. Later, training has blown rounding up.
_NOT_TRAINING = ("predict", "a dataset")
_MAIN_CALLS = 32  # The first kind with so many is the main one.
_MOST_EARLY_STEPS, _MOST_RESULTS, _MOST_PROBES = 500, 1000, 12
_PROBED_CALLS = (2, 6, 48)  # A step that returns nothing shows in how the weights move between these calls.
_MOST_VARIABLES = 8  # At each end of the model.
# Rounding can flip a ReLU or a maximum, and with it a part of a gradient. Adam and its like turn rounding in a gradient
# that is near zero into a whole step.
_ROUNDING, _ROUNDING_IN_GRADIENTS, _ROUNDING_IN_WEIGHTS = 1e-3, 2e-2, 5e-2

Weights = Callable[[], Sequence[Any]]


class _Thread(threading.local):
    """Daemon threads fill queues and run py_funcs, at a pace of their own."""

    def __init__(self) -> None:
        self.counts = not threading.current_thread().daemon


def _is_looked_at(call: int) -> bool:
    """The first calls, and then eight in each doubling."""
    return call % (1 << max(call.bit_length() - 4, 0)) == 0


class Steps:
    def __init__(self, plan: Plan, path: str) -> None:
        self._plan, self.clock, self._thread = plan, clock.Clock(path), _Thread()
        self._calls: Dict[str, int] = {}
        self._weights: Dict[str, List[Any]] = {}
        self._early_kinds: Set[str] = set()
        self._is_early, self._has_trained = True, False
        self._training_steps = self._results = self._probes = 0

    def run(self, kind: str, call: Callable[[], Any], weights: Optional[Weights] = None) -> Any:
        if not self._thread.counts:
            return call()
        self._thread.counts = False
        try:
            for survey in self._plan.before_step:
                survey()
            self.clock.begin_step()
            result = call()
            number = self._calls[kind] = self._calls.get(kind, 0) + 1
            self._follow_training(kind, number)
            if _is_looked_at(number) and self._results < _MOST_RESULTS:
                with self.clock.paused(), contextlib.suppress(Exception):  # What cannot be read is not compared.
                    self._look_at(kind, number, result, weights)
            self.clock.end_step()
            return result
        finally:
            self._thread.counts = True

    def _follow_training(self, kind: str, number: int) -> None:
        if kind not in _NOT_TRAINING and "IteratorGetNext" not in kind:
            self._training_steps += 1
            self._has_trained |= number > _EARLY_CALLS or self._training_steps > _MOST_EARLY_STEPS
        self._is_early = not self._has_trained and number <= _EARLY_CALLS
        if self._is_early:
            self._early_kinds.add(kind)
        elif number == _MAIN_CALLS and kind not in self._early_kinds and max(self._calls.values()) == number:
            self._plan.report({"misses_main_kind": True})

    def _report(self, name: str, values: List[float], tolerance: float, is_early: bool) -> None:
        self._results += 1
        self._plan.report({"result": name, "values": values, "tolerance": tolerance, "is_early": is_early})

    def _look_at(self, kind: str, number: int, result: Any, weights: Optional[Weights]) -> None:
        from . import results

        arrays = list(results.arrays_in(result))
        tolerance = _ROUNDING_IN_GRADIENTS if kind == "gradient" else _ROUNDING
        for part, values in results.parts_of(arrays).items():
            # Text, such as a summary, shows the least rounding.
            self._report(f"{part} of call {number} of {kind}", values, tolerance, self._is_early and part != "text")
        has_floats = any(array.dtype.kind == "f" for array in arrays)
        if weights and not has_floats and number in _PROBED_CALLS and self._probes < _MOST_PROBES:
            self._probes += 1
            before, now = self._weights.get(kind), [results.sample_of(one) for one in results.arrays_in(weights())]
            self._weights[kind] = now
            if before:
                moves = results.sketch([after - first for first, after in zip(before, now)])
                self._report(f"the weights after call {number} of {kind}", moves, _ROUNDING_IN_WEIGHTS, self._is_early)


def _some_of(variables: Sequence[Any]) -> List[Any]:
    trained = [one for one in variables if getattr(one, "trainable", True)]
    return trained if len(trained) <= 2 * _MOST_VARIABLES else trained[:_MOST_VARIABLES] + trained[-_MOST_VARIABLES:]


def _name_of(fetches: Sequence[Any]) -> str:
    return ", ".join(str(getattr(one, "name", one if isinstance(one, str) else "")) for one in fetches[:3]) or "nothing"


def _patch_sessions(steps: Steps, module: Any) -> None:
    session_class, fixed_class = module.BaseSession, module.BaseSession._Callable
    original_run, original_init, original_call = session_class._run, fixed_class.__init__, fixed_class.__call__

    def weights_in(session: Any) -> Weights:
        return lambda: original_run(
            session, None, _some_of(session.graph.get_collection("trainable_variables")), None, None, None
        )

    def run(session: Any, handle: Any, fetches: Any, *rest: Any) -> Any:
        kind = _name_of(structures.leaves(fetches))
        return steps.run(kind, lambda: original_run(session, handle, fetches, *rest), weights_in(session))

    @functools.wraps(original_init)
    def initialise(fixed: Any, session: Any, callable_options: Any) -> None:
        original_init(fixed, session, callable_options)
        fixed._stepscope_kind = _name_of([*callable_options.fetch, *callable_options.target])

    @functools.wraps(original_call)
    def call(fixed: Any, *args: Any, **kwargs: Any) -> Any:
        return steps.run(
            fixed._stepscope_kind, lambda: original_call(fixed, *args, **kwargs), weights_in(fixed._session)
        )

    session_class._run, fixed_class.__init__, fixed_class.__call__ = run, initialise, call


def _patch_eager(steps: Steps, class_name: str, method: str, kind: Optional[str], module: Any) -> None:
    owner: Any = getattr(module, class_name, None)
    if owner is None:
        return
    original = getattr(owner, method)
    if getattr(original, "_stepscope_counts", False):
        return

    @functools.wraps(original)
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not release.module("eager.context").executing_eagerly():
            return original(self, *args, **kwargs)
        if kind:
            return steps.run(kind, lambda: original(self, *args, **kwargs))
        graph = self._func_graph
        return steps.run(graph.name, lambda: original(self, *args, **kwargs), lambda: _some_of(graph.variables))

    call._stepscope_counts = True  # type: ignore[attr-defined]
    setattr(owner, method, call)


# By module: the class, its method, and the kind of step unless that is a function's name.
_EAGER_CALLS = (
    ("eager.function", "ConcreteFunction", "_call_flat", None),
    ("eager.polymorphic_function.monomorphic_function", "ConcreteFunction", "_call_flat", None),
    ("eager.polymorphic_function.concrete_function", "ConcreteFunction", "_call_flat", None),
    ("eager.backprop", "GradientTape", "gradient", "gradient"),
    ("data.ops.iterator_ops", "OwnedIterator", "_next_internal", "a dataset"),
    ("data.ops.iterator_ops", "IteratorV2", "_next_internal", "a dataset"),
)


def _count_predictions(steps: Steps, is_alternating: bool) -> None:
    calls = 0

    def run_either(plain: predictions.Prediction, changed: Optional[predictions.Prediction]) -> Any:
        nonlocal calls
        if changed is None or not is_alternating:
            return steps.run("predict", (changed or plain).run)
        calls += 1
        is_changed = calls % 4 in (2, 3)  # A B B A, so that a drift falls on both sides.

        def timed() -> Any:
            began = time.monotonic()
            result = (changed if is_changed else plain).run()
            if calls > 4:  # The first of each side builds its function.
                steps.clock.add_to_side(is_changed, time.monotonic() - began)
            return result

        return steps.run("predict", timed)

    predictions.run_either = run_either


def install(plan: Plan, path: str) -> None:
    steps = Steps(plan, path)
    plan.count_steps = steps.clock.count
    imports.after("tensorflow.python.client.session", functools.partial(_patch_sessions, steps))
    for name, *call in _EAGER_CALLS:
        imports.after("tensorflow.python." + name, functools.partial(_patch_eager, steps, *call))
    _count_predictions(steps, plan.is_alternating)
