"""A RunMetadata that stays serialized until somebody looks inside.

`Session.run` parses each trace, and a profiler must serialize it again. Python's protobuf does both by reflection,
which takes many times as long as all that the library does with the trace.
"""

from typing import Any, Optional

from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import config_pb2

from ._tfprof import Session


class RunMetadata:
    """Takes the place of `tf.RunMetadata` in `Session.run`, `add_step` and `add_run_metadata`, and has its fields."""

    __slots__ = ("_data", "_message")

    def __init__(self) -> None:
        self._data = b""
        self._message: Any = None  # Once it has been parsed it may be changed, so it replaces the data.

    @classmethod
    def FromString(cls, data: bytes) -> "RunMetadata":  # noqa: N802
        trace = cls()
        trace.ParseFromString(data)
        return trace

    def ParseFromString(self, data: bytes) -> int:  # noqa: N802
        self._data, self._message = bytes(data), None
        return len(data)

    def SerializeToString(self, **options: Any) -> bytes:  # noqa: N802
        return (
            self._data if self._message is None and not options else bytes(self._parsed().SerializeToString(**options))
        )

    @property
    def step_stats(self) -> Any:
        return _StepStats(self) if self._message is None else self._message.step_stats

    def _parsed(self) -> Any:
        if self._message is None:
            self._message, self._data = config_pb2.RunMetadata.FromString(self._data), b""
        return self._message

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._parsed(), name)

    def __str__(self) -> str:
        return str(self._parsed())


class _StepStats:
    """Its field `step_stats`, so that a Timeline needs no parsing either."""

    __slots__ = ("_owner",)

    def __init__(self, owner: RunMetadata) -> None:
        self._owner = owner

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._owner._parsed().step_stats, name)

    def __str__(self) -> str:
        return str(self._owner._parsed().step_stats)


def serialize(step_stats: Any) -> bytes:
    """Either kind of StepStats."""
    if not isinstance(step_stats, _StepStats) or step_stats._owner._message is not None:
        return bytes(step_stats.SerializePartialToString())  # It has no required fields, and looking for them is slow.
    reply = Session().call("find_step_stats", step_stats._owner._data)
    if reply.failed:
        raise DecodeError("this is not a whole RunMetadata")
    return reply.result


def step_stats_of(run_meta: Any) -> Optional[bytes]:
    """Empty if the call was not traced."""
    return None if run_meta is None else serialize(run_meta.step_stats)
