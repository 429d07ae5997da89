"""Moves maps behind the `batch` that follows them, so that each is called once for a whole batch."""

import itertools
from typing import Any, Callable, Dict, Iterator, List

from ...core import release
from ...pipelines import stages
from ...tf2 import origins
from ..change import INPUT_RULES, Change, Offer, UnfitError
from ..hooks import datasets

_ORDERING = ("shuffle", "repeat", "take", "skip", "prefetch")  # They do not look at the elements.
_ELEMENTWISE = frozenset(
    """Abs Add AddV2 Cast Ceil ClipByValue Cos Div DivNoNan Equal Exp Expm1 Floor FloorDiv FloorMod Greater GreaterEqual
    Identity Less LessEqual Log Log1p LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg NotEqual Pow RealDiv
    Reciprocal Relu Relu6 Round Rsqrt SelectV2 Sigmoid Sign Sin Softplus Sqrt Square SquaredDifference Sub
    Tanh""".split()
)


def _graph_of(call: Any) -> Any:
    return origins.graph_of(getattr(call.dataset, "_dataset", call.dataset)._map_func.function)


def _works_on_batches(graph: Any) -> bool:
    """Whether every op treats a new first dimension as more of the same."""
    from_element = {tensor.name for tensor in graph.inputs[: len(graph.inputs) - len(graph.external_captures)]}
    for op in graph.get_operations():
        ranks = [tensor.shape.ndims for tensor in op.inputs if tensor.name in from_element]
        if not ranks:
            continue
        is_one_hot = op.type == "OneHot" and op.get_attr("axis") == -1 and op.inputs[0].name in from_element
        is_elementwise = op.type in _ELEMENTWISE and set(ranks) == {op.outputs[0].shape.ndims}
        if not is_elementwise and not (is_one_hot and len(ranks) == 1):
            return False
        from_element.add(op.outputs[0].name)
    return all(tensor.name in from_element for tensor in graph.outputs)


def _can_move(call: Any) -> bool:
    if call.method != "map" or not call.args[1:]:
        return call.method in _ORDERING
    sides = (call.stage, datasets.stage_of(call.args[0]))
    is_plain = not call.stage.traits & (stages.VARIES | stages.RUNS_PYTHON) and "Map" in call.stage.type
    return is_plain and all(stage.traits & stages.FIXED_SHAPE for stage in sides)


def _calls_to_move(batch: Any) -> List[Any]:
    """From the earliest map that can move, up to the batch."""
    calls = list(itertools.takewhile(_can_move, batch.before.upstream() if batch.before else ()))[::-1]
    return list(itertools.dropwhile(lambda one: one.method != "map", calls))


def _offers(call: Any) -> Iterator[Offer]:
    maps = [one for one in _calls_to_move(call) if one.method == "map"] if call.method == "batch" else []
    if not maps:
        raise UnfitError()
    names = {getattr(one.function, "__name__", "function"): _works_on_batches(_graph_of(one)) for one in maps}
    written = "".join(
        f".map({name})" if is_direct else f".map(lambda *batch: tf.vectorized_map(lambda one: {name}(*one), batch))"
        for name, is_direct in names.items()
    )
    yield Offer(
        True, f"{len(maps)} map{'s' * (len(maps) > 1)}", f"Take the maps out, and add `{written}` after `batch`."
    )


def _for_batches(function: Callable[..., Any]) -> Callable[..., Any]:
    import tensorflow as tf

    # A loop in place of an op that cannot be converted would gain nothing.
    options: Dict[str, bool] = {"fallback_to_while_loop": False} if release.version() >= (2, 3) else {}
    return lambda *batch: tf.vectorized_map(lambda one: function(*one), batch, **options)


def _map_batches(call: Any, batches: Any) -> Any:
    if _works_on_batches(_graph_of(call)):
        moved = call.again(batches)
        # Python can look at the shapes that it is given, and do something else.
        if [op.type for op in _graph_of(moved).get_operations()] == [
            op.type for op in _graph_of(call).get_operations()
        ]:
            return moved
    return call.again(
        batches, lambda source, _, *args, **kwargs: source.map(_for_batches(call.function), *args, **kwargs)
    )


def _apply(batch: Any, _: Any) -> Any:
    calls = _calls_to_move(batch)
    dataset, last = calls[0].args[0], calls[0].before
    for call in [*calls, batch]:
        if call.method != "map":
            last = call.again(dataset)
        elif last:
            last = datasets.kept_from_repeat(last)
        dataset = last.dataset if last else dataset
    for call in calls:
        if call.method == "map":
            last = _map_batches(call, dataset)
            dataset = last.dataset
    return last


CHANGE = Change(
    "batch-first", hook="datasets", rules=("input-vectorize", *INPUT_RULES), offers=_offers, apply=_apply, rounds=True
)
