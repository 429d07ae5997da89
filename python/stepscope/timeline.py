"""Stands in for `tensorflow.python.client.timeline`, with the same events."""

import json
import re
from typing import Any

from tensorflow.python.client.timeline import AllocationMaximum, StepStatsAnalysis, _ChromeTraceFormatter

from ._run_metadata import checked, serialize
from ._tfprof import Session

__all__ = ["AllocationMaximum", "StepStatsAnalysis", "Timeline"]

_SHOW_DATAFLOW, _SHOW_MEMORY = 1, 2


class _ChromeTrace(_ChromeTraceFormatter):  # type: ignore[misc]
    """Stays text unless a script reads its events or, with the `emit_` methods, adds its own."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __getattr__(self, name: str) -> Any:
        if name not in ("_events", "_metadata"):
            raise AttributeError(name)
        events = json.loads(self._text)["traceEvents"]
        self.__dict__.setdefault("_metadata", [event for event in events if event["ph"] == "M"])
        self.__dict__.setdefault("_events", [event for event in events if event["ph"] != "M"])
        return self.__dict__[name]

    def format_to_string(self, pretty: bool = False) -> str:
        """JSON in ASCII. The pretty form has an event on each line, until the events are parsed."""
        if self.__dict__.keys() & {"_events", "_metadata"}:
            return str(super().format_to_string(pretty))
        return self._text if pretty else self._text.replace("\n", "")


class Timeline:
    """One traced call, for Perfetto or chrome://tracing."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        """`step_stats` is that of a RunMetadata. `graph` is not used, in TensorFlow either."""
        self._step_stats, self._graph = step_stats, graph

    def analyze_step_stats(self, show_dataflow: bool = True, show_memory: bool = True) -> StepStatsAnalysis:
        """The trace and, with `show_memory`, the peak of each allocator."""
        flags = _SHOW_DATAFLOW * bool(show_dataflow) | _SHOW_MEMORY * bool(show_memory)
        reply = checked(Session().call("timeline", serialize(self._step_stats), flags))
        text = reply.text
        if not reply.is_ascii:
            text = re.sub(r"[^\x00-\x7f]+", lambda match: json.dumps(match.group())[1:-1], text)
        maximums = {
            allocator: AllocationMaximum(peak["timestamp"], peak["num_bytes"], set(peak["tensors"]))
            for allocator, peak in json.loads(reply.result or b"{}").items()
        }
        return StepStatsAnalysis(_ChromeTrace(text), maximums)

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """The trace as JSON, with arrows between ops and, if asked for, the lives of tensors."""
        return str(self.analyze_step_stats(show_dataflow, show_memory).chrome_trace.format_to_string(pretty=True))
