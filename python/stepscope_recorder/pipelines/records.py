"""Writes the pipeline that a traced call has read, as docs/recording-format.md has it."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..core import padding
from ..storage import journal, source, stacks, store, wire
from . import stages

_MOST_TYPES = 64
_LARGEST_NUMBER = 1 << 57


class Uses:
    """What has been done with the pipelines that the same lines make."""

    def __init__(self, place: Optional[stacks.Place] = None) -> None:
        self.place = place  # Where the latest iterator was made.
        self.iterators = self.caches = 0
        self.latest_cache: Any = None


class Reading(NamedTuple):
    """What TensorFlow has counted of one stage since its iterator was made."""

    path: str
    elements: int
    own_ns: int
    size_bytes: int


class Pipeline(NamedTuple):
    last: stages.Stage
    uses: Uses
    initializer: str = ""  # The op that starts it afresh, in a session.
    readings: Sequence[Reading] = ()


def _numbers(first_field: int, values: Sequence[Optional[int]]) -> bytes:
    known = [(field, value) for field, value in enumerate(values, first_field) if value is not None]
    return b"".join(wire.number(field, value) for field, value in known if 0 <= value < _LARGEST_NUMBER)


def _place(field: int, place: Optional[stacks.Place]) -> bytes:
    if place is None:
        return b""
    file, line, function = place
    texts = wire.text(1, source.short_path(file)) + wire.text(2, function)
    return wire.blob(field, texts + _numbers(3, [line]) + wire.text(4, source.code_at(file, line or 0)))


def _stage(stage: stages.Stage) -> bytes:
    numbers = (stage.size, stage.parallelism, stage.elements, stage.element_bytes, stage.traits)
    ops = [wire.blob(8, wire.text(1, name) + _place(2, place)) for name, place in stage.ops.items()][:_MOST_TYPES]
    head = wire.text(1, stage.type) + _place(2, stages.users_place(stage.stack)) + _numbers(3, numbers)
    return wire.blob(6, head + b"".join(ops) + wire.text(9, " ".join(["", *stage.python_functions, ""])))


def _record(tag: str, pipeline: Pipeline) -> bytes:
    uses = pipeline.uses
    parts = [wire.text(1, tag), _place(2, uses.place), wire.text(3, pipeline.initializer)]
    parts.append(_numbers(4, (uses.iterators, uses.caches)))
    parts += map(_stage, stages.from_source(pipeline.last)[::-1])
    parts += [wire.blob(7, wire.text(1, one.path) + _numbers(2, one[1:])) for one in pipeline.readings]
    return journal.record(journal.PIPELINE, b"".join(parts))


class Writer:
    """A later record replaces an earlier one, so ever fewer are written, and the latest at the end."""

    def __init__(self, files: store.Store) -> None:
        self._store = files
        self._latest: Dict[int, Tuple[int, str, List[Pipeline]]] = {}

    def add(self, kind: int, tag: str, pipelines: List[Pipeline]) -> None:
        """The likeliest of `pipelines` is the last."""
        if not pipelines:
            return
        count = self._latest[kind][0] + 1 if kind in self._latest else 1
        self._latest[kind] = (count, tag, pipelines)
        if count & (count - 1) == 0:
            self._write(tag, pipelines)

    def padding_read_by(self, kind: int) -> Optional[padding.Padding]:
        return padding.widest(one.last.padded for one in self._latest[kind][2]) if kind in self._latest else None

    def _write(self, tag: str, pipelines: List[Pipeline]) -> None:
        records = b"".join(_record(tag, pipeline) for pipeline in pipelines)
        with self._store.lock:
            if self._store.trace_space.reserve(len(records)):
                self._store.add_calls(records)

    def finish(self) -> None:
        for _, tag, pipelines in list(self._latest.values()):
            self._write(tag, pipelines)
