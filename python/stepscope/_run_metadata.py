"""A RunMetadata that stays serialized until somebody looks inside.

`Session.run` parses each trace, and a profiler must serialize it again. Python's protobuf does both by reflection,
which takes many times as long as all that the library does with the trace.
"""

from typing import Any, Optional, Tuple

from google.protobuf.message import DecodeError
from tensorflow.core.framework import step_stats_pb2
from tensorflow.core.protobuf import config_pb2

from ._tfprof import Reply, Session


class _Trace:
    """What one call gave. Its `step_stats` outlives the next call with the same RunMetadata, as in protobuf."""

    def __init__(self, data: bytes) -> None:
        self.data: Optional[bytes] = data  # None once it has been parsed, since the message may then be changed.

    def parse(self) -> "_Trace":
        if self.data is not None:
            self.message = config_pb2.RunMetadata.FromString(self.data)
            self.step_stats, self.data = self.message.step_stats, None
        return self


class _Lazy:
    """Acts as the message that `_parsed` gives."""

    __slots__ = ("_trace",)
    _trace: _Trace

    def _parsed(self) -> Any:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._parsed(), name)

    def MergeFrom(self, other: Any) -> None:  # noqa: N802
        self._parsed().MergeFrom(_message(other))

    def CopyFrom(self, other: Any) -> None:  # noqa: N802
        self._parsed().CopyFrom(_message(other))

    def __eq__(self, other: object) -> bool:
        return bool(self._parsed() == _message(other))

    def __repr__(self) -> str:
        return repr(self._parsed())


def _message(value: Any) -> Any:
    return value._parsed() if isinstance(value, _Lazy) else value


class RunMetadata(_Lazy):
    """Takes the place of `tf.RunMetadata` in `Session.run`, `add_step` and `add_run_metadata`, and has its fields."""

    __slots__ = ()

    def __init__(self, **fields: Any) -> None:
        message = config_pb2.RunMetadata(**{name: _message(value) for name, value in fields.items()})
        self.ParseFromString(message.SerializeToString())

    @classmethod
    def FromString(cls, data: bytes) -> "RunMetadata":  # noqa: N802
        trace = cls()
        trace.ParseFromString(data)
        return trace

    def ParseFromString(self, data: bytes) -> int:  # noqa: N802
        self._trace = _Trace(bytes(data))
        return len(data)

    def Clear(self) -> None:  # noqa: N802
        self.ParseFromString(b"")

    def SerializeToString(self, **options: Any) -> bytes:  # noqa: N802
        data = self._trace.data
        return bytes(self._parsed().SerializeToString(**options)) if data is None or options else data

    @property
    def step_stats(self) -> Any:
        return self._parsed().step_stats if self._trace.data is None else _StepStats(self._trace)

    def _parsed(self) -> Any:
        return self._trace.parse().message

    def __reduce__(self) -> Tuple[Any, ...]:
        return self.FromString, (self.SerializeToString(),)


class _StepStats(_Lazy):
    """Its field `step_stats`, so that a Timeline needs no parsing either."""

    __slots__ = ()

    def __init__(self, trace: _Trace) -> None:
        self._trace = trace

    def _parsed(self) -> Any:
        return self._trace.parse().step_stats

    def __reduce__(self) -> Any:
        return self._parsed().__reduce__()


def serialize(step_stats: Any) -> bytes:
    """Either kind of StepStats."""
    if isinstance(step_stats, _StepStats) and step_stats._trace.data is not None:
        return checked(Session().call("find_step_stats", step_stats._trace.data)).result
    if not isinstance(_message(step_stats), step_stats_pb2.StepStats):
        # A whole RunMetadata, for one, would be misread. TensorFlow raises this too.
        raise AttributeError(f"expected a StepStats, such as run_metadata.step_stats, not {type(step_stats).__name__}")
    return bytes(step_stats.SerializePartialToString())  # It has no required fields, and looking for them is slow.


def checked(reply: Reply) -> Reply:
    """Raises what protobuf would have raised, had it parsed the trace."""
    if reply.failed:
        raise DecodeError("this is not a whole RunMetadata")
    return reply


def step_stats_of(run_meta: Any) -> Optional[bytes]:
    """Empty if the call was not traced."""
    return None if run_meta is None else serialize(run_meta.step_stats)
