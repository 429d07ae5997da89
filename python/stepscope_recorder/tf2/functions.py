"""Recognises the calls of TensorFlow 2: of a tf.function, of an iterator, and of a gradient tape."""

import re
import weakref
from types import FrameType
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from ..core import catalog, feeds, kinds, roles
from ..storage import journal, stacks, store, wire
from . import devices, function_graph

_KERAS_ROLES = {
    "fit": "train",
    "train_on_batch": "train",
    "evaluate": "evaluate",
    "test_on_batch": "evaluate",
    "predict": "predict",
    "predict_on_batch": "predict",
}
# Before 2.2, one loop serves all three, also for the validation inside `fit`.
_KERAS_LOOPS = ("run_one_epoch", "model_iteration")
_KERAS_MODES = {"train": "train", "test": "evaluate", "predict": "predict"}
_STEADY_CALLS = 8  # A new graph after so many calls is a one-off, and so cold. Sooner, it is part of the loop.
_GRAPHS_COLLECTED = 8  # For a kind. After that, it only pays for a graph that is about to be traced.
_LONGEST_VALUE, _CHANGES_SHOWN = 40, 3

INPUT, GRADIENT = roles.INPUT, "gradient"

_EAGER_NOTE = (
    "The program runs ops eagerly, outside any tf.function. Of those, only GradientTape.gradient and the reading of "
    "datasets are traced; the rest count as Python between calls. Put @tf.function on the step to see all its ops."
)


class Target:
    """What is called: one concrete function, one iterator, or any gradient tape."""

    def __init__(self, name: str, source: Any = None) -> None:
        self.name = name
        self.graph = function_graph.FunctionGraph(source)
        self.plans: Dict[Tuple[int, int], Tuple[Any, catalog.Plan]] = {}  # By site, with the catalog that made each.
        self.has_run = source is None

    def __deepcopy__(self, _: Any) -> "Target":
        return self  # Its plans are the recorder's, and no part of a function that the program copies.


def _frames(frame: Optional[FrameType]) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _keras_frame(caller: FrameType) -> Optional[FrameType]:
    for frame in _frames(caller):
        file = frame.f_code.co_filename
        if not stacks.is_framework(file):
            break
        if "keras/" in file and frame.f_code.co_name in (*_KERAS_ROLES, *_KERAS_LOOPS):
            return frame
    return None


def _keras_role(frame: FrameType) -> Optional[str]:
    name = frame.f_code.co_name
    return _KERAS_MODES.get(frame.f_locals.get("mode", "")) if name in _KERAS_LOOPS else _KERAS_ROLES[name]


def _batches_in_call(keras: FrameType) -> Any:
    """Keras 2 keeps the number in a variable, and its loop has a copy that can be read without running an op."""
    handler = getattr(keras.f_locals.get("data_handler"), "__dict__", {})
    if type(handler.get("_step_increment")) is int:
        return handler["_step_increment"] + 1
    return getattr(keras.f_locals.get("self"), "__dict__", {}).get("steps_per_execution")


def _role_of(target: Target, site: FrameType) -> Optional[str]:
    source = target.graph.source
    suggested = roles.role_in_name(target.name) or roles.role_of_callers(site)
    # A function that is called on a tape is the forward pass of a step whose other parts are eager.
    if source is None or not devices.native_api().TFE_Py_TapeSetIsEmpty():
        return suggested or "train"
    handles = {id(getattr(one, "_handle", None)) for one in function_graph.trainable_variables(source)}
    work = roles.Work(
        ops=[op for graph in target.graph.with_nested() for op in graph.get_operations()],
        weights={
            id(inner.op)
            for outer, inner in zip(source.external_captures, source.internal_captures)
            if id(outer) in handles
        },
        results=source.outputs,
        has_data=len(source.inputs) > len(source.internal_captures) or roles.has_type(source.get_operations(), "Iter"),
    )
    return roles.role_of_work(work, suggested)


def _name_in_traces(argument: Any) -> str:
    return re.sub(r"[^a-z0-9]", "_", argument.op.name.lower())


def arguments_fed(target: Target, inputs: List[Any], with_padding: bool) -> Optional[List[feeds.Feed]]:
    """None if they cannot be read without waiting for a device. `inputs` end with what the function has captured."""
    from tensorflow.python.framework import ops

    source = target.graph.source
    if source is None or devices.is_asynchronous():
        return None
    arguments = inputs[: len(source.inputs) - len(source.internal_captures)]
    tensors = [(one, inner) for one, inner in zip(arguments, source.inputs) if type(one) is ops.EagerTensor]
    numeric = [(one, inner) for one, inner in tensors if one.dtype.is_floating or one.dtype.is_integer]
    if not all("/job:localhost/" in one.backing_device and ":CPU:" in one.backing_device for one, _ in numeric):
        return None
    return [
        feeds.Feed(
            "", feeds.describe_input(one._numpy(), with_padding), tensor_id=one._id, argument=_name_in_traces(inner)
        )
        for one, inner in numeric
    ]


def _describe_argument(value: Any) -> str:
    if type(value).__name__ in ("TensorSpec", "SparseTensorSpec", "RaggedTensorSpec", "VariableSpec"):
        sizes = "?" if value.shape.rank is None else ",".join(str(size) for size in value.shape.as_list())
        return "{}[{}]".format(value.dtype.name, sizes.replace("None", "?"))
    if type(value) is str:  # Its text may be a secret. What follows the NUL only tells one from another.
        return "a Python string\0{}".format(hash(value))
    if value is None or type(value) in (bool, int, float):
        return "the Python value " + ascii(value)[:_LONGEST_VALUE]
    return "a Python object"


def _arguments_of(concrete: Any, function: Any) -> Dict[str, str]:
    from tensorflow.python.util import nest

    positional, named = concrete.structured_input_signature or ((), {})
    older = getattr(getattr(function, "_function_spec", None), "arg_names", ())
    parameters = list(getattr(getattr(concrete, "function_type", None), "parameters", older))
    names = parameters[: len(positional)] + ["number {}".format(i + 1) for i in range(len(parameters), len(positional))]
    return {
        name + "".join("[{!r}]".format(key) for key in path): _describe_argument(leaf)
        for name, value in [*zip(names, positional), *named.items()]
        for path, leaf in zip(nest.yield_flat_paths(value), nest.flatten(value))
    }


class _Version(NamedTuple):
    """One of the graphs that a kind's calls have run."""

    function: Any  # A weak reference to its tf.function, or None.
    tracings: int  # How often that had been traced.
    arguments: Dict[str, str]


def _describe_change(name: str, before: str, now: str) -> str:
    before, now = before.partition("\0")[0], now.partition("\0")[0]
    return "the argument {} changed from {} to {}".format(name, before, "another" if now == before else now)


def _cause(before: _Version, now: _Version) -> str:
    """Empty if the graph was traced earlier, and only runs for the first time."""
    if now.function is None:
        return ""
    if before.function is None or before.function() is not now.function():
        return "it was a new tf.function, which knows nothing of the graphs of the one before"
    if now.tracings == before.tracings:
        return ""
    changes = [
        _describe_change(name, *pair)
        for name in {**before.arguments, **now.arguments}
        for pair in [(before.arguments.get(name, "nothing"), now.arguments.get(name, "nothing"))]
        if pair[0] != pair[1]
    ]
    objects = [name for name, text in now.arguments.items() if text == "a Python object"]
    if not changes and objects:
        return "the argument {} was another Python object".format(" or ".join(objects[:_CHANGES_SHOWN]))
    return ", and ".join(changes[:_CHANGES_SHOWN]) or "a variable passed to it, or the device, was another one"


class _History:
    def __init__(self, version: _Version, index: int) -> None:
        self.latest, self.index_of_latest = version, index
        self.graphs = 1
        self.is_retraced = False  # The latest graph was made by its call,
        self.cause = ""  # and why the last such one was.
        self.unwritten, self.unwritten_seconds = 0, 0.0


class Functions:
    """The part of a recorder's catalog that is for TensorFlow 2."""

    def __init__(self, files: store.Store, known: catalog.Catalog) -> None:
        self._store, self._catalog = files, known
        self._histories: Dict[catalog.Kind, _History] = {}
        self._kinds_run: Set[Optional[catalog.Kind]] = set()

    def _describe(self, target: Target, caller: FrameType) -> kinds.Job:
        keras = _keras_frame(caller)
        role = keras and _keras_role(keras)
        if target.name == GRADIENT and target.graph.source is None:
            self._store.add_note(_EAGER_NOTE)
        if target.name == INPUT and target.graph.source is None:
            return kinds.Job(INPUT, "next(iterator)", (INPUT, role or ""), True, "next(iterator)")
        if target.name == "initialize_variables":
            return kinds.Job("initialize", target.name, ("initialize",), True, "tf.function")
        batches = keras and _batches_in_call(keras)
        if type(batches) is int and batches > 1:
            self._store.add_note("With steps_per_execution={0}, a step here is {0} batches.".format(batches))
        entry_point = "GradientTape.gradient" if target.graph.source is None else "tf.function"
        job = kinds.Job(role or target.name, target.name, (role or "", target.name), False, entry_point)
        return job if role else job._replace(role=_role_of(target, catalog.site_of(caller)) or "")

    def plan_for(self, target: Target, caller: FrameType) -> catalog.Plan:
        site = catalog.site_of(caller)
        key = (id(site.f_code), site.f_lasti)
        owner, plan = target.plans.get(key, (None, None))
        if owner is self and plan is not None:
            return plan
        kind = None
        # What a py_function calls is part of that op, or of the pipeline that runs it.
        if not any(frame.f_code.co_filename.endswith("script_ops.py") for frame in _frames(caller)):
            variables = function_graph.trainable_variables(target.graph.source)
            model = str(sorted(str(variable.shape) for variable in variables))
            place = (site.f_code.co_filename, site.f_lineno)
            with self._store.lock:
                kind = self._catalog.kind_for(self._describe(target, caller), place, model, caller, _threads(), [])
        plan = catalog.Plan(kind, [site.f_code], kind not in self._kinds_run)
        plan.is_fresh = not target.has_run
        self._kinds_run.add(kind)
        target.graph.call_stack = target.graph.call_stack or stacks.stack_of(site)
        target.plans[key] = (self, plan)
        return plan

    def note_graph(self, kind: catalog.Kind, index: int, concrete: Any, function: Any) -> Tuple[bool, bool]:
        """A call has a new graph. Returns whether that is a one-off, and whether the kind has had only a few."""
        tracings = (
            function.experimental_get_tracing_count() if hasattr(function, "experimental_get_tracing_count") else index
        )
        version = _Version(
            None if function is None else weakref.ref(function), tracings, _arguments_of(concrete, function)
        )
        history = self._histories.get(kind)
        if history is None:
            self._histories[kind] = _History(version, index)
            return True, True
        is_one_off = index - history.index_of_latest >= _STEADY_CALLS
        cause = _cause(history.latest, version)
        history.is_retraced, history.cause = bool(cause), cause or history.cause
        history.latest, history.index_of_latest = version, index
        history.graphs += 1
        return is_one_off, is_one_off or history.graphs <= _GRAPHS_COLLECTED

    def note_retrace(self, kind: catalog.Kind, seconds: float) -> None:
        """The call that `note_graph` was told of has ended. Under thinning, one record stands for several."""
        history = self._histories[kind]
        if history.is_retraced:
            history.unwritten += 1
            history.unwritten_seconds += seconds
        if history.unwritten >> self._store.call_space.level:
            self._write_retraces(kind, history)

    def _write_retraces(self, kind: catalog.Kind, history: _History) -> None:
        numbers = (kind.number, history.unwritten, int(history.unwritten_seconds * 1e9))
        fields = b"".join(wire.number(field, value) for field, value in enumerate(numbers, 1))
        record = journal.record(journal.RETRACES, fields + wire.text(4, history.cause))
        with self._store.lock:
            if self._store.call_space.reserve(len(record)):
                self._store.add_calls(record)
                history.unwritten, history.unwritten_seconds = 0, 0.0

    def finish(self) -> None:
        for kind, history in list(self._histories.items()):
            if history.unwritten:
                self._write_retraces(kind, history)


def _threads() -> bytes:
    """The sizes of the thread pools, as a session's ConfigProto would give them."""
    from tensorflow.python.eager import context

    current = context.context()
    sizes = ((2, current._intra_op_parallelism_threads), (5, current._inter_op_parallelism_threads))
    return b"".join(wire.number(field, size % (1 << 64)) for field, size in sizes if size)
