"""Saves graphs and traces in event files that TensorBoard opens, and the stacks of their ops in the journal."""

import operator
import os
import struct
import time
from typing import Any, Dict, List, Optional, Tuple

from . import journal, stacks, wire

PARTITION_GRAPHS = 3  # Its field in RunMetadata.
FRAMING_BYTES = 16  # What TFRecord adds to each event.
FOLDER_BYTES = 4096

_LARGEST_CONSTANT = 1024
_first_three = operator.itemgetter(0, 1, 2)


def _event(step: int, contents: bytes) -> bytes:
    return b"\x09" + struct.pack("<d", time.time()) + wire.number(2, step) + contents


def without_large_constants(graph_def: Any) -> bytes:
    """Weights and data sets can be constants. They would fill the recording, and are not ours to copy."""
    for nodes in [graph_def.node] + [function.node_def for function in graph_def.library.function]:
        for node in nodes:
            if node.op in ("Const", "HostConst") and node.attr["value"].ByteSize() > _LARGEST_CONSTANT:
                tensor = node.attr["value"].tensor
                for field, _ in tensor.ListFields():
                    if field.name not in ("dtype", "tensor_shape"):
                        tensor.ClearField(field.name)
    return graph_def.SerializeToString()  # type: ignore[no-any-return]


def trace_event(tag: str, step: int, trace: bytes, keep_partitions: bool) -> bytes:
    from tensorflow.core.framework import graph_pb2

    parts = []
    for field, contents in wire.split(trace):
        if field != PARTITION_GRAPHS:
            parts.append(wire.blob(field, contents))
        elif keep_partitions:
            parts.append(wire.blob(field, without_large_constants(graph_pb2.GraphDef.FromString(contents))))
    return _event(step, wire.blob(8, wire.text(1, tag) + wire.blob(2, b"".join(parts))))


def notes_on(graph: Any, name: str) -> Dict[Any, Any]:
    """A dictionary that lives as long as the graph."""
    if not hasattr(graph, name):
        setattr(graph, name, {})
    return getattr(graph, name)  # type: ignore[no-any-return]


def stack_of_op(op: Any) -> Tuple[stacks.Place, ...]:
    # The public `traceback` of 1.14 looks at each frame's file on disk, and takes many times as long.
    raw = getattr(op, "_traceback", None)
    if isinstance(raw, list):
        return tuple(map(_first_three, raw))
    return tuple((frame.filename, frame.lineno, frame.name) for frame in op.traceback or ())


class SavedGraph:
    """One graph's subfolder. It holds no reference to the graph, which must be free to go."""

    def __init__(self, process_folder: str, number: int) -> None:
        self.number = number
        self.version: Optional[int] = None
        self._folder = os.path.join(process_folder, "graph-{}".format(number))
        self._writer: Any = None
        self._encoded_nodes: List[bytes] = []

    def snapshot(self, graph: Any, frames: stacks.FrameTable) -> Tuple[List[bytes], bytes]:
        """The events and the journal record that describe the graph as it is now."""
        frame_of_stack: Dict[Tuple[stacks.Place, ...], bytes] = {}
        blocks: Dict[int, stacks.Place] = getattr(graph, "_stepscope_blocks", {})
        for op in graph.get_operations()[len(self._encoded_nodes) :]:
            stack = stack_of_op(op)
            if stack not in frame_of_stack:
                frame_of_stack[stack] = wire.number(2, frames.add(stack))
            block = blocks.get(len(self._encoded_nodes))
            control = wire.number(3, frames.add([block])) if block else b""
            self._encoded_nodes.append(wire.blob(2, wire.text(1, op.name) + frame_of_stack[stack] + control))
        trainable = [wire.text(3, variable.name.partition(":")[0]) for variable in trainable_variables(graph)]
        nodes = journal.record(journal.NODES, b"".join([wire.number(1, self.number), *self._encoded_nodes, *trainable]))
        events = [] if self._writer else [_event(0, wire.text(3, "brain.Event:2"))]
        return [*events, _event(0, wire.blob(4, without_large_constants(graph.as_graph_def())))], nodes

    def write(self, events: List[bytes]) -> None:
        if self._writer is None:
            # TensorFlow's writer, because CRC-32C is slow in Python.
            from tensorflow.python.lib.io import tf_record

            os.mkdir(self._folder)
            name = "events.out.tfevents.{}.stepscope".format(int(time.time()))
            self._writer = tf_record.TFRecordWriter(os.fsencode(os.path.join(self._folder, name)))
        for event in events:
            self._writer.write(event)
        self._writer.flush()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def trainable_variables(graph: Any) -> List[Any]:
    return [
        item for item in graph.get_collection("trainable_variables") if hasattr(item, "shape") and hasattr(item, "name")
    ]


def has_seeded_function(graph: Any) -> bool:
    """Whether a function of the graph, other than a dataset's, draws seeded random numbers."""
    for name, function in list(graph._functions.items()):
        if "dataset" in str(name).lower() or "tf_data" in str(name):
            continue
        definition = function.cached_definition if hasattr(function, "cached_definition") else function.definition
        for node in definition.node_def:
            if any(key in node.attr and node.attr[key].i for key in ("seed", "seed2")):
                return True
    return False
