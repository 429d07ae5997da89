"""Keeps the seeds of the program's random ops as they would be without our changes."""

import contextlib
import functools
import itertools
import threading
from typing import Any, Iterator, List, Optional, Sequence, Tuple

from ..core import release

Seeds = Tuple[Any, Any]
_FIXED_SEED = 1


class _State(threading.local):
    noted: Optional[List[Seeds]] = None
    to_repeat: Optional[List[Seeds]] = None


_state = _State()


@contextlib.contextmanager
def noting() -> Iterator[List[Seeds]]:
    outer, _state.noted = _state.noted, []
    try:
        yield _state.noted
    finally:
        _state.noted = outer


@contextlib.contextmanager
def repeating(seeds: Sequence[Seeds]) -> Iterator[None]:
    """For a stage that is made a second time."""
    outer, _state.to_repeat = _state.to_repeat, list(seeds)
    try:
        yield
    finally:
        _state.to_repeat = outer


@contextlib.contextmanager
def own_ops() -> Iterator[None]:
    """Older versions take an op's seed from the number of ops before it. Those made in here take no number or name."""
    if release.module("eager.context").executing_eagerly():
        yield
        return
    graph = release.module("framework.ops").get_default_graph()
    first = getattr(graph, "_next_id_counter", None)  # Newer versions have none.
    try:
        with graph.name_scope("stepscope"):
            yield
    finally:
        if first is not None:
            graph._stepscope_added = getattr(graph, "_stepscope_added", 0) + graph._next_id_counter - first


def install(module: Any, fixes_seeds: bool) -> None:
    original, counter = module.get_seed, itertools.count(1)

    def draw(op_seed: Any) -> Seeds:
        graph = release.module("framework.ops").get_default_graph()
        added = getattr(graph, "_stepscope_added", 0)
        if not added:
            return original(op_seed)  # type: ignore[no-any-return]
        with graph._lock:
            graph._next_id_counter -= added
            try:
                return original(op_seed)  # type: ignore[no-any-return]
            finally:
                graph._next_id_counter += added

    @functools.wraps(original)
    def get_seed(op_seed: Any) -> Seeds:
        seeds = _state.to_repeat.pop(0) if _state.to_repeat else draw(op_seed)
        if fixes_seeds and seeds[0] is None:
            # Eager kernels are kept by their seeds, and each goes on through its own sequence.
            seeds = (_FIXED_SEED, 1 if release.module("eager.context").executing_eagerly() else next(counter))
        if _state.noted is not None:
            _state.noted.append(seeds)
        return seeds

    module.get_seed = get_seed
