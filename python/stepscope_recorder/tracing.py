"""Traces one call, so that the program gets back just what it asked for."""

from typing import Any, Optional

from . import graphs, is_tensorflow_2, profiler, wire

_STEP_STATS = 1  # Its field in RunMetadata.


class Trace:
    """Stands in for the call's RunMetadata. TensorFlow only calls ParseFromString on that, so we get the raw bytes."""

    saving_seconds = 0.0  # What the next such trace is expected to cost after its call. Here, little.

    def __init__(self, session: Any, options: Any, run_metadata: Any, with_partitions: bool) -> None:
        from tensorflow.core.protobuf import config_pb2

        self.data: Optional[bytes] = None
        self.set_up_seconds = 0.0  # One-off work inside the call, which is no part of its time.
        self.options = config_pb2.RunOptions()
        self._profiler: Optional[profiler.Profiler] = None
        self._programs_metadata = run_metadata
        self._hidden = set()  # The fields that the program did not ask for.
        config = session._config or config_pb2.ConfigProto()
        if options is not None:
            self.options.CopyFrom(options)
        if not self.options.output_partition_graphs:
            self._hidden.add(graphs.PARTITION_GRAPHS)
            forbidden = getattr(config.experimental, "disable_output_partition_graphs", False)
            self.options.output_partition_graphs = with_partitions and not forbidden
        if not self.options.trace_level and not config.graph_options.build_cost_model:
            self._hidden.add(_STEP_STATS)

    def choose_level(self, shared: profiler.Profiler, session: Any, may_block: bool) -> None:
        if self.options.trace_level:
            return
        # In TensorFlow 2, a full trace adds only GPU kernels.
        gains = not is_tensorflow_2() or (
            not session.sess_str and any(one.device_type == "GPU" for one in session.list_devices())
        )
        if gains and not may_block and shared.try_acquire():
            self._profiler = shared
        # Remote workers record nothing at a lower level, and carry on if their profiler is taken.
        is_full = self._profiler is not None or bool(session.sess_str)
        self.options.trace_level = profiler.FULL_TRACE if is_full else profiler.SOFTWARE_TRACE

    def ParseFromString(self, data: bytes) -> None:  # noqa: N802
        self.data = data
        if self._programs_metadata:
            kept = (wire.blob(field, contents) for field, contents in wire.split(data) if field not in self._hidden)
            self._programs_metadata.ParseFromString(b"".join(kept) if self._hidden else data)

    def finish(self, failed: bool) -> None:
        shared, self._profiler = self._profiler, None
        if shared is not None:
            shared.release()
            if self.data and b"/device:GPU:" in self.data:
                shared.check_kernels(b"".join(part for field, part in wire.split(self.data) if field == _STEP_STATS))
