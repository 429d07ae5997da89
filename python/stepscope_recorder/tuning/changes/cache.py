"""Keeps the elements that a stage makes, if they are the same in every epoch.

A `shuffle` or a `repeat` before a `map` does not look at the elements, so it can move behind the cache.
"""

import itertools
import sys
from typing import Any, Iterator, List

from ...core import limits, release
from ...pipelines import stages
from .. import shared_state, sites
from ..change import INPUT_RULES, Change, Offer, UnfitError
from ..hooks import datasets, restarts

_METHODS = ("map", "filter", "flat_map", "interleave", "from_generator")
_ORDERING = ("shuffle", "repeat")
_MOST_SHARE_OF_MEMORY = 0.5
_BYTES_FOR_EACH_ELEMENT = 256  # TensorFlow's own, beside the values.
_CHANGING_OPS = ("Placeholder", "Var", "Random", "IteratorGetNext", "PyFunc", "EagerPyFunc", "QueueDequeue")


def _calls_to_move(call: Any) -> List[Any]:
    """From the earliest call that orders elements, through maps, to `call`. Empty if none has to move."""
    calls = list(itertools.takewhile(lambda one: one.method in ("map", *_ORDERING), call.upstream()))[::-1]
    return list(itertools.dropwhile(lambda one: one.method == "map", calls))


def _reads_what_changes(dataset: Any) -> bool:
    """As an iterator does that is started again with other feeds."""
    if release.module("eager.context").executing_eagerly():
        return False
    return any(op.type.startswith(_CHANGING_OPS) for op in restarts.ops_behind(dataset._variant_tensor.op))


def edit_for(call: Any, argument: str) -> str:
    moved = _calls_to_move(call)
    if not moved:
        return f"Add `.cache({argument})` after `{call.method}`."
    ordering = " and ".join(f"`{one.method}`" for one in moved if one.method in _ORDERING)
    edit = f"Add `.cache({argument})` after `{call.method}`, and move {ordering} behind that."
    if moved[0].written_as == "list_files":
        edit += " `list_files` has a `shuffle` of all its files inside: give it `shuffle=False`, and write that out."
    return edit


def offers(call: Any) -> Iterator[Offer]:
    if call.method not in _METHODS:
        raise UnfitError()
    moved = _calls_to_move(call)
    last = datasets.stage_of(moved[0].args[0]) if moved else call.stage
    frozen = [*stages.from_source(last), *(one.stage for one in moved if one.method == "map")]
    if any(one.traits & stages.VARIES or "Shuffle" in one.type for one in frozen) or _reads_what_changes(call.dataset):
        raise UnfitError("what it makes, or the order of that, may differ from one epoch to the next")
    if any("Repeat" in stage.type for stage in frozen):
        raise UnfitError("it comes after a `repeat`")
    code = [stage.python for stage in frozen if stage.python]
    for one in code:
        shared_state.check_can_be_skipped(one)
    each, count = call.stage.element_bytes, last.elements
    size = None if each is None or count is None else count * (each + _BYTES_FOR_EACH_ELEMENT)
    if size is not None and size > limits.spare_memory_bytes() * _MOST_SHARE_OF_MEMORY:
        raise UnfitError(f"a cache of {size / 1e6:,.0f} MB would take over half of the free memory")
    yield Offer(
        True,
        "in memory",
        edit_for(call, ""),
        # Where only the recording shows the size, it holds only for the same data.
        depends_on=sites.digest([one.digest for one in code], size is None and (count, sys.argv[1:])),
        needs_finding=size is None,
        needs_comparison=bool(code),
        extra_bytes=int(size or limits.spare_memory_bytes() * _MOST_SHARE_OF_MEMORY),
    )


def with_cache(call: Any, *arguments: Any) -> Any:
    moved = _calls_to_move(call)
    dataset = moved[0].args[0] if moved else None
    for one in moved:
        if one.method == "map":
            call = one.again(dataset)
            dataset = call.dataset
    call = call.then("cache", *arguments)
    for one in moved:
        call = datasets.kept_from_repeat(call) if one.method == "map" else one.again(call.dataset)
    return call


CHANGE = Change(
    "cache", hook="datasets", rules=("input-cache", *INPUT_RULES), offers=offers, apply=lambda call, _: with_cache(call)
)
