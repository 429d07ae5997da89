"""Describes each stage as the program makes it. Datasets have no public way to tell, so any attribute may be absent."""

import inspect
import re
from types import FrameType
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..core import padding
from ..storage import graphs, stacks
from ..tf2 import origins
from . import files, python_code

# As in src/model/datasets.h.
VARIES, RUNS_PYTHON, ENDLESS, AUTOTUNED, FIXED_SHAPE, OF_KERAS, IN_FILE = (1 << bit for bit in range(7))

_STAGE = re.compile(r"_?(\w+Dataset)(V\d)?$")
_RANDOM_OP = re.compile("Random|Multinomial|TruncatedNormal|Distorted|Rng|Sampler")
# TensorFlow calls these stateful, though they give the same each time. A called function's own ops are looked at.
_HARMLESS_OP = re.compile(
    "Assert|Print|ReadFile|LookupTable(Find|Size)|HashTable|PyFunc|Dataset|PartitionedCall|If$|While$|Case$|TensorArray"
)
_UNTIMED_OPS = ("Const", "Placeholder", "Identity", "NoOp")
_KEEP_COUNT = ("Map", "Shuffle", "Cache", "Prefetch", "Options", "Model", "Optimize", "Filter", "Parse", "Ignore")
_FILE_READERS = {"TFRecordDataset": False, "TextLineDataset": True}  # Whether they are of text.
_MOST_STAGES = 64
_MOST_COPIED_BYTES = 48 << 20
_MOST_OPS, _MOST_PLACES_OF_TYPE, _MOST_FILES = 2000, 8, 100000


class Stage(NamedTuple):
    type: str
    stack: List[stacks.Place]
    source: Any  # The stage before it, or None. Of several, the one with most ops behind it.
    traits: int
    size: Optional[int]  # Of its batches or its buffer.
    parallelism: Optional[int]
    elements: Optional[int]  # In one pass. After a filter, at most so many.
    element_bytes: Optional[int]
    ops: Dict[str, Optional[stacks.Place]]  # The types in its function, with the line if one makes them all.
    python_functions: Sequence[str]
    python: Optional[python_code.Reach] = None  # What its py_funcs run.
    draws_random: bool = False
    keeps_state: bool = False
    padded: Optional[padding.Padding] = None  # Of the arrays that it or an earlier stage holds.


def stage_of(handle: Any) -> Optional[Stage]:
    return getattr(handle, "_stepscope_stage", None)


def last_stage_of(dataset: Any) -> Optional[Stage]:
    return stage_of(getattr(dataset, "_variant_tensor_attr", dataset))  # Before 1.14, it has no handle.


def from_source(last: Optional[Stage]) -> List[Stage]:
    """Only the last ones, since a program can join thousands of datasets, one at a time."""
    stages: List[Stage] = []
    while last is not None and len(stages) < _MOST_STAGES:
        stages.append(last)
        last = last.source
    return stages[::-1]


def users_place(stack: Sequence[stacks.Place]) -> Optional[stacks.Place]:
    places = [place for place in reversed(stack) if not stacks.is_framework(place[0])]
    return next((place for place in places if "-packages/" not in place[0]), places[0] if places else None)


def _value(tensor: Any) -> Any:
    """None unless it is constant. TensorFlow's own `constant_value` would forbid the program to feed it."""
    if type(tensor).__name__ == "EagerTensor":
        return tensor.numpy()
    op = getattr(tensor, "op", None)
    while op is not None and op.type in ("Reshape", "Identity", "Cast"):
        op = op.inputs[0].op
    if op is None or op.type != "Const":
        return None
    from tensorflow.python.framework import tensor_util

    return tensor_util.MakeNdarray(op.get_attr("value"))


def _number(members: Dict[str, Any], *names: str) -> Optional[int]:
    found = next((members[name] for name in names if name in members), None)
    value = found if type(found) is int else _value(found)
    return int(value) if value is not None and getattr(value, "ndim", 0) == 0 else None


def _flat(structure: Any) -> List[Any]:
    """Before 1.14, a dataset keeps its tensors and shapes in the program's own tuples and dictionaries."""
    from tensorflow.python.util import nest

    return list(nest.flatten(structure))


def _length(members: Dict[str, Any]) -> Optional[int]:
    """Of the tensors that a dataset slices."""
    tensors = _flat(members.get("_tensors", ()))
    sizes = tensors[0].shape.as_list() if tensors and tensors[0].shape.ndims else [None]
    return sizes[0]


def _padding_of(tensor: Any) -> Optional[padding.Padding]:
    """A graph's constant can only be read by copying it, so that is done only for what may be ids."""
    shape = getattr(tensor, "shape", None)
    if shape is None or not shape.ndims or not padding.may_fit(shape.as_list()):
        return None
    if type(tensor).__name__ == "EagerTensor":
        from ..tf2 import devices  # Slow to load, and `apply` never needs it.

        device = getattr(tensor, "backing_device", "")  # Version 1.10 lacks it.
        is_at_hand = "localhost" in device and ":CPU:" in device and not devices.is_asynchronous()
        is_numeric = tensor.dtype.is_integer or tensor.dtype.is_floating
        return padding.of_array(tensor._numpy()) if is_at_hand and is_numeric else None
    may_be_ids = (
        tensor.dtype.is_integer and shape.ndims == 2 and shape.num_elements() * tensor.dtype.size <= _MOST_COPIED_BYTES
    )
    array = _value(tensor) if may_be_ids and tensor.op.type == "Const" else None
    return None if array is None else padding.of_array(array)


def _count(name: str, members: Dict[str, Any], before: Optional[Stage]) -> Tuple[Optional[int], bool]:
    """The elements in one pass, and whether it has no end."""
    count, is_endless = (before.elements, bool(before.traits & ENDLESS)) if before else (None, False)
    number = _number(members, "_count", "_batch_size", "_batch_size_t", "_num_shards")
    if name in ("Tensor", "TensorSlice"):
        return (1 if name == "Tensor" else _length(members)), False
    if name == "Range":
        start, stop, step = (_number(members, part) for part in ("_start", "_stop", "_step"))
        return (None if start is None or stop is None or not step else max(-((start - stop) // step), 0)), False
    if "Repeat" in name and number is not None and number < 0:
        return None, True
    if name == "Take" and number is not None and number >= 0:
        return (number if count is None else min(count, number)), False
    if count is None or (name.startswith(_KEEP_COUNT) and "Batch" not in name) or name in ("ParallelMap", "Zip"):
        return count, is_endless
    if number is None or number <= 0:
        return None, False
    if name.endswith("Batch") or name == "Shard":
        return -(-count // number), False
    return (count * number if "Repeat" in name else max(count - number, 0) if name == "Skip" else None), False


def _flat_parts(dataset: Any) -> Iterable[Tuple[Any, Any]]:
    structure = getattr(dataset, "_element_structure", dataset)
    if hasattr(structure, "_flat_shapes"):
        return zip(structure._flat_shapes, structure._flat_types)
    return zip(_flat(dataset.output_shapes), _flat(dataset.output_types))


def _element_layout(dataset: Any) -> Tuple[bool, Optional[int]]:
    """Whether all its elements have one shape, and their bytes."""
    try:
        parts = [(shape.num_elements(), dtype) for shape, dtype in _flat_parts(dataset)]
    except (AttributeError, NotImplementedError, TypeError, ValueError):
        return False, None
    if any(count is None or dtype.name in ("variant", "resource") for count, dtype in parts):
        return False, None
    has_text = any(dtype.name == "string" for _, dtype in parts)
    return True, None if has_text else sum(count * dtype.size for count, dtype in parts)


def _graph_of(function: Any) -> Any:
    return getattr(function, "_stepscope_graph", None) or origins.graph_of(function)


def _ops_of(wrapper: Any) -> Optional[List[Any]]:
    """Those of a function and of all that it calls. None if some cannot be seen."""
    function = getattr(wrapper, "_function", wrapper)
    pending = [_graph_of(function)]
    seen: Set[str] = set()
    ops: List[Any] = []
    while pending:
        graph = pending.pop()
        if graph is None or len(ops) > _MOST_OPS:
            return None
        ops += graph.get_operations()
        pending += [_graph_of(one) for name, one in graph._functions.items() if name not in seen]
        seen.update(graph._functions)
    return ops


def _varies(op: Any) -> bool:
    is_stateful = op._is_stateful if hasattr(op, "_is_stateful") else op.op_def.is_stateful
    return bool(_RANDOM_OP.search(op.type) or (is_stateful and not _HARMLESS_OP.search(op.type)))


def _place_of(ops: List[Any]) -> Optional[stacks.Place]:
    places = {users_place(graphs.stack_of_op(op)) for op in ops} if len(ops) <= _MOST_PLACES_OF_TYPE else set()
    return places.pop() if len(places) == 1 else None


def _given_function(wrapper: Any, frame: Optional[FrameType]) -> Any:
    """In 1.14 only the constructor that is running has it."""
    defun = getattr(wrapper, "_function", wrapper)
    if hasattr(defun, "_stepscope_graph"):  # Before 1.14, it is a variable of the function that TensorFlow wraps it in.
        return inspect.getclosurevars(defun._func).nonlocals.get("func")
    if hasattr(wrapper, "_func"):
        return wrapper._func
    while frame is not None and frame.f_code.co_name == "__init__":
        for name in {"map_func", "predicate", "scan_func"}.intersection(frame.f_code.co_varnames):
            return frame.f_locals.get(name)
        frame = frame.f_back
    return None


def _with_function(stage: Stage, wrapper: Any, caller: Optional[FrameType]) -> Stage:
    ops = _ops_of(wrapper)
    by_type: Dict[str, List[Any]] = {}
    for op in ops or ():
        if op.type not in _UNTIMED_OPS:
            by_type.setdefault(op.type, []).append(op)
    # A shuffle inside the function is frozen by a cache like any other draw.
    varying = [name for name, own in by_type.items() if "Shuffle" in name or _varies(own[0])]
    drawing = [name for name in varying if "Shuffle" in name or _RANDOM_OP.search(name)]
    varies = ops is None or bool(varying)
    stage = stage._replace(draws_random=bool(drawing), keeps_state=ops is None or varying != drawing)
    if any("PyFunc" in name for name in by_type):
        reach = python_code.Reach(_given_function(wrapper, caller))
        varies |= reach.may_vary
        stage = stage._replace(
            traits=stage.traits | RUNS_PYTHON,
            python_functions=sorted(reach.function_names),
            python=reach,
            draws_random=stage.draws_random or reach.draws_random,
            keeps_state=stage.keeps_state or reach.keeps_state,
        )
    places = {name: None if stage.traits & OF_KERAS else _place_of(own) for name, own in by_type.items()}
    return stage._replace(traits=stage.traits | VARIES * varies, ops=places)


def _has_varying(last: Optional[Stage]) -> bool:
    return any(stage.traits & VARIES or "Shuffle" in stage.type for stage in from_source(last))


def inputs_of(members: Dict[str, Any]) -> List[Any]:
    """The datasets that one with these attributes reads."""
    joined = [*_flat(members.get("_datasets", ())), *members.get("_data_inputs", ())]
    named = [members.get(name) for name in ("_selector_input", "_input_dataset", "_dataset_to_concatenate")]
    return [one for one in named + joined if one is not None]


def _sources(members: Dict[str, Any]) -> List[Any]:
    """The one with most ops behind it is the first."""
    found = list(filter(None, map(last_stage_of, inputs_of(members))))
    return sorted(found, key=lambda last: -sum(len(stage.ops) for stage in from_source(last))) if found[1:] else found


def _is_tensorflows(dataset: Any) -> bool:
    """Any other has attributes that mean something else, and methods that may not work until it is made."""
    return str(type(dataset).__module__).startswith(("tensorflow.", "tensorflow_core."))


def describe(
    name: str, dataset: Any, stack: List[stacks.Place], caller: Optional[FrameType], reads_arrays: bool
) -> Stage:
    is_known = _is_tensorflows(dataset)
    members = vars(dataset) if is_known else {"_input_dataset": vars(dataset).get("_input_dataset")}
    source, *others = _sources(members) or [None]
    elements, is_endless = _count(name[: -len("Dataset")], members, source)
    has_fixed_shape, element_bytes = _element_layout(dataset) if is_known else (False, None)
    size = _number(members, "_batch_size", "_batch_size_t", "_buffer_size")
    parallelism = _number(members, "_num_parallel_calls", "_num_parallel_calls_t")
    traits = {
        VARIES: "Random" in name or "Directed" in name or any(map(_has_varying, others)),
        ENDLESS: is_endless,
        AUTOTUNED: -1 in (size, parallelism),
        FIXED_SHAPE: has_fixed_shape,
        OF_KERAS: any("data_adapter" in place[0] for place in stack),
        IN_FILE: name == "CacheDataset" and _value(members.get("_filename")) != b"",
    }
    bits = sum(bit for bit, is_set in traits.items() if is_set)
    stage = Stage(name, stack, source, bits, size, parallelism, elements, element_bytes, {}, ())
    own = map(_padding_of, _flat(members.get("_tensors", ())) if reads_arrays else ())
    stage = stage._replace(padded=padding.widest([*own, *(one.padded for one in (source, *others) if one)]))
    wrapper = next((members[key] for key in ("_map_func", "_predicate", "_scan_func") if key in members), None)
    return stage if wrapper is None else _with_function(stage, wrapper, caller)


def _paths_of(dataset: Any) -> Any:
    given = vars(dataset).get("_filenames")
    if hasattr(given, "op"):  # Before 1.14, it can be a tensor.
        return _value(given)
    names = getattr(given, "__dict__", {})
    names = vars(names["_dataset"]) if "_dataset" in names else names  # Version 1 wraps each dataset.
    return _value(_flat(names["_tensors"])[0]) if 0 < (_length(names) or 0) <= _MOST_FILES else None


def with_record_count(stage: Stage, dataset: Any) -> Stage:
    """`stage` is the one that does the work of `dataset`, which for a reader of files is a flat_map over them."""
    name = type_of(dataset)
    if name not in _FILE_READERS or stage.elements is not None or not _is_tensorflows(dataset):
        return stage
    paths = _paths_of(dataset)
    return (
        stage if paths is None else stage._replace(elements=files.count_records(list(paths.flat), _FILE_READERS[name]))
    )


def type_of(dataset: Any) -> Optional[str]:
    """None for one that is no stage, such as an adapter."""
    named = _STAGE.match(type(dataset).__name__)
    return named.group(1) if named else None


def note_dataset(dataset: Any, handle: Any, caller: FrameType, reads_arrays: bool) -> None:
    """The stage is kept on the dataset's handle, which is all that a function is given."""
    name, known = type_of(dataset), stage_of(handle)
    if not name or not hasattr(handle, "__dict__"):
        return
    if known is None:
        handle._stepscope_stage = describe(name, dataset, stacks.stack_of(caller), caller, reads_arrays)
    else:
        handle._stepscope_stage = with_record_count(known, dataset)
