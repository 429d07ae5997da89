"""Traces one call, so that the program gets back just what it asked for."""

from typing import Any, Optional

from . import graphs, profiler, wire

_STEP_STATS = 1  # Its field in RunMetadata.


class Trace:
    """Stands in for the call's RunMetadata. TensorFlow only calls ParseFromString on that, so we get the raw bytes."""

    def __init__(self, shared: profiler.Profiler, session: Any, options: Any, run_metadata: Any, with_partitions: bool) -> None:
        from tensorflow.core.protobuf import config_pb2

        self.data = None  # type: Optional[bytes]
        self.set_up_seconds = 0.0  # One-off work inside the call, which is no part of its time.
        self._profiler = shared
        self._programs_metadata = run_metadata
        self._hidden = set()  # The fields that the program did not ask for.
        self.options = config_pb2.RunOptions()
        if options is not None:
            self.options.CopyFrom(options)
        forbidden = getattr(getattr(session._config, "experimental", None), "disable_output_partition_graphs", False)
        if not self.options.output_partition_graphs:
            self._hidden.add(graphs.PARTITION_GRAPHS)
            self.options.output_partition_graphs = with_partitions and not forbidden
        self._has_profiler = False
        if not self.options.trace_level:
            self._hidden.add(_STEP_STATS)
            self._has_profiler = shared.try_acquire()
            # Remote workers record nothing at a lower level, and carry on if their profiler is taken.
            is_full = self._has_profiler or bool(session.sess_str)
            self.options.trace_level = profiler.FULL_TRACE if is_full else profiler.SOFTWARE_TRACE

    def ParseFromString(self, data: bytes) -> None:  # noqa: N802
        self.data = data
        if self._programs_metadata:
            kept = (wire.blob(field, contents) for field, contents in wire.split(data) if field not in self._hidden)
            self._programs_metadata.ParseFromString(b"".join(kept) if self._hidden else data)

    def finish(self) -> None:
        if self._has_profiler:
            self._has_profiler = False
            self._profiler.release()
            if self.data and b"/device:GPU:" in self.data:
                self._profiler.check_kernels(next(part for field, part in wire.split(self.data) if field == _STEP_STATS))
